//! The cause of a step in which tests failed.

use firstfault_report::{Category, Event, Kind, Role, Status};
use rustc_hash::FxHashMap;

use super::{
    reason::{Pick, Reason},
    search::{Choice, Search, choice},
};
use crate::classify::{earlier_error, events::Observed, remarks::Remark};

/// A line that scores this much explains a job better than a test that went on to pass.
const RIVAL: f32 = 50.0;
/// The fewest failures of which most can be said to have one fault.
const MANY: usize = 3;

impl Search<'_, '_> {
    pub(super) fn by_tests(&mut self) -> Option<Choice> {
        let (mut index, mut pick) = self.first_real_failure()?;
        if let Some(common) = self.common_fault(index) {
            (index, pick) = (common, Pick::CommonFault);
        }
        let failure = &self.observed[index];
        let (quote, cause) = (failure.quote(), failure.into());
        let (category, inferred) = category_of(failure, self.observed);
        let rule = failure.error.and_then(|error| error.rule.as_deref());
        let span = self.job_end.step.as_ref().filter(|_| failure.event.role != Role::Onset);
        let earlier = span.and_then(|span| earlier_error::of_failure(failure, span, &self.ranked));
        self.explain(|| Reason::Test(quote.line, pick));
        rule.into_iter().for_each(|rule| self.explain(|| Reason::Rule(rule)));
        let Some(signal) = earlier else {
            return Some(Choice { inferred, ..choice(cause, category) });
        };
        let effect = &self.observed[index].event;
        let event = Event {
            test: effect.test.clone(),
            session: effect.session,
            worker: effect.worker.clone(),
            process: effect.process.clone(),
            percent: effect.percent,
            ..Event::default()
        };
        Some(self.by_earlier_error(signal, category, event, index))
    }

    /// The first of the failures that one fault outside the tests explains, if it explains most of them.
    fn common_fault(&mut self, first: usize) -> Option<usize> {
        use Category::{Dependency, DiskFull, GpuFault, GpuOom, HostOom, Network};
        let in_step = self.observed.iter().enumerate().filter(|(_, it)| self.job_end.covers(it.event.line));
        let failures: Vec<_> = in_step.filter(|(_, it)| it.event.status.is_failure()).collect();
        let mut faults = FxHashMap::<_, (usize, usize)>::default();
        for (at, it) in &failures {
            if let Some(category @ (Dependency | DiskFull | GpuFault | GpuOom | HostOom | Network)) =
                it.category
            {
                faults.entry(category).or_insert((*at, 0)).1 += 1;
            }
        }
        let is_settled = self.observed[first].event.role == Role::Onset || self.job_end.stop.is_some();
        let is_most =
            |&(_, count): &(usize, usize)| !is_settled && count >= MANY && 2 * count > failures.len();
        let (at, count) = faults.into_values().find(is_most)?;
        self.remarks.push(Remark::CommonFault {
            line: self.observed[at].quote().line,
            count,
            failures: failures.len(),
        });
        Some(at)
    }

    /// A cascade's onset, even after an unrelated failure; and a background error only if nothing else failed.
    fn first_real_failure(&self) -> Option<(usize, Pick)> {
        let in_step =
            || self.observed.iter().enumerate().filter(|(_, it)| self.job_end.covers(it.event.line));
        if let Some((index, _)) = in_step().find(|(_, it)| it.event.role == Role::Onset) {
            return Some((index, Pick::Onset));
        }
        // A test that failed earlier does not explain why the job was stopped. The one that hung does.
        let counts = |it: &Observed<'_>| self.job_end.stop.is_none() || it.event.kind == Kind::Timeout;
        let failures = || in_step().filter(|(_, it)| it.event.status.is_failure() && counts(it));
        let lasting = || failures().filter(|(_, it)| !it.result.is_some_and(|result| result.passed_later));
        let has_rival = |it: &Observed<'_>| {
            self.ranked.first().is_some_and(|best| best.line > it.quote().line && best.standing() >= RIVAL)
        };
        let first = (lasting().find(|(_, it)| it.event.role != Role::Background))
            .or_else(|| lasting().next())
            .or_else(|| failures().find(|(_, it)| !has_rival(it)));
        first.map(|(index, _)| (index, Pick::First))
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
