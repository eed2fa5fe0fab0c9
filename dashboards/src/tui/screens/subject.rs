//! What is selected on a screen.

use std::sync::Arc;

use firstfault_report::{Event, Family, Job};

use crate::tui::model::Model;

/// One test of a job, and its error.
#[derive(Default)]
pub(in crate::tui) struct Focus {
    pub test: Option<String>,
    pub error: Option<String>,
}

impl Focus {
    pub fn of(event: &Event) -> Self {
        let error = event.message.as_ref().map(|message| message.text.to_string());
        Self { test: event.test.as_deref().map(str::to_owned), error }
    }
}

/// A job, the family that it is being looked at for, or both, as indexes into a model's report.
#[derive(Clone)]
pub(in crate::tui) struct Subject {
    pub model: Arc<Model>,
    pub job: usize,
    pub family: Option<usize>,
    /// Whether the family is what is selected, and the job only its example.
    pub is_family: bool,
}

impl Subject {
    pub(super) fn of_job(model: &Arc<Model>, job: usize) -> Self {
        Self { model: Arc::clone(model), job, family: None, is_family: false }
    }

    pub fn job(&self) -> Option<&Job> {
        self.model.report.jobs.get(self.job)
    }

    pub fn family(&self) -> Option<&Family> {
        self.model.report.families.get(self.family.or_else(|| self.model.family_of(self.job))?)
    }
}
