//! How a job ended, and the line to read first.

use firstfault_report::{Category, Cause, Exit, Job, Kind, Outcome, Role, Status};

use super::{Context, exit, observe::Observed};
use crate::log::Facts;

/// How the job ended, as far as its log shows.
pub fn outcome(facts: &Facts) -> Outcome {
    let results = || facts.sessions.iter().flat_map(|session| &session.results);
    let has_failure = results().any(|result| {
        result.status.is_failure() && (result.status != Status::Died || result.error.is_some())
    });
    if facts.steps.iter().any(|step| step.exit.is_some()) {
        Outcome::Failed
    } else if facts.complete {
        Outcome::Passed
    } else if has_failure || !facts.deaths.is_empty() {
        Outcome::Failed
    } else if facts.sessions.last().is_some_and(|session| session.finished) {
        Outcome::Passed
    } else {
        Outcome::Unknown
    }
}

/// Fills in the job's category, cause and exit.
pub(super) fn choose(job: &mut Job, observed: &[Observed<'_>], facts: &Facts, _context: &Context<'_>) {
    if job.outcome == Outcome::Passed {
        return;
    }
    let exit = facts.steps.iter().rev().find_map(|step| step.exit.as_ref());
    job.exit = exit.map(|(code, quote)| Exit {
        code: *code,
        meaning: exit::decode(*code).map(|(name, _)| name.to_owned()),
        line: quote.line,
    });
    job.category = Some(Category::Unknown);
    if let Some(first) = first_real_failure(observed) {
        let quote = first.quote();
        job.cause =
            Some(Cause { line: Some(quote.line), text: quote.text, test: first.test().map(Into::into) });
        let (category, inferred) = category_of(first, observed);
        (job.category, job.inferred) = (Some(category), inferred);
    } else if let Some(signal) = facts.signals.iter().max_by_key(|signal| signal.weight) {
        job.cause = Some(Cause { line: Some(signal.line), text: signal.text.to_string(), test: None });
        job.category = signal.category;
    }
}

/// A cascade's onset, even after an unrelated failure; and a background error only if nothing else failed.
fn first_real_failure<'o, 'a>(observed: &'o [Observed<'a>]) -> Option<&'o Observed<'a>> {
    let failures = || observed.iter().filter(|it| it.event.status.is_failure());
    let onset = observed.iter().find(|it| it.event.role == Role::Onset);
    onset.or_else(|| failures().find(|it| it.event.role != Role::Background)).or_else(|| failures().next())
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
