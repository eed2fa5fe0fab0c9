//! The families, costliest first, with the selected one's story below.

use std::sync::Arc;

use firstfault_report::{Family, Report};
use ratatui::layout::Rect;

use super::{Effect, Hint, Screen, Subject, job::JobScreen, why_empty};
use crate::{
    phrase::{Phrase, dim, join, plain},
    story::{Depth, family, overview, words},
    text::layout,
    tui::{
        canvas::{Canvas, inset, take_top},
        keys::Action,
        list::{List, spare},
        model::{Filter, Model},
    },
};

pub(super) struct Families {
    model: Arc<Model>,
    list: List<usize>,
}

impl Families {
    pub fn new(model: &Arc<Model>) -> Self {
        let mut screen = Self { model: Arc::clone(model), list: List::default() };
        screen.set_query("");
        screen
    }

    fn draw_table(&mut self, canvas: &mut Canvas, area: Rect) {
        let report = &self.model.report;
        let shown = &self.list.items()[self.list.cursor().saturating_sub(100)..];
        let shown = || shown.iter().take(200).map(|&index| &report.families[index]);
        // A column is as wide as its cells, and is there only if one is filled and the screen has room.
        let width = |from: u16, most: usize, heading: &'static str, cell: &dyn Fn(&Family) -> Phrase| {
            let widest = shown().map(|family| cell(family).width()).max().unwrap_or(0);
            (heading, if widest == 0 || area.width < from { 0 } else { widest.min(most).max(heading.len()) })
        };
        let mut columns = [
            ("#", report.families.len().to_string().len()),
            width(0, 10, "nature", &family::badge),
            ("family", 0),
            width(0, 15, "jobs", &rate),
            width(70, 12, "trend", &|family| words::trend(&family.trend)),
            width(80, usize::from(area.width) / 8, "where", &family::place),
            width(100, 7, "since", &since),
            width(120, 7, "cost", &cost),
            width(140, 30, "verdict", &|family| verdict(report, family)),
        ];
        columns[2].1 = spare(area, &columns.map(|(_, width)| width));
        self.list.draw_table(canvas, area, columns, |&index| {
            let family = &report.families[index];
            let state = family::state(family).unwrap_or_default();
            [
                dim((index + 1).to_string()).right(columns[0].1),
                family::badge(family),
                plain(&family.title).clip(columns[2].1.saturating_sub(state.width())) + state,
                rate(family).right(columns[3].1),
                words::trend(&family.trend),
                family::place(family),
                since(family),
                cost(family).right(columns[7].1),
                verdict(report, family),
            ]
        });
    }
}

impl Screen for Families {
    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let model = Arc::clone(&self.model);
        let report = &model.report;
        let Some(&selected) = self.list.selected() else {
            let otherwise = overview::nothing_found(report);
            return canvas.notice(area, why_empty(&model, !report.families.is_empty(), otherwise));
        };
        let caveats = join(overview::caveats(report).into_iter().rev(), " ");
        if !caveats.is_empty() {
            let lines = caveats.wrap(inset(area).width.into(), if area.height < 40 { 1 } else { 3 });
            canvas.lines(inset(take_top(&mut area, lines.len())), lines);
        }
        let most = usize::from(area.height) / if report.repository.is_some() { 3 } else { 2 };
        self.draw_table(canvas, take_top(&mut area, (self.list.items().len() + 1).min(most)));

        let (rule, pane) = (take_top(&mut area, 1), inset(area));
        let tell = |depth| family::tell(report, &report.families[selected], depth);
        let story = tell(Depth::Full);
        let mut lines = layout::facts(&story, pane.width.into(), 3);
        let mut remark = self.list.position();
        if lines.len() > pane.height.into() {
            lines = layout::fitted_facts(&tell(Depth::Summary), pane.width.into(), pane.height.into());
            remark = dim("space for more, ") + remark;
        }
        canvas.rule(rule, story.heading(), remark);
        canvas.lines(pane, lines);
    }

    fn act(&mut self, action: Action) -> Option<Effect> {
        let subject = self.list.act(action).then(|| self.subject())??;
        let family = subject.family()?;
        let (members, line) = (family.members.clone(), family.example_line);
        JobScreen::open(Subject { is_family: false, ..subject }, members, line)
    }

    fn hints(&self) -> &'static [Hint] {
        &[
            ("enter", "example job"),
            ("/", "filter"),
            ("y", "copy"),
            ("p", "probe"),
            ("r", "refresh"),
            ("o", "browser"),
            ("space", "details"),
        ]
    }

    fn subject(&self) -> Option<Subject> {
        let &index = self.list.selected()?;
        let job = self.model.report.families[index].example;
        Some(Subject { model: Arc::clone(&self.model), job, family: Some(index), is_family: true })
    }

    fn set_query(&mut self, query: &str) {
        self.reload(&Arc::clone(&self.model), query);
    }

    fn reload(&mut self, model: &Arc<Model>, query: &str) {
        let (filter, families) = (Filter::new(query), &model.report.families);
        let selected = self.list.selected().map(|&index| &self.model.report.families[index].id);
        let shown = (0..families.len()).filter(|&index| filter.accepts(searchable(&families[index])));
        self.list.fill(shown.collect(), |&index| Some(&families[index].id) == selected);
        self.model = Arc::clone(model);
    }
}

fn searchable(family: &Family) -> impl Iterator<Item = &str> {
    let words = [family.nature.as_str(), family.state.as_str(), family.category.map_or("", words::category)];
    let places = family.explained_by.iter().map(|found| &found.value);
    let suspects = family.suspects.iter().map(|suspect| &suspect.test);
    let texts = [&family.id, &family.title].into_iter().chain(&family.tests).chain(&family.rows);
    texts.chain(places).chain(suspects).map(String::as_str).chain(words)
}

fn rate(family: &Family) -> Phrase {
    plain(family::rate(family))
}

fn since(family: &Family) -> Phrase {
    family::since(family).unwrap_or_default()
}

fn cost(family: &Family) -> Phrase {
    if family.cost.minutes > 0.0 { plain(words::minutes(family.cost.minutes)) } else { Phrase::default() }
}

fn verdict(report: &Report, family: &Family) -> Phrase {
    let mechanism = family.verdict.as_ref().map(|verdict| plain(words::mechanism(verdict.mechanism)));
    join([mechanism, family::probe(report, family).map(family::answer)].into_iter().flatten(), ", ")
}
