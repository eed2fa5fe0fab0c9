//! The evidence on whether a fault is flaky. Calling a regression flaky is the worst mistake, so only
//! a pass that nothing else can explain counts.

use firstfault_report::{Job, Status};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    environment,
    timeline::Timeline,
    trials::{Seen, Trial},
};
use crate::history::{
    group::{Group, Sighting},
    survey::Survey,
};

/// What followed a fault's failures on the same row.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sequels {
    /// Passes on the same code, machine and trigger.
    pub(super) recoveries: u32,
    /// Jobs in which the test runner ran it again, and it passed.
    pub(super) reruns_passed: u32,
    /// Failures in the branch's next job.
    pub(super) repeats: u32,
    /// Passes in the branch's next job.
    pub(super) mends: u32,
}

impl Sequels {
    pub(super) fn of(survey: &Survey, rescues: &Rescues, group: &Group, trials: &[Trial]) -> Self {
        let mut sequels = Self::default();
        let mut failed_on_code = FxHashMap::default();
        let mut failing_on_branch = FxHashSet::default();
        for trial in trials {
            let slot = &survey.slots[trial.job()];
            // The name, and not the row, which spans CUDA versions.
            let (code, branch) = ((slot.code, slot.name), (slot.branch, slot.row));
            match trial.seen {
                Seen::Hit => {
                    failed_on_code.insert(code, trial.job());
                    sequels.repeats += u32::from(!failing_on_branch.insert(branch));
                }
                Seen::Clean => {
                    let failed = failed_on_code.remove(&code);
                    sequels.recoveries +=
                        u32::from(failed.is_some_and(|failed| is_like(survey, failed, trial.job())));
                    sequels.mends += u32::from(failing_on_branch.remove(&branch));
                }
                Seen::Absent => {}
            }
        }
        let only_rerun = |member: &&[_]| member.iter().all(|it| rescues.has(it));
        let counted =
            |member: &&[Sighting]| trials.binary_search_by_key(&member[0].job, |it| it.job()).is_ok();
        sequels.reruns_passed = group.members().filter(only_rerun).filter(counted).count() as u32;
        sequels
    }

    pub(super) fn recovers(self) -> bool {
        self.recoveries + self.reruns_passed > 0
    }
}

/// The failures that the test runner tried again until they passed, as indexes of a job and its event.
pub(super) struct Rescues(FxHashSet<(usize, Option<usize>)>);

impl Rescues {
    pub(super) fn of(survey: &Survey) -> Self {
        let mut rescues = FxHashSet::default();
        for (job, Job { events, .. }) in survey.jobs().iter().enumerate() {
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

/// Whether a pass had the same trigger and machine as a failure. If its log is unread, the row's next stands in.
fn is_like(survey: &Survey, failed: usize, passed: usize) -> bool {
    let event = |job| survey.run(job).map(|run| &run.event);
    let changed =
        environment::next_log(survey, passed).and_then(|log| environment::change(survey, failed, log));
    event(failed) == event(passed) && changed.is_none()
}

/// How often it came and went along the default branch, if that is too often for regressions.
pub(super) fn comings_and_goings(survey: &Survey, timeline: &Timeline) -> Option<usize> {
    let mut by_row = FxHashMap::<_, Vec<_>>::default();
    for trial in &timeline.trials {
        by_row.entry(survey.slots[trial.job()].row).or_default().push(trial.is_hit());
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
