//! How a job ended, and in which step.

use std::ops::RangeInclusive;

use firstfault_report::{Category, Cause, Counts, Outcome, Status};

use super::{Context, rank};
use crate::{
    Evidence,
    log::{Facts, POST_STEP, Purpose, Session, Signal, Step, Stop, TestResult, are_related, stop_in},
};

/// An error this near the end of a log without framing is taken as its last word.
const LAST_LINES: u64 = 15;
/// An error that scores this much shows a failure wherever it is.
const PLAIN_FAILURE: f32 = 60.0;
/// A step that failed after so few lines may have been a probe that was allowed to.
const PROBE_LINES: u64 = 30;

/// How a job ended.
pub(super) struct Ending<'a> {
    pub outcome: Outcome,
    /// What shows that, as the end of a sentence.
    pub basis: &'static str,
    /// The step in which to look for the cause.
    pub step: Option<Span<'a>>,
    /// What stopped the job from outside, and the line or annotation that says so.
    pub stop: Option<(Stop, Cause)>,
}

/// A step, with all the lines up to the next.
#[derive(Clone)]
pub(super) struct Span<'a> {
    pub step: &'a Step,
    pub lines: RangeInclusive<u64>,
    facts: &'a Facts,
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

    fn failures(&self) -> impl Iterator<Item = &'a TestResult> + use<'a> {
        let results = self.sessions().iter().flat_map(|session| &session.results);
        // A test that died of nothing was merely running when the log was cut.
        results.filter(|it| it.status.is_failure() && (it.status != Status::Died || it.error.is_some()))
    }

    pub fn has_failing_tests(&self) -> bool {
        self.failures().any(|failure| !failure.passed_later)
    }

    fn sets_up(&self) -> bool {
        ["actions/checkout@", "actions/setup-"].iter().any(|action| self.step.command.starts_with(action))
    }

    /// How plainly the step shows what is wrong.
    fn evidence(&self) -> u8 {
        let is_telling = |signal: &Signal| {
            (signal.evidence().is_original() || signal.evidence().is_secondhand()) && !signal.aside
        };
        if self.has_failing_tests() || !self.part(&self.facts.deaths, |death| death.line).is_empty() {
            3
        } else if self.step.purpose == Purpose::Aftermath {
            0
        } else {
            1 + u8::from(self.signals().iter().any(is_telling) || self.step.stop.is_some())
        }
    }
}

/// How the job ended, as far as its log shows.
pub fn outcome(facts: &Facts) -> Outcome {
    Ending::of(facts, &Context::default()).outcome
}

impl<'a> Ending<'a> {
    pub fn of(facts: &'a Facts, context: &Context<'_>) -> Self {
        let given = context.outcome.filter(|&outcome| outcome != Outcome::Unknown);
        let declared = given.or(facts.declared);
        let basis = if given.is_some() { "GitHub says so" } else { "the CI service says so" };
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
                ending(Outcome::Failed, "it was stopped")
            }
            // A job can be cancelled while it tidies up after a failure.
            (Some(_), Some(Outcome::Failed)) if failing.is_some_and(|span| span.step.stop.is_none()) => {
                Self { outcome: Outcome::Failed, basis, step: failing.cloned(), stop: None }
            }
            (Some(_), _) => ending(Outcome::Cancelled, "it was stopped"),
            (None, Some(outcome)) => ending(outcome, basis),
            (None, None) if failing.is_some() => ending(Outcome::Failed, "a step failed"),
            (None, None) if let Some(span) = failed_container(&spans) => Self {
                step: Some(span.clone()),
                ..ending(Outcome::Failed, "its last step is a container that ends in an error")
            },
            (None, None) if facts.complete => ending(Outcome::Passed, "no step failed it"),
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

const UNTOLD: (Outcome, &str) = (Outcome::Unknown, "the log ends with no sign of success or failure");

pub(super) fn spans(facts: &Facts) -> Vec<Span<'_>> {
    let ends = facts.steps.iter().skip(1).map(|next| next.line.saturating_sub(1)).chain([u64::MAX]);
    facts.steps.iter().zip(ends).map(|(step, end)| Span { step, lines: step.line..=end, facts }).collect()
}

/// Of the steps that failed, the one that failed the job.
///
/// GitHub's log shows neither `continue-on-error` nor `if: always()`, so an earlier failure may have been
/// allowed, and a later one may be a mere effect.
fn failing_step<'s, 'a>(spans: &'s [Span<'a>], job_is_red: bool) -> Option<&'s Span<'a>> {
    if let Some(fatal) = spans.iter().find(|span| span.step.fatal == Some(true)) {
        return Some(fatal);
    }
    // Nobody checks out code or sets up a toolchain for a job that is already lost.
    let last_work = spans.iter().rev().find(|span| !span.sessions().is_empty() || span.sets_up());
    let failed = || spans.iter().filter(|span| span.step.failed());
    let is_allowed = |span: &Span<'_>| {
        span.step.fatal == Some(false) || last_work.is_some_and(|work| was_passed_over(span, work))
    };
    let rank = |span: &&Span<'_>| {
        let evidence = span.evidence();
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
    context.annotations.iter().filter_map(|text| Some((stop_in(text)?, super::cause::from_annotation(text))))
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
    is_cut.or_else(|| spans.iter().max_by_key(|span| (span.evidence(), !span.signals().is_empty())))
}

/// The outcome of a log that was cut short, or that never had any framing.
fn by_content(last: &Span<'_>, facts: &Facts, context: &Context<'_>) -> (Outcome, &'static str) {
    if last.has_failing_tests() {
        return (Outcome::Failed, "a test failed");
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
        (Outcome::Failed, "the log ends in an error")
    } else if finished.is_some() && last.sessions().iter().any(|it| it.counts != Counts::default()) {
        (Outcome::Passed, "its last tests passed, and no error follows")
    } else {
        UNTOLD
    }
}
