//! What a key asks about the selected failure.

use firstfault_report::Event;

use super::subject::{Focus, Subject};
use crate::tui::{Question, keys::Topic};

impl Subject {
    /// The question, or why there is none to ask.
    pub fn question(&self, topic: Topic, focus: Option<Focus>) -> Result<Question, &'static str> {
        self.job().ok_or("Nothing is selected.")?;
        let family = self.family.filter(|_| self.is_family);
        let Focus { test, error } = focus.or_else(|| self.own_focus()).unwrap_or_default();
        match topic {
            Topic::Test => test.map(Question::Test).ok_or("This failure is not a test's."),
            Topic::Search => error.map(Question::Search).ok_or("There is no error text to search for."),
            Topic::Diff => Ok(family.map_or(Question::JobDiff(self.job), Question::FamilyDiff)),
            Topic::Brief => Ok(Question::Brief(self.job, family)),
        }
    }

    /// The selected family's commonest test with its error, or else the job's cause.
    fn own_focus(&self) -> Option<Focus> {
        let (job, family) = (self.job()?, self.family().filter(|_| self.is_family));
        let line = family.and_then(|family| family.example_line);
        let is_example =
            |event: &&Event| line.is_some() && event.message.as_ref().is_some_and(|it| it.line == line);
        let of_cause = || job.cause.clone().map(|cause| Focus { test: cause.test, error: Some(cause.text) });
        let focus = job.events.iter().find(is_example).map(Focus::of).or_else(of_cause)?;
        Some(Focus { test: family.and_then(|family| family.tests.first().cloned()).or(focus.test), ..focus })
    }
}
