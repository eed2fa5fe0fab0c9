//! The facts that lie in one step.

use std::ops::RangeInclusive;

use firstfault_report::Status;

use crate::log::{Facts, Session, Signal, Step, TestResult};

/// A step, with all the lines up to the next.
#[derive(Clone)]
pub(super) struct Span<'a> {
    pub step: &'a Step,
    pub lines: RangeInclusive<u64>,
    pub facts: &'a Facts,
}

impl<'a> Span<'a> {
    pub fn signals(&self) -> &'a [Signal] {
        self.part(&self.facts.signals, |signal| signal.line)
    }

    pub fn sessions(&self) -> &'a [Session] {
        self.part(&self.facts.sessions, |session| session.line)
    }

    /// The items that lie in the step, of a list that is in order.
    pub fn part<T>(&self, items: &'a [T], line: fn(&T) -> u64) -> &'a [T] {
        let items = &items[items.partition_point(|item| line(item) < *self.lines.start())..];
        &items[..items.partition_point(|item| line(item) <= *self.lines.end())]
    }

    pub fn failures(&self) -> impl Iterator<Item = &'a TestResult> + use<'a> {
        let results = self.sessions().iter().flat_map(|session| &session.results);
        // A test that died of nothing was merely running when the log was cut.
        results.filter(|it| it.status.is_failure() && (it.status != Status::Died || it.error.is_some()))
    }

    pub fn has_failing_tests(&self) -> bool {
        self.failures().any(|failure| !failure.passed_later)
    }
}

pub(super) fn spans(facts: &Facts) -> Vec<Span<'_>> {
    let ends = facts.steps.iter().skip(1).map(|next| next.line.saturating_sub(1)).chain([u64::MAX]);
    facts.steps.iter().zip(ends).map(|(step, end)| Span { step, lines: step.line..=end, facts }).collect()
}
