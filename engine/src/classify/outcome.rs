//! How a job ended, and in which step.

use firstfault_report::{Category, Cause, Counts, Outcome};

use super::{
    context::Context,
    rank,
    step_span::{Span, spans},
};
use crate::{
    log::{Facts, POST_STEP, Purpose, Signal, Stop, are_related, stop_in},
    rules::Evidence,
};

/// An error this near the end of a log without framing is taken as its last word.
const LAST_LINES: u64 = 15;
/// An error that scores this much shows a failure wherever it is.
const PLAIN_FAILURE: f32 = 60.0;
/// A step that failed after so few lines may have been a probe that was allowed to.
const PROBE_LINES: u64 = 30;

/// How a job ended.
pub(super) struct JobEnd<'a> {
    pub outcome: Outcome,
    /// What shows that.
    pub basis: Basis,
    /// The step in which to look for the cause.
    pub step: Option<Span<'a>>,
    /// What stopped the job from outside, and the line or annotation that says so.
    pub stop: Option<(Stop, Cause)>,
}

/// What shows a job's outcome.
#[derive(Clone, Copy)]
pub(super) enum Basis {
    GitHub,
    Service,
    Stopped,
    FailedStep,
    FailedContainer,
    NoFailedStep,
    NoSign,
    FailedTest,
    LastError,
    PassedTests,
}

/// How the job ended, as far as its log shows.
pub fn outcome(facts: &Facts) -> Outcome {
    JobEnd::of(facts, &Context::default()).outcome
}

impl<'a> JobEnd<'a> {
    pub fn of(facts: &'a Facts, context: &Context<'_>) -> Self {
        let given = context.outcome.filter(|&outcome| outcome != Outcome::Unknown);
        let declared = given.or(facts.declared);
        let basis = if given.is_some() { Basis::GitHub } else { Basis::Service };
        if declared == Some(Outcome::Passed) {
            return Self { outcome: Outcome::Passed, basis, step: None, stop: None };
        }
        let spans = spans(facts);
        let failing = failing_step(&spans, declared.is_some());
        let stopped = spans.iter().filter_map(|span| Some((job_stop(span, failing)?, span)));
        let logged = stopped.rev().max_by_key(|((stop, _), _)| *stop);
        let step = logged.as_ref().map(|(_, span)| *span).or(failing).or_else(|| last_working_step(&spans));
        let stops = logged.map(|(stop, _)| stop).into_iter().chain(annotated_stops(context));
        let stop = stops.rev().max_by_key(|(stop, _)| *stop);
        let ending = |outcome, basis| Self { outcome, basis, step: step.cloned(), stop: stop.clone() };
        match (stop.as_ref().map(|(stop, _)| *stop), declared) {
            (Some(Stop::Refused | Stop::Timeout | Stop::RunnerLost), _) => {
                ending(Outcome::Failed, Basis::Stopped)
            }
            // A job can be cancelled while it tidies up after a failure.
            (Some(_), Some(Outcome::Failed)) if failing.is_some_and(|span| span.step.stop.is_none()) => {
                Self { outcome: Outcome::Failed, basis, step: failing.cloned(), stop: None }
            }
            (Some(_), _) => ending(Outcome::Cancelled, Basis::Stopped),
            (None, Some(outcome)) => ending(outcome, basis),
            (None, None) if failing.is_some() => ending(Outcome::Failed, Basis::FailedStep),
            (None, None) if let Some(span) = failed_container(&spans) => {
                Self { step: Some(span.clone()), ..ending(Outcome::Failed, Basis::FailedContainer) }
            }
            (None, None) if facts.complete => ending(Outcome::Passed, Basis::NoFailedStep),
            (None, None) => {
                let (outcome, basis) = spans.last().map_or(UNTOLD, |last| by_content(last, facts, context));
                Self { step: spans.last().cloned(), ..ending(outcome, basis) }
            }
        }
    }

    /// Whether a line is in the step that failed.
    pub fn covers(&self, line: u64) -> bool {
        self.step.as_ref().is_some_and(|span| span.lines.contains(&line))
    }
}

const UNTOLD: (Outcome, Basis) = (Outcome::Unknown, Basis::NoSign);

/// Of the steps that failed, the one that failed the job.
///
/// GitHub's log shows neither `continue-on-error` nor `if: always()`, so an earlier failure may have been
/// allowed, and a later one may be a mere effect.
fn failing_step<'s, 'a>(spans: &'s [Span<'a>], job_is_red: bool) -> Option<&'s Span<'a>> {
    if let Some(fatal) = spans.iter().find(|span| span.step.fatal == Some(true)) {
        return Some(fatal);
    }
    // Nobody checks out code or sets up a toolchain for a job that is already lost.
    let last_work = spans.iter().rev().find(|span| !span.sessions().is_empty() || sets_up(span));
    let failed = || spans.iter().filter(|span| span.step.failed());
    let is_allowed = |span: &Span<'_>| {
        span.step.fatal == Some(false) || last_work.is_some_and(|work| was_passed_over(span, work))
    };
    let rank = |span: &&Span<'_>| {
        let evidence = evidence(span);
        // Tests that failed twice are read from their first run. Otherwise the step that did the most is the one.
        (evidence, if evidence == 3 { 0 } else { span.step.output_lines.max(1).ilog(4) })
    };
    let best = failed().filter(|span| !is_allowed(span)).rev().max_by_key(rank);
    best.or_else(|| failed().rev().max_by_key(rank).filter(|_| job_is_red))
}

