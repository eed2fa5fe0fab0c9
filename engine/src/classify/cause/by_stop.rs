//! The cause of a job that was stopped from outside.

use firstfault_report::{Category, Cause, Event, Kind, Message, Status};

use super::{
    reason::Reason,
    search::{Choice, Search, choice},
};
use crate::{
    classify::{earlier_error, exit_code},
    log::Stop,
};

impl Search<'_, '_> {
    /// The `timeout` command's exit code, where an error shows why there was a hang.
    pub(super) fn hang_cut_short(&self) -> Option<(Stop, Cause)> {
        let span = self.job_end.step.as_ref().filter(|span| earlier_error::of_timeout(span).is_some())?;
        let (code, quote) = span.step.exit.as_ref()?;
        (exit_code::category(*code, self.facts) == Some(Category::Timeout)).then(|| {
            (Stop::Timeout, Cause { line: Some(quote.line), text: quote.text.clone(), ..Cause::default() })
        })
    }

    pub(super) fn by_stop(&mut self, (stop, cause): (Stop, Cause)) -> Choice {
        let span = self.job_end.step.as_ref();
        let (category, earlier) = match stop {
            Stop::Timeout => (Category::Timeout, span.and_then(earlier_error::of_timeout)),
            Stop::RunnerLost => (Category::RunnerLost, span.and_then(earlier_error::of_lost_runner)),
            _ => (Category::Other, None),
        };
        self.explain(|| Reason::Stopped(cause.text.clone()));
        let index = self.observed.len();
        if let Some(span) = span.filter(|_| stop == Stop::Timeout) {
            let message = Some(Message { line: cause.line, text: cause.text.as_str().into() });
            let line = cause.line.unwrap_or(span.step.end_line);
            self.observed.push(
                Event { kind: Kind::Timeout, status: Status::Died, line, message, ..Event::default() }.into(),
            );
        }
        match earlier {
            Some(signal) => self.by_earlier_error(signal, category, Event::default(), index),
            None => choice(cause, category),
        }
    }
}
