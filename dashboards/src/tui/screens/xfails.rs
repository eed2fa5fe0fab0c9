//! What each row's xfails hide, and which of them now always pass.

use std::sync::Arc;

use firstfault_report::{ExpectedFailure, Report, Row, plural};
use ratatui::layout::Rect;

use super::{
    Focus,
    job::JobScreen,
    screen::{Effect, Hint, Screen, why_empty},
    subject::Subject,
};
use crate::{
    description::{words, xfail},
    phrase::{Phrase, code, plain, strong},
    text::layout,
    tui::{
        canvas::{Canvas, inset, take_bottom, take_top},
        keys::Action,
        list::{List, spare},
        model::{Filter, Model},
    },
};

pub(super) struct Xfails {
    model: Arc<Model>,
    /// Indexes of a row, and of one of its expected failures.
    list: List<(usize, usize)>,
}

impl Xfails {
    pub fn new(model: &Arc<Model>) -> Self {
        let mut screen = Self { model: Arc::clone(model), list: List::default() };
        screen.set_query("");
        screen
    }
}

fn entry(report: &Report, (row, xfail): (usize, usize)) -> (&Row, &ExpectedFailure) {
    (&report.rows[row], &report.rows[row].expected_failures[xfail])
}

impl Screen for Xfails {
    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let report = &self.model.report;
        let Some(&selected) = self.list.selected() else {
            let has_any = report.rows.iter().any(|row| !row.expected_failures.is_empty());
            return canvas.notice(area, why_empty(&self.model, has_any, "No log has an xfailed test."));
        };
        let count = |is: fn(&ExpectedFailure) -> bool| {
            self.list.items().iter().filter(|&&at| is(entry(report, at).1)).count()
        };
        let totals = plain(format!(
            "{}, each test once a row. Hiding an OOM: ",
            plural(self.list.items().len(), "xfail")
        )) + strong(count(|xfail| xfail.hides_oom).to_string())
            + ". Now passing: "
            + strong(count(|xfail| xfail.now_passes).to_string())
            + ".";
        canvas.line(inset(take_top(&mut area, 1)), totals);

        let mut pane = take_bottom(&mut area, 7);
        let (row, chosen) = entry(report, selected);
        let description = xfail::tell(report, row, chosen);
        canvas.rule(take_top(&mut pane, 1), description.heading(), self.list.position());
        canvas.lines(
            inset(pane),
            layout::fitted_facts(&description, inset(pane).width.into(), pane.height.into()),
        );

        let room = spare(area, &[10, 10]);
        let reason = if room < 100 { 0 } else { room / 3 };
        let row_width = self.model.widest_row_name().min(room.saturating_sub(reason) / 2);
        let test = spare(area, &[10, 10, row_width, reason]);
        let columns =
            [("status", 10), ("test", test), ("row", row_width), ("xfailed in", 10), ("reason", reason)];
        self.list.draw_table(canvas, area, columns, |&at| {
            let (row, xfail) = entry(report, at);
            [
                xfail::Standing::of(report, xfail).badge(),
                words::fitted_test(&xfail.test, test, Phrase::squeeze),
                code(&self.model.row_names[at.0]).squeeze(row_width),
                plain(format!("{} of {}", xfail.xfailed, row.logs)).right(10),
                code(&xfail.reason),
            ]
        });
    }

    fn act(&mut self, action: Action) -> Option<Effect> {
        let subject = self.list.act(action).then(|| self.subject())??;
        let (_, xfail) = entry(&self.model.report, *self.list.selected()?);
        let line = xfail::example(&self.model.report, xfail).map(|event| event.line);
        JobScreen::open(subject, Vec::new(), line)
    }

    fn hints(&self) -> &'static [Hint] {
        &[("enter", "example job"), ("/", "filter"), ("o", "browser"), ("r", "refresh")]
    }

    fn subject(&self) -> Option<Subject> {
        let (_, xfail) = entry(&self.model.report, *self.list.selected()?);
        Some(Subject::of_job(&self.model, xfail.example))
    }

    fn focus(&self) -> Option<Focus> {
        let (_, xfail) = entry(&self.model.report, *self.list.selected()?);
        Some(Focus { test: Some(xfail.test.clone()), error: Some(xfail.reason.clone()) })
    }

    fn set_query(&mut self, query: &str) {
        self.reload(&Arc::clone(&self.model), query);
    }

    fn reload(&mut self, model: &Arc<Model>, query: &str) {
        let filter = Filter::new(query);
        let name = |report, at| {
            let (row, xfail) = entry(report, at);
            (&row.id, &xfail.test)
        };
        let selected = self.list.selected().map(|&at| name(&self.model.report, at));
        let mut shown = xfail::ranked(&model.report);
        shown.retain(|&at| {
            let (row, xfail) = entry(&model.report, at);
            let standing = xfail::Standing::of(&model.report, xfail).badge().text();
            filter.accepts([standing.as_str(), &xfail.test, &xfail.reason, &row.name])
        });
        self.list.fill(shown, |&at| Some(name(&model.report, at)) == selected);
        self.model = Arc::clone(model);
    }
}
