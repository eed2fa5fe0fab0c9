//! The families, most urgent first, with the selected one's description below.

use std::sync::Arc;

use firstfault_report::{Family, Report, Standing};
use ratatui::layout::Rect;

use super::{
    job::JobScreen,
    screen::{Effect, Hint, Screen, why_empty},
    subject::Subject,
};
use crate::{
    description::{Depth, Description, family, lookup, overview, words},
    phrase::{Phrase, dim, join, plain, strong},
    text::layout,
    tui::{
        canvas::{Canvas, inset, take_top},
        keys::Action,
        list::{List, spare},
        model::{Filter, Model},
    },
};

const TITLE: usize = 2;
const FIGURES: [usize; 3] = [0, 3, 7];
/// For each column, the narrowest screen that has room for it.
const NARROWEST_SCREENS: [u16; 9] = [0, 0, 0, 0, 70, 80, 100, 110, 130];

pub(super) struct Families {
    columns: [(&'static str, usize); 9],
    model: Arc<Model>,
    list: List<usize>,
}

impl Families {
    pub fn new(model: &Arc<Model>) -> Self {
        let mut screen =
            Self { columns: columns(&model.report), model: Arc::clone(model), list: List::default() };
        screen.set_query("");
        screen
    }

    fn draw_table(&mut self, canvas: &mut Canvas, area: Rect) {
        let report = &self.model.report;
        let mut columns = self.columns;
        for ((_, width), from) in columns.iter_mut().zip(NARROWEST_SCREENS) {
            *width = if area.width < from { 0 } else { (*width).min(usize::from(area.width) / 6) };
        }
        columns[TITLE].1 = 0;
        columns[TITLE].1 = spare(area, &columns.map(|(_, width)| width));
        self.list.draw_table(canvas, area, columns, |&index| {
            let mut cells = cells(report, index);
            for figure in FIGURES {
                cells[figure] = cells[figure].clone().right(columns[figure].1);
            }
            let family = &report.families[index];
            let state = family::state(family).unwrap_or_default();
            cells[TITLE] = plain(&family.title).clip(columns[TITLE].1.saturating_sub(state.width())) + state;
            cells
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
        let most = usize::from(area.height) / 3;
        self.draw_table(canvas, take_top(&mut area, (self.list.items().len() + 1).min(most)));

        let (rule, pane) = (take_top(&mut area, 1), inset(area));
        let tell = |depth| family::tell(report, &report.families[selected], depth);
        let description = tell(Depth::Full);
        let mut lines = layout::facts(&description, pane.width.into(), 3);
        let mut remark = self.list.position();
        if lines.len() > pane.height.into() {
            lines = essentials(tell(Depth::Summary), pane.width.into(), pane.height.into());
            remark = strong("space") + dim(" shows more  ") + remark;
        }
        canvas.rule(rule, description.heading(), remark);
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
            ("t", "test"),
            ("d", "diff"),
            ("s", "search"),
            ("y", "copy"),
            ("/", "filter"),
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
        if !Arc::ptr_eq(model, &self.model) {
            (self.columns, self.model) = (columns(&model.report), Arc::clone(model));
        }
    }
}

/// A few whole facts say more than many that are cut, so in a small pane the lesser ones give way.
fn essentials(mut description: Description, width: usize, height: usize) -> Vec<Phrase> {
    for label in ["to settle", "evidence", "begins in", "deaths"] {
        if layout::facts(&description, width, 2).len() > height {
            description.facts.retain(|fact| fact.label != label);
        }
    }
    layout::fitted_facts(&description, width, height)
}

fn searchable(family: &Family) -> impl Iterator<Item = &str> {
    let standing = family.standing.map_or("", Standing::as_str);
    let words = [
        family.nature.as_str(),
        family.state.as_str(),
        standing,
        family.category.map_or("", words::category),
    ];
    let places = family.explained_by.iter().map(|found| &found.value);
    let suspects = family.suspects.iter().map(|suspect| &suspect.test);
    let texts = [&family.id, &family.title]
        .into_iter()
        .chain(&family.tests)
        .chain(&family.rows)
        .chain(&family.owners);
    texts.chain(places).chain(suspects).map(String::as_str).chain(words)
}

/// The shared table's cells, and the verdict with what a probe said of it.
fn cells(report: &Report, index: usize) -> [Phrase; 9] {
    let family = &report.families[index];
    let mechanism = family.verdict.as_ref().map(|verdict| plain(words::verdict(verdict)));
    let verdict =
        join([mechanism, lookup::probe(report, family).map(family::answer)].into_iter().flatten(), ", ");
    let mut shared = family::cells(report, index, family).into_iter();
    std::array::from_fn(|_| shared.next().unwrap_or_else(|| verdict.clone()))
}

/// Each column is as wide as its cells, and is left out if none is filled.
fn columns(report: &Report) -> [(&'static str, usize); 9] {
    let lines: Vec<_> = (0..report.families.len()).map(|index| cells(report, index)).collect();
    std::array::from_fn(|column| {
        let heading = family::HEADINGS.get(column).copied().unwrap_or("verdict");
        let widest = lines.iter().map(|line| line[column].width()).max().unwrap_or(0);
        (heading, if widest == 0 { 0 } else { widest.max(heading.len()) })
    })
}
