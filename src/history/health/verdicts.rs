//! How each attempt ended, and from that, when the default branch was green.

use std::collections::BTreeMap;

use firstfault_report::Outcome;
use jiff::{SignedDuration, Timestamp};

use crate::{
    history::Logs,
    store::{Attempt, Execution},
};

/// A workflow that never runs again stops counting after this long, as it has probably been removed.
const RETIRED_AFTER: SignedDuration = SignedDuration::from_hours(7 * 24);

/// How a run stood when one of its attempts ended.
pub(super) struct Verdict<'a> {
    pub attempt: &'a Attempt,
    pub ended_at: Timestamp,
    /// `None` if it was cancelled before anything failed.
    pub passed: Option<bool>,
    /// The runner time of its jobs that failed.
    pub seconds_lost: u64,
}

/// The verdicts, in the order in which they came. A job that was not run again keeps its outcome.
pub(super) fn verdicts<'a>(attempts: &'a [Attempt], logs: &dyn Logs) -> Vec<Verdict<'a>> {
    let mut attempts: Vec<_> = attempts.iter().collect();
    attempts.sort_by_key(|attempt| (attempt.run, attempt.attempt));
    let mut verdicts = Vec::new();
    for run in attempts.chunk_by(|a, b| a.run == b.run) {
        let mut not_passed = Vec::<&Execution>::new();
        for &attempt in run {
            not_passed.retain(|earlier| attempt.jobs.iter().all(|job| job.name != earlier.name));
            not_passed.extend(attempt.jobs.iter().filter(|job| job.outcome != Outcome::Passed));
            let is_red = not_passed.iter().any(|job| has_failed(job, logs));
            let passed = (is_red || not_passed.is_empty()).then_some(!is_red);
            let failed = attempt.jobs.iter().filter(|job| has_failed(job, logs));
            let seconds_lost = failed.filter_map(|job| job.seconds).map(u64::from).sum();
            let ended_at = attempt.jobs.iter().map(Execution::ended_at).max();
            verdicts.extend(ended_at.map(|ended_at| Verdict { attempt, ended_at, passed, seconds_lost }));
        }
    }
    verdicts.sort_by_key(|verdict| verdict.ended_at);
    verdicts
}

/// GitHub calls a job that ran out of time cancelled.
fn has_failed(job: &Execution, logs: &dyn Logs) -> bool {
    let timed_out =
        || logs.annotations(job.id).iter().any(|it| it.contains("exceeded the maximum execution time"));
    job.outcome == Outcome::Failed || job.outcome == Outcome::Cancelled && timed_out()
}

/// A time for which a branch stayed green, or red.
#[derive(Debug, PartialEq)]
pub(super) struct Spell {
    pub from: Timestamp,
    pub to: Timestamp,
    pub is_green: bool,
    /// Whether it was red, and both its start and the pass that ended it were seen.
    pub was_mended: bool,
}

/// The spells up to `end` of a branch that is green while the newest run of each workflow is.
pub(super) fn spells<'a>(verdicts: impl Iterator<Item = &'a Verdict<'a>>, end: Timestamp) -> Vec<Spell> {
    let mut newest = BTreeMap::<u64, (Timestamp, Timestamp)>::new();
    let mut changes = Vec::new();
    for (verdict, passed) in verdicts.filter_map(|verdict| Some((verdict, verdict.passed?))) {
        let Attempt { workflow_id, created_at, .. } = *verdict.attempt;
        // A late re-run of an older commit says nothing about the branch now.
        if newest.get(&workflow_id).is_none_or(|&(newest, _)| created_at >= newest) {
            newest.insert(workflow_id, (created_at, verdict.ended_at));
            changes.push((verdict.ended_at, workflow_id, Some(passed)));
        }
    }
    let last = changes.last().map_or(end, |&(at, ..)| at);
    let retired =
        newest.iter().filter_map(|(&id, (_, at))| Some((at.checked_add(RETIRED_AFTER).ok()?, id, None)));
    changes.extend(retired.filter(|&(at, ..)| at < last));
    changes.sort_by_key(|&(at, ..)| at);

    let (mut states, mut spells) = (BTreeMap::new(), Vec::<Spell>::new());
    for (at, workflow, passed) in changes {
        states.insert(workflow, passed);
        let is_green = states.values().all(|&state| state != Some(false));
        let saw_its_start = spells.len() > 1;
        match spells.last_mut() {
            Some(spell) if spell.is_green == is_green => continue,
            Some(spell) => (spell.to, spell.was_mended) = (at, passed == Some(true) && saw_its_start),
            None => {}
        }
        spells.push(Spell { from: at, to: end, is_green, was_mended: false });
    }
    spells
}
