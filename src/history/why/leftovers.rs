//! What went wrong in a job besides its families: further steps, further lint errors, uncounted tests.

use firstfault_engine::{
    classify::{Context, FailedStep, failed_steps},
    log::{Facts, Purpose},
};
use firstfault_report::{Cause, Job, Quote, RuledFault, Ruling, plural};
use rustc_hash::FxHashMap;

use super::Change;
use crate::history::{group::general, record::RowKind};

/// How many of the row's newest logs are searched for each of them.
const LOGS_SEARCHED: usize = 200;

/// How many are listed for one job.
const LISTED: usize = 5;

/// One thing that went wrong, and what it is known by from one log to the next.
struct Leftover {
    key: String,
    quote: Quote,
}

/// Those that the job's row does not have without the change.
pub(super) fn find(change: &Change<'_>, job: usize) -> Vec<RuledFault> {
    let own = match change.record.row_kind(job) {
        RowKind::Watch => return Vec::new(),
        RowKind::Reporter => return Vec::from_iter(unreported_test(change, job)),
        RowKind::Work | RowKind::Gate => leftovers(change, job),
    };
    let mut witnesses = FxHashMap::<_, Vec<_>>::default();
    for peer in change.peers(job).take(if own.is_empty() { 0 } else { LOGS_SEARCHED }) {
        leftovers(change, peer).into_iter().for_each(|it| witnesses.entry(it.key).or_default().push(peer));
    }
    let is_new = |it: &Leftover| !change.are_witnesses(witnesses.get(&it.key).into_iter().flatten().copied());
    let new = own.into_iter().filter(is_new).take(LISTED).map(|Leftover { quote, .. }| RuledFault {
        ruling: Ruling::New,
        reason: "The job also has this error, which its row does not have without this change.".to_owned(),
        cause: Some(Cause { line: Some(quote.line), text: quote.text, ..Cause::default() }),
        ..RuledFault::default()
    });
    new.chain(unnamed_failures(&change.record.jobs()[job])).collect()
}

/// Whether a job's cause is one of several findings, and the base branch's newest job has them all.
pub(super) fn are_all_on_base(change: &Change<'_>, job: usize) -> bool {
    let record = change.record;
    let mut base =
        change.untouched.ones().rev().filter(|&it| change.is_base(it) && record.is_same_place(job, it));
    let known = base.next().map(|base| leftovers(change, base)).unwrap_or_default();
    let (own, cause) =
        (leftovers(change, job), record.jobs()[job].cause.as_ref().and_then(|cause| cause.line));
    own.iter().any(|it| Some(it.quote.line) == cause)
        && own.iter().all(|it| known.iter().any(|other| other.key == it.key))
}

fn leftovers(change: &Change<'_>, job: usize) -> Vec<Leftover> {
    let Some(facts) = change.facts(job) else { return Vec::new() };
    let context = Context {
        baseline: change.record.baselines.get(change.record.slots[job].row as usize),
        outcome: Some(change.record.jobs()[job].outcome),
        rules: Some(change.rules),
        ..Context::default()
    };
    let mut all: Vec<_> =
        failed_steps(&facts, context).into_iter().flat_map(|step| of_step(step, &facts)).collect();
    // A second error in the same words is another error.
    let mut counts = FxHashMap::<_, u32>::default();
    for leftover in &mut all {
        let count = counts.entry(leftover.key.clone()).or_default();
        *count += 1;
        leftover.key += &format!(" #{count}");
    }
    all
}

fn of_step(
    FailedStep { step, has_cause, findings, errors, .. }: FailedStep<'_>,
    facts: &Facts,
) -> Vec<Leftover> {
    // A finding keeps its file, and loses its line, which any edit moves.
    let finding =
        |quote: Quote| Leftover { key: quote.text.replace(|it: char| it.is_ascii_digit(), ""), quote };
    let error = |quote: Quote| Leftover { key: general(&quote.text), quote };
    let ran_tests = facts.sessions.iter().any(|session| (step.line..=step.end_line).contains(&session.line));
    let findings = findings.into_iter().filter(|_| !ran_tests && step.stop.is_none());
    let mut all: Vec<_> = findings.map(finding).chain(errors.into_iter().map(error)).collect();
    let is_mute = !has_cause
        && !ran_tests
        && step.stop.is_none()
        && !matches!(step.purpose, Purpose::Exit | Purpose::CheckResults);
    if all.is_empty() && is_mute {
        all.push(error(Quote { line: step.line, text: step.command.clone() }));
    }
    all
}

/// A summary can count failures that the log does not show.
fn unnamed_failures(job: &Job) -> Option<RuledFault> {
    let counted: u32 = job.sessions.iter().map(|session| session.counts.failed + session.counts.errors).sum();
    let shown = job.events.iter().filter(|event| event.status.is_failure()).count();
    let reason =
        format!("Its summaries count {}, and its log shows only {shown}.", plural(counted, "failure"));
    (counted as usize > shown).then(|| RuledFault {
        ruling: Ruling::Unknown,
        reason,
        ..RuledFault::default()
    })
}

/// A reporter can know of a failed test that no job's log has.
fn unreported_test(change: &Change<'_>, job: usize) -> Option<RuledFault> {
    let events = || change.newest_jobs().flat_map(|job| &change.record.jobs()[job].events);
    let is_known = |name: &str| {
        events().any(|it| {
            it.status.is_failure()
                && it.test.as_deref().is_some_and(|test| test.contains(name) || name.contains(test))
        })
    };
    let notes = change.annotations(job);
    let mut names =
        notes.iter().flat_map(|note| note.split_whitespace()).filter(|word| word.contains(".py::"));
    let name = names.find(|name| !is_known(name.trim_end_matches([':', ','])))?;
    let reason = format!("It names {}, which failed in no job's log.", name.trim_end_matches([':', ',']));
    Some(RuledFault { ruling: Ruling::Unknown, reason, ..RuledFault::default() })
}
