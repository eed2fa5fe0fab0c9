//! The stretch of a history over which a fault was active.

use std::{borrow::Cow, ops::Range};

use super::{
    timeline::Timeline,
    trials::{Trial, those},
};
use crate::history::record::Record;

#[derive(Debug, Default)]
pub(super) enum Period {
    #[default]
    Whole,
    /// Some jobs, whatever code they tested.
    Spell(Range<usize>),
    /// Some commits of the default branch, and some jobs of the others.
    Part { commits: Range<u32>, jobs: Range<usize> },
}

impl Period {
    /// Other branches count by the clock, but not for a regression, which a branch has or lacks according to
    /// where it was cut.
    pub(super) fn of(timeline: &Timeline) -> Self {
        if !timeline.solid && timeline.window == (0..timeline.points.len()) {
            return Self::Whole;
        }
        let edge =
            |point: usize| Some((timeline.points.get(point)?.commit, timeline.trials_at(point)[0].job()));
        let start = edge(timeline.window.start).filter(|_| timeline.window.start > 0).unwrap_or((0, 0));
        let end = edge(timeline.window.end).unwrap_or((u32::MAX, usize::MAX));
        Self::Part { commits: start.0..end.0, jobs: if timeline.solid { 0..0 } else { start.1..end.1 } }
    }

    /// From a fault's first hit to its last, for one that spares no branch.
    pub(super) fn spell(trials: &[Trial]) -> Self {
        let hits = || trials.iter().filter(|trial| trial.is_hit()).map(Trial::job);
        hits()
            .next()
            .zip(hits().next_back())
            .map_or(Self::Whole, |(first, last)| Self::Spell(first..last + 1))
    }

    pub(super) fn keep<'t>(&self, record: &Record, trials: &'t [Trial]) -> Cow<'t, [Trial]> {
        let (commits, jobs) = match self {
            Self::Whole => return trials.into(),
            Self::Spell(jobs) => {
                let at = |job| trials.partition_point(|trial| trial.job() < job);
                return trials[at(jobs.start)..at(jobs.end)].into();
            }
            Self::Part { commits, jobs } => (commits, jobs),
        };
        let within = |trial: &Trial| match record.slots[trial.job()].code.commit {
            Some(commit) => commits.contains(&commit),
            None => jobs.contains(&trial.job()),
        };
        those(trials, within).into()
    }
}