/// Whether the job went on with its work after a probe that failed, or to pass the tests that had failed.
fn was_passed_over(span: &Span<'_>, work: &Span<'_>) -> bool {
    let is_defect = |signal: &Signal| {
        matches!(signal.category, Some(Category::Build | Category::Lint | Category::TestFailure))
    };
    let is_probe = || {
        span.step.output_lines <= PROBE_LINES
            && span.sessions().is_empty()
            && !matches!(span.step.purpose, Purpose::Build | Purpose::Lint | Purpose::Test)
            && !span.signals().iter().any(is_defect)
    };
    let was_retried = || span.failures().next().is_some() && !span.has_failing_tests();
    work.step.line > span.step.line && (is_probe() || was_retried())
}

/// A step's stop, unless it is a time limit of its own and another step failed the job.
fn job_stop(span: &Span<'_>, failing: Option<&Span<'_>>) -> Option<(Stop, Cause)> {
    let (stop, quote) = span.step.stop.as_ref()?;
    let ends_job = *stop != Stop::Timeout || failing.is_some_and(|it| it.step.line == span.step.line);
    ends_job.then(|| (*stop, Cause { line: Some(quote.line), text: quote.text.clone(), ..Cause::default() }))
}

fn annotated_stops(context: &Context<'_>) -> impl DoubleEndedIterator<Item = (Stop, Cause)> {
    context.annotations.iter().filter_map(|text| Some((stop_in(text)?, from_annotation(text))))
}

/// A container action that ends in an error, unless a later step or a post step shows that the job went on.
fn failed_container<'s, 'a>(spans: &'s [Span<'a>]) -> Option<&'s Span<'a>> {
    let last = spans.iter().rfind(|span| !span.step.command.is_empty() && span.step.command != POST_STEP)?;
    let is_last_error =
        |it: &Signal| it.evidence().states_error() && !it.aside && it.line + LAST_LINES >= last.step.end_line;
    (last.step.in_container && last.step.fatal.is_none() && last.signals().iter().any(is_last_error))
        .then_some(last)
}

/// Where to look in a red job whose log marks no step: a container action fails without a word.
fn last_working_step<'s, 'a>(spans: &'s [Span<'a>]) -> Option<&'s Span<'a>> {
    let is_cut = spans.last().filter(|last| !last.facts.complete && last.facts.declared.is_none());
    is_cut.or_else(|| spans.iter().max_by_key(|span| (evidence(span), !span.signals().is_empty())))
}

/// The outcome of a log that was cut short, or that never had any framing.
fn by_content(last: &Span<'_>, facts: &Facts, context: &Context<'_>) -> (Outcome, Basis) {
    if last.has_failing_tests() {
        return (Outcome::Failed, Basis::FailedTest);
    }
    let finished = last.sessions().last().filter(|session| session.finished);
    // A coverage check reports just above the totals.
    let after = finished.map_or(0, |session| session.end_line.saturating_sub(3));
    let shows_failure = |it: &rank::Candidate<'_>| {
        let is_last =
            it.line + LAST_LINES >= last.step.end_line && (it.evidence.states_error() || it.is_summary());
        let is_fatal = it.evidence == Evidence::Wrapper || it.ends_traceback() && it.evidence.states_error();
        // A database complains when it is shut down after the tests.
        let is_bystander_s = finished.is_some_and(|tests| !are_related(tests.process.as_deref(), it.process));
        let is_plain = it.standing() >= PLAIN_FAILURE;
        it.line >= after
            && !it.is_survived()
            && (is_plain || !is_bystander_s && (is_last || is_fatal && !it.is_harmless()))
    };
    if rank::rank(last, facts, context.baseline).iter().any(shows_failure) {
        (Outcome::Failed, Basis::LastError)
    } else if finished.is_some() && last.sessions().iter().any(|it| it.counts != Counts::default()) {
        (Outcome::Passed, Basis::PassedTests)
    } else {
        UNTOLD
    }
}

fn sets_up(span: &Span<'_>) -> bool {
    ["actions/checkout@", "actions/setup-"].iter().any(|action| span.step.command.starts_with(action))
}

/// How plainly the step shows what is wrong.
fn evidence(span: &Span<'_>) -> u8 {
    let is_telling = |signal: &Signal| {
        (signal.evidence().is_original() || signal.evidence().is_secondhand()) && !signal.aside
    };
    if span.has_failing_tests() || !span.part(&span.facts.deaths, |death| death.line).is_empty() {
        3
    } else if span.step.purpose == Purpose::Aftermath {
        0
    } else {
        1 + u8::from(span.signals().iter().any(is_telling) || span.step.stop.is_some())
    }
}

/// The first line of an annotation, as a cause.
pub(super) fn from_annotation(text: &str) -> Cause {
    Cause { line: None, text: text.trim().lines().next().unwrap_or_default().to_owned(), ..Cause::default() }
}
