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

    pub(super) fn keep<'t>(&self, record: &Record, trials: &'t [Trial]) -> Cow<'t, [Trial]> {
        let Self::Part { commits, jobs } = self else { return trials.into() };
        let within = |trial: &Trial| match record.slots[trial.job()].code.commit {
            Some(commit) => commits.contains(&commit),
            None => jobs.contains(&trial.job()),
        };
        those(trials, within).into()
    }
}
