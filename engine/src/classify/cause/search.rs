//! What the ways of choice a cause share.

use firstfault_report::{Category, Cause, Event, Kind, Message, Status};

use super::reason::Reason;
use crate::{
    classify::{
        context::Context,
        events::Observed,
        outcome::JobEnd,
        rank::Candidate,
        remarks::{Remark, Trouble},
    },
    log::{Facts, Signal},
};

/// A job's cause, and what follows from it.
#[derive(Default)]
pub(super) struct Choice {
    pub cause: Option<Cause>,
    pub category: Option<Category>,
    pub inferred: bool,
    pub consequence: bool,
}

/// Works out one job's cause.
pub(super) struct Search<'i, 'a> {
    pub facts: &'a Facts,
    pub context: &'i Context<'i>,
    pub job_end: &'i JobEnd<'a>,
    pub ranked: Vec<Candidate<'a>>,
    pub observed: &'i mut Vec<Observed<'a>>,
    pub remarks: Vec<Remark<'a>>,
    pub reasons: Vec<Reason<'a>>,
}

impl<'a> Search<'_, 'a> {
    pub fn explain(&mut self, reason: impl FnOnce() -> Reason<'a>) {
        self.reasons.extend(self.context.explain.then(reason));
    }

    /// Blames an error that came before a hang, a death or a test's failure, whose own category is `effect`.
    pub fn by_earlier_error(
        &mut self,
        signal: &'a Signal,
        effect: Category,
        event: Event,
        index: usize,
    ) -> Choice {
        let trouble = Trouble::from(effect);
        self.explain(|| Reason::EarlierError(signal, trouble));
        self.remarks.push(Remark::EarlierError { line: signal.line, effect: trouble });
        let test = event.test.as_deref().map(Into::into);
        let line = Candidate::from(signal);
        if trouble != Trouble::Death || signal.kind != Kind::Crash {
            self.observed.insert(index, Observed { explains_next: true, ..fault(&line, event) });
        }
        let own = signal.category.filter(|&own| own != Category::TestFailure);
        choice(Cause { test, ..(&line).into() }, own.unwrap_or(effect))
    }
}

pub(super) fn choice(cause: Cause, category: Category) -> Choice {
    Choice { cause: Some(cause), category: Some(category), ..Choice::default() }
}

/// The event for a line outside any test result, with whatever `event` already says of it.
pub(super) fn fault<'a>(line: &Candidate<'a>, event: Event) -> Observed<'a> {
    let event = Event {
        kind: if line.kind == Kind::Unknown { Kind::Failure } else { line.kind },
        status: if line.kind == Kind::Crash { Status::Died } else { Status::Error },
        line: line.line,
        process: line.process.map(Into::into).or(event.process),
        message: Some(Message { line: Some(line.line), text: line.text.into() }),
        inferred: line.is_kill(),
        ..event
    };
    Observed {
        error: line.signal().and_then(|signal| signal.oom.as_deref()),
        category: line.category,
        ..event.into()
    }
}
