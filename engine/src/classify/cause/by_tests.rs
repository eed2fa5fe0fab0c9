//! The cause of a step in which tests failed.

use firstfault_report::{Category, Cause, Event, Kind, Role, Status};

use super::{Finding, Inquiry, at_line, finding};
use crate::{
    classify::{observe::Observed, prelude},
    rules::weight,
};

impl Inquiry<'_, '_> {
    pub(super) fn by_tests(&mut self) -> Option<Finding> {
        let (index, reason) = self.first_real_failure()?;
        let failure = &self.observed[index];
        let (quote, test) = (failure.quote(), failure.test().map(String::from));
        let (category, inferred) = category_of(failure, self.observed);
        let rule = failure.error.and_then(|error| error.rule.clone());
        let span = self.ending.step.as_ref().filter(|_| failure.event.role != Role::Onset);
        let earlier = span.and_then(|span| prelude::of_failure(failure, span));
        self.say(|| format!("Line {} is {reason}, which beats any line outside a test.", quote.line));
        rule.into_iter().for_each(|rule| self.say(|| format!("The rule `{rule}` matches it.")));
        let Some(signal) = earlier else {
            return Some(Finding {
                inferred,
                ..finding(Cause { test, ..at_line(quote.line, &quote.text) }, category)
            });
        };
        let effect = &self.observed[index].event;
        let event = Event {
            test: effect.test.clone(),
            session: effect.session,
            worker: effect.worker.clone(),
            percent: effect.percent,
            ..Event::default()
        };
        Some(self.by_prelude(signal, category, event, index))
    }

    /// A cascade's onset, even after an unrelated failure; and a background error only if nothing else failed.
    fn first_real_failure(&self) -> Option<(usize, &'static str)> {
        let in_step = || self.observed.iter().enumerate().filter(|(_, it)| self.ending.covers(it.event.line));
        if let Some((index, _)) = in_step().find(|(_, it)| it.event.role == Role::Onset) {
            return Some((index, "the onset of a cascade"));
        }
        // A test that failed earlier does not explain why the job was stopped. The one that hung does.
        let counts = |it: &Observed<'_>| self.ending.stop.is_none() || it.event.kind == Kind::Timeout;
        let failures = || in_step().filter(|(_, it)| it.event.status.is_failure() && counts(it));
        let lasting = || failures().filter(|(_, it)| !it.result.is_some_and(|result| result.passed_later));
        let has_rival = |it: &Observed<'_>| {
            self.ranked.first().is_some_and(|best| {
                best.line > it.quote().line && best.score() >= f32::from(weight::SUMMARY.end)
            })
        };
        let first = (lasting().find(|(_, it)| it.event.role != Role::Background))
            .or_else(|| lasting().next())
            .or_else(|| failures().find(|(_, it)| !has_rival(it)));
        first.map(|(index, _)| (index, "the step's first test failure"))
    }
}

/// The category that an event gives the job, and whether that is inferred.
fn category_of(it: &Observed<'_>, observed: &[Observed<'_>]) -> (Category, bool) {
    let death = observed
        .iter()
        .find(|other| other.event.status == Status::Died && other.event.session == it.event.session);
    let category = match it.event.kind {
        Kind::Oom => Category::GpuOom,
        Kind::GpuFault => Category::GpuFault,
        // The death is all that the log shows of a failure whose text it took.
        Kind::Unknown if let Some(death) = death => {
            return (death.category.unwrap_or(Category::Crash), death.event.inferred);
        }
        Kind::Crash => it.category.unwrap_or(Category::Crash),
        Kind::Timeout => Category::Timeout,
        _ => it.category.unwrap_or(Category::TestFailure),
    };
    (category, it.event.inferred)
}
