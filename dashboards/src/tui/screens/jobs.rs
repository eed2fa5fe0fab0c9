//! Every job, failed ones first.

use std::sync::Arc;

use ratatui::layout::Rect;

use super::{
    job::JobScreen,
    screen::{Effect, Hint, Screen, why_empty},
    subject::Subject,
};
use crate::{
    description::{Depth, job},
    phrase::code,
    text::layout,
    tui::{
        canvas::{Canvas, inset, take_bottom, take_top},
        keys::Action,
        list::{List, spare},
        model::{Filter, Model},
    },
};

pub(super) struct Jobs {
    model: Arc<Model>,
    list: List<usize>,
}

impl Jobs {
    pub fn new(model: &Arc<Model>) -> Self {
        let mut screen = Self { model: Arc::clone(model), list: List::default() };
        screen.set_query("");
        screen
    }
}

impl Screen for Jobs {
    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let report = &self.model.report;
        let Some(&selected) = self.list.selected() else {
            return canvas.notice(area, why_empty(&self.model, true, ""));
        };
        let third = area.height / 3;
        let mut pane = take_bottom(&mut area, third);
        let description = job::tell(report, &report.jobs[selected], Depth::Summary);
        canvas.rule(take_top(&mut pane, 1), description.heading(), self.list.position());
        canvas.lines(
            inset(pane),
            layout::fitted_facts(&description, inset(pane).width.into(), pane.height.into()),
        );

        let outcome =
            if area.width < 110 { "GPU FAULT CASCADE" } else { "GPU OOM CASCADE (inferred)" }.len() + 1;
        let run = if report.runs.is_empty() { 0 } else { 9 };
        let room = spare(area, &[outcome, run]);
        let (name, cause) = if room < 60 { (room, 0) } else { (room * 2 / 5, room - room * 2 / 5 - 1) };
        let columns = [("outcome", outcome), ("run", run), ("job", name), ("cause", cause)];
        self.list.draw_table(canvas, area, columns, |&index| {
            let job = &report.jobs[index];
            let title = code(job::short_name(job));
            [job::badge(job), job::short_attempt(report, job), title.squeeze(name), job::gist(job)]
        });
    }

    fn act(&mut self, action: Action) -> Option<Effect> {
        let subject = self.list.act(action).then(|| self.subject())??;
        JobScreen::open(subject, self.list.items().to_vec(), None)
    }

    fn hints(&self) -> &'static [Hint] {
        &[("enter", "open"), ("/", "filter"), ("o", "browser"), ("space", "details"), ("r", "refresh")]
    }

    fn subject(&self) -> Option<Subject> {
        Some(Subject::of_job(&self.model, *self.list.selected()?))
    }

    fn set_query(&mut self, query: &str) {
        self.reload(&Arc::clone(&self.model), query);
    }

    fn reload(&mut self, model: &Arc<Model>, query: &str) {
        let filter = Filter::new(query);
        let selected = self.list.selected().map(|&index| &self.model.report.jobs[index]);
        let is_selected = |&index: &usize| {
            let job = &model.report.jobs[index];
            selected.is_some_and(|selected| selected.id == job.id && selected.source == job.source)
        };
        let shown = model.listed_jobs.iter().filter(|(_, text)| filter.accepts_lowercase(text));
        self.list.fill(shown.map(|&(index, _)| index).collect(), is_selected);
        self.model = Arc::clone(model);
    }
}
