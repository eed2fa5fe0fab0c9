//! The evidence on whether a fault is flaky. Calling a regression flaky is the worst mistake, so only
//! a pass that nothing else can explain counts.

use firstfault_report::{Job, Status};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    environment,
    timeline::Timeline,
    trials::{Seen, Trial},
};
use crate::history::{
    group::{Group, Sighting},
    record::Record,
};

/// What followed a fault's failures on the same row.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reruns {
    /// Passes on the same code, machine and trigger.
    pub(super) recoveries: u32,
    /// Jobs in which the test runner ran it again, and it passed.
    pub(super) reruns_passed: u32,
    /// Failures in the branch's next job.
    pub(super) repeats: u32,
    /// Passes in the branch's next job.
    pub(super) mends: u32,
}

impl Reruns {
    pub(super) fn of(record: &Record, rescues: &Rescues, group: &Group, trials: &[Trial]) -> Self {
        let mut reruns = Self::default();
        let mut failed_on_code = FxHashMap::default();
        let mut failing_on_branch = FxHashSet::default();
        // Spares nearly every clean job two lookups.
        let mut is_struck = vec![false; record.places.rows.len()];
        let mut struck_codes = FixedBitSet::new();
        for trial in trials {
            if !trial.is_hit() && !is_struck[trial.row as usize] {
                continue;
            }
            let slot = &record.slots[trial.job()];
            // The name, and not the row, which spans CUDA versions.
            let (code, branch) = ((slot.code.id, slot.name), (slot.code.branch, slot.row));
            match trial.seen {
                Seen::Hit => {
                    failed_on_code.insert(code, trial.job());
                    reruns.repeats += u32::from(!failing_on_branch.insert(branch));
                    is_struck[slot.row as usize] = true;
                    struck_codes.grow_and_insert(slot.code.id as usize);
                }
                Seen::Clean => {
                    if struck_codes.contains(slot.code.id as usize)
                        && let Some(failed) = failed_on_code.remove(&code)
                    {
                        reruns.recoveries += u32::from(is_like(record, failed, trial.job()));
                    }
                    reruns.mends += u32::from(failing_on_branch.remove(&branch));
                }
                Seen::Absent => {}
            }
        }
        let only_rerun = |member: &&[_]| member.iter().all(|it| rescues.has(it));
        let counted =
            |member: &&[Sighting]| trials.binary_search_by_key(&member[0].job, |it| it.job()).is_ok();
        reruns.reruns_passed = group.members().filter(only_rerun).filter(counted).count() as u32;
        reruns
    }

    pub(super) fn recovers(self) -> bool {
        self.recoveries + self.reruns_passed > 0
    }
}

/// The failures that the test runner tried again until they passed, as indexes of a job and its event.
pub(super) struct Rescues(FxHashSet<(usize, Option<usize>)>);

impl Rescues {
    pub(super) fn of(record: &Record) -> Self {
        let mut rescues = FxHashSet::default();
        for (job, Job { events, .. }) in record.jobs().iter().enumerate() {
            let mut reruns = (0..events.len()).filter(|&at| events[at].status == Status::Rerun).peekable();
            if reruns.peek().is_some() {
                let failed: FxHashSet<_> = events
                    .iter()
                    .filter(|event| event.status.is_failure())
                    .map(|event| &event.test)
                    .collect();
                rescues.extend(
                    reruns.filter(|&at| !failed.contains(&events[at].test)).map(|at| (job, Some(at))),
                );
            }
        }
        Self(rescues)
    }

    fn has(&self, sighting: &Sighting) -> bool {
        self.0.contains(&(sighting.job, sighting.event))
    }
}

/// Whether a pass had the same trigger and versions as a failure.
fn is_like(record: &Record, failed: usize, passed: usize) -> bool {
    let event = |job| record.run(job).map(|run| &run.event);
    event(failed) == event(passed) && !environment::differs(record, failed, passed)
}

/// How often it came and went along the default branch, if that is too often for regressions.
pub(super) fn comings_and_goings(record: &Record, timeline: &Timeline) -> Option<usize> {
    let mut by_row = FxHashMap::<_, Vec<_>>::default();
    for trial in timeline.trials.iter().filter(|trial| !record.name(trial.job()).has_namesakes) {
        by_row.entry(record.slots[trial.job()].row).or_default().push(trial.is_hit());
    }
    let by_commit = timeline.points.iter().map(|point| point.tally.hits > 0).collect();
    let spells = |hits: Vec<bool>| {
        let lengths: Vec<_> = hits.chunk_by(|a, b| a == b).filter(|spell| spell[0]).map(<[_]>::len).collect();
        let twice_and_briefly = lengths == [1, 1]
            && hits.last() == Some(&false)
            && timeline.tally(0..timeline.points.len()).hits == 2;
        (lengths.len() >= 3 || twice_and_briefly).then_some(lengths.len())
    };
    by_row.into_values().chain([by_commit]).filter_map(spells).max()
}
