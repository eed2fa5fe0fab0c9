//! An answer to read: the health, a test's record, a diff, a search or a brief.

use std::sync::{Arc, OnceLock};

use ratatui::layout::Rect;

use super::{
    screen::{Effect, Hint, Screen, why_empty},
    subject::Subject,
};
use crate::{
    answer::{self, Sheet},
    phrase::{Phrase, dim, plain, sentence},
    tui::{
        canvas::{Canvas, inset, take_top},
        keys::Action,
        model::{Filter, Model},
        work::PendingAnswer,
    },
};

#[derive(Default)]
pub(in crate::tui) struct AnswerScreen {
    answer: PendingAnswer,
    subject: Option<Subject>,
    filter: Filter,
    shows_all: bool,
    /// The text, and the width that it was set for. A whole diff has thousands of lines.
    set: Option<(u16, Vec<Phrase>)>,
    top: usize,
    page: isize,
}

impl AnswerScreen {
    /// A screen, and the place for a worker to put its answer.
    pub fn awaiting(subject: &Subject) -> (Self, PendingAnswer) {
        let answer = PendingAnswer::default();
        (Self { answer: Arc::clone(&answer), subject: Some(subject.clone()), ..Self::default() }, answer)
    }

    pub fn health(model: &Model) -> Self {
        let sheet =
            model.report.health.as_ref().filter(|health| !health.weeks.is_empty()).map(answer::health);
        let lack =
            || why_empty(model, false, "Health is measured on a repository's runs, and not on files.").text();
        Self { answer: Arc::new(OnceLock::from(sheet.ok_or_else(lack))), ..Self::default() }
    }

    fn lines(&self, sheet: &Sheet, width: u16) -> Vec<Phrase> {
        let mut lines = sheet.lines(width.into(), self.shows_all, "Press a for more.");
        lines.retain(|line| self.filter.accepts([line.text().as_str()]));
        lines
    }
}

impl Screen for AnswerScreen {
    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let answer = Arc::clone(&self.answer);
        let sheet = match answer.get() {
            None => return canvas.notice(area, dim("Reading the logs…")),
            Some(Err(why)) if self.subject.is_none() => return canvas.notice(area, plain(why)),
            Some(Err(why)) => return canvas.notice(area, sentence(format!("No answer: {why}."))),
            Some(Ok(sheet)) => sheet,
        };
        let (rule, area) = (take_top(&mut area, 1), inset(area));
        let set = self.set.take().filter(|(width, _)| *width == area.width);
        let set = set.unwrap_or_else(|| (area.width, self.lines(sheet, area.width)));
        let (lines, height) = (&self.set.insert(set).1, usize::from(area.height));
        (self.top, self.page) = (self.top.min(lines.len().saturating_sub(height)), height as isize);
        let below = lines.len().saturating_sub(self.top + height);
        let more = (below > 0).then(|| dim(format!("↓ {below} more")));
        canvas.rule(rule, sheet.title.clone(), more.unwrap_or_default());
        canvas.lines(area, lines.iter().skip(self.top).take(height).cloned());
    }

    fn act(&mut self, action: Action) -> Option<Effect> {
        match action {
            Action::Lines(lines) => self.top = self.top.saturating_add_signed(lines),
            Action::Pages(pages) => self.top = self.top.saturating_add_signed(pages * self.page),
            Action::Group => (self.shows_all, self.set) = (!self.shows_all, None),
            _ => {}
        }
        None
    }

    fn hints(&self) -> &'static [Hint] {
        match self.subject {
            Some(_) => {
                &[("esc", "back"), ("↑↓", "scroll"), ("a", "all"), ("/", "filter"), ("y", "copy the brief")]
            }
            None => &[("↑↓", "scroll"), ("r", "refresh")],
        }
    }

    fn subject(&self) -> Option<Subject> {
        self.subject.clone()
    }

    fn set_query(&mut self, query: &str) {
        (self.filter, self.set) = (Filter::new(query), None);
    }

    fn reload(&mut self, model: &Arc<Model>, query: &str) {
        *self = Self { filter: Filter::new(query), ..Self::health(model) };
    }
}
