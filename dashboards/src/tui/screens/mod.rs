//! The screens. Each draws itself, acts on its own keys and lists them for the key bar.

mod answer;
mod entry;
mod families;
mod job;
mod jobs;
mod log;
mod matrix;
mod pager;
mod question;
mod session;
mod xfails;

use std::sync::Arc;

use firstfault_report::{Family, Job};
use ratatui::layout::Rect;

pub(super) use self::{
    answer::AnswerScreen,
    pager::{details, help},
    question::Focus,
};
use super::{canvas::Canvas, keys::Action, model::Model};
use crate::{
    phrase::{Phrase, plain},
    story::overview,
};

/// A key, and what it does.
pub(super) type Hint = (&'static str, &'static str);

pub(super) trait Screen {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect);

    fn act(&mut self, action: Action) -> Option<Effect>;

    /// Its keys, the most useful first.
    fn hints(&self) -> &'static [Hint];

    /// What is selected.
    fn subject(&self) -> Option<Subject>;

    /// The test and the error that are selected, on a screen that has several of one job's.
    fn focus(&self) -> Option<Focus> {
        None
    }

    /// Follows what is typed after `/`.
    fn set_query(&mut self, _query: &str) {}

    /// Moves a tab to a newer report, keeping the selection where it can.
    fn reload(&mut self, _model: &Arc<Model>, _query: &str) {}

    /// Whether its query is something to find, and not a filter.
    fn searches(&self) -> bool {
        false
    }

    /// Whether it is only text to read, which the key that opened it also closes.
    fn is_pager(&self) -> bool {
        false
    }
}

/// What a screen asks for in answer to a key.
pub(super) enum Effect {
    Open(Box<dyn Screen>),
    OpenLog(Box<log::Log>),
    Say(String),
}

/// A job, the family that it is being looked at for, or both, as indexes into a model's report.
#[derive(Clone)]
pub(super) struct Subject {
    pub model: Arc<Model>,
    job: usize,
    family: Option<usize>,
    /// Whether the family is what is selected, and the job only its example.
    is_family: bool,
}

impl Subject {
    fn of_job(model: &Arc<Model>, job: usize) -> Self {
        Self { model: Arc::clone(model), job, family: None, is_family: false }
    }

    pub fn job(&self) -> Option<&Job> {
        self.model.report.jobs.get(self.job)
    }

    pub fn family(&self) -> Option<&Family> {
        self.model.report.families.get(self.family.or_else(|| self.model.family_of(self.job))?)
    }
}

pub(super) fn tabs(model: &Arc<Model>) -> [Box<dyn Screen>; 5] {
    [
        Box::new(families::Families::new(model)),
        Box::new(matrix::Matrix::new(model)),
        Box::new(jobs::Jobs::new(model)),
        Box::new(xfails::Xfails::new(model)),
        Box::new(AnswerScreen::health(model)),
    ]
}

/// Why a list is empty: there is no data, the filter hides it all, or else `otherwise`.
fn why_empty(model: &Model, has_unfiltered: bool, otherwise: &str) -> Phrase {
    plain(match () {
        () if model.report.jobs.is_empty() => overview::nothing_found(&model.report),
        () if has_unfiltered => "Nothing matches the filter. Press esc to clear it.",
        () => otherwise,
    })
}
