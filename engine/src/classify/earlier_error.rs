//! Errors that come before a hang, a crash or a wrapper, and explain it.

use firstfault_report::{Category, Kind, Status};

use super::{
    events::Observed,
    rank::{Candidate, origin_near},
    step_span::Span,
};
use crate::{log::Signal, rules::Evidence};

/// How far above a death, or the end of a silent step, its reason can be.
const NEAR: u64 = 150;
/// How a test that waited in vain fails, when it has a limit of its own.
const GAVE_UP: [&str; 5] = ["Timeout", "timeout", "timed out", "queue.Empty", "did not finish"];

/// The error of which a failure is only the effect.
pub(super) fn of_failure<'a>(
    failure: &Observed<'_>,
    span: &Span<'a>,
    ranked: &[Candidate<'a>],
) -> Option<&'a Signal> {
    of_hang_or_death(failure, span).or_else(|| in_another_process(failure, span, ranked))
}

/// A test that only reports a dead server or child leaves the reason to that process's output.
fn in_another_process<'a>(
    failure: &Observed<'_>,
    span: &Span<'a>,
    ranked: &[Candidate<'a>],
) -> Option<&'a Signal> {
    let result = failure.result?;
    let live = result.since.unwrap_or(result.line)..=result.line;
    let report = result.report.map(|(first, last)| first..=last);
    let own_lines: Vec<_> = [Some(live), report].into_iter().flatten().collect();
    let is_own = |line: u64| own_lines.iter().any(|lines| lines.contains(&line));
    // What lies between it and the session's end is other tests' output.
    let session = span.sessions().iter().find(|it| (it.line..=it.end_line).contains(&result.line))?;
    let is_no_later_test_s = |line: u64| !(result.line..=session.end_line).contains(&line);
    let found = origin_near(ranked, &own_lines, is_own)
        .or_else(|| origin_near(ranked, &own_lines, is_no_later_test_s));
    let found = &ranked[found?];
    let origin = found
        .origin
        .filter(|&(line, _)| is_own(line) || !is_own(found.line))
        .and_then(|(line, _)| ranked.iter().find(|it| it.line == line))
        .unwrap_or(found);
    let signal = origin.signal().filter(|it| !was_handled(it, result.line, span))?;
    let explains = match failure.error {
        Some(error) if error.evidence.is_secondhand() || error.knock_on && error.kind == Kind::Failure => {
            origin.is_grave() || signal.ends_traceback && !error.knock_on
        }
        Some(error) => {
            let is_uncaught = signal.ends_traceback || signal.kind == Kind::GpuFault;
            error.rule.is_none() && !error.mocked && origin.is_grave() && is_own(signal.line) && is_uncaught
        }
        None => failure.event.message.is_none() && failure.event.status != Status::Died && origin.is_grave(),
    };
    explains.then_some(signal)
}

fn of_hang_or_death<'a>(failure: &Observed<'_>, span: &Span<'a>) -> Option<&'a Signal> {
    let line = failure.quote().line;
    let is_death = failure.event.status == Status::Died;
    let report = failure.result.and_then(|result| result.report);
    // A dump of the stacks comes after the captured output, and a test that is killed has no report.
    let (first, last) =
        report.unwrap_or((line.saturating_sub(NEAR), if is_death { line + NEAR } else { line }));
    let nearby = span.signals().iter().filter(|it| (first..=last).contains(&it.line));
    let nearby = nearby.filter(|it| !was_handled(it, line, span));
    match failure.event.kind {
        Kind::Timeout => before_hang(nearby).or_else(|| among_warnings(line, span)),
        Kind::Crash if is_death => before_death(nearby.filter(|it| it.line <= line), failure.category),
        Kind::Failure if GAVE_UP.iter().any(|words| failure.quote().text.contains(words)) => {
            before_hang(nearby)
        }
        _ => None,
    }
}

/// The error after which a step fell silent until its time ran out.
pub(super) fn of_timeout<'a>(span: &Span<'a>) -> Option<&'a Signal> {
    let end = span.step.end_line;
    before_hang(span.signals().iter().filter(|it| it.line + NEAR >= end && !was_handled(it, end, span)))
}

/// Whether a test passed between an OOM and the trouble on `line`. An OOM leaves nothing broken behind.
fn was_handled(signal: &Signal, line: u64, span: &Span<'_>) -> bool {
    let passed_since = span.sessions().iter().any(|session| (signal.line..line).contains(&session.last_pass));
    signal.kind == Kind::Oom && !signal.in_background && passed_since
}

/// A full disk or a full memory, either of which takes a runner down.
pub(super) fn of_lost_runner<'a>(span: &Span<'a>) -> Option<&'a Signal> {
    let is_fatal = |it: &&Signal| matches!(it.category, Some(Category::DiskFull | Category::HostOom));
    span.signals().iter().filter(|it| it.line + NEAR >= span.step.end_line).find(is_fatal)
}

/// pytest takes a thread's exception out of the test's output, and prints it after the last report.
fn among_warnings<'a>(line: u64, span: &Span<'a>) -> Option<&'a Signal> {
    let session = span.sessions().iter().find(|it| (it.line..=it.end_line).contains(&line))?;
    let (_, reports_end) = session.results.iter().filter_map(|result| result.report).max()?;
    let mut warnings = span.signals().iter().filter(|it| (reports_end..session.end_line).contains(&it.line));
    warnings.find(|it| it.in_background && it.kind == Kind::ClosedResource)
}

/// Whoever waits for a thread, a child or a GPU that has died waits for ever.
fn before_hang<'a>(mut signals: impl Iterator<Item = &'a Signal>) -> Option<&'a Signal> {
    signals.find(|it| {
        let is_peer_s = it.ends_traceback && it.process.as_ref().is_some_and(|name| name.contains("rank "));
        let is_fatal = is_peer_s || matches!(it.kind, Kind::ClosedResource | Kind::Oom | Kind::GpuFault);
        !it.evidence().is_secondhand() && (it.in_background || !it.aside && is_fatal)
    })
}

fn before_death<'a>(
    signals: impl DoubleEndedIterator<Item = &'a Signal>,
    death: Option<Category>,
) -> Option<&'a Signal> {
    let explains = |it: &&Signal| match (death, it.category) {
        (Some(Category::HostOom), category) => category == death,
        (_, Some(Category::GpuFault | Category::HostOom | Category::Crash)) => {
            it.evidence() == Evidence::Fault
        }
        _ => false,
    };
    signals.filter(|it| !it.aside).filter(explains).rev().max_by_key(|it| it.weight)
}
