//! A regression hidden in a flake's family, because it fails the same test in the same words.

use std::collections::BTreeMap;

use super::{
    timeline::Timeline,
    trials::{Trial, tally},
};
use crate::history::{record::Record, stats::Tally};

/// The fewest failures that make a streak.
const SHORTEST: u32 = 5;

/// The p-value, corrected for the number of commits, under which a streak is not the flake's doing.
const ALPHA: f64 = 0.001;

/// Commits in a row on which every job failed, as the fault's rate on the others would not allow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Streak {
    /// The one row that it is on, if it is not on all.
    pub(super) row: Option<u32>,
    /// Its first commit, as an index into [`Record::commits`].
    pub(super) from: u32,
    pub(super) jobs: u32,
    /// The jobs of the same rows on the other commits.
    pub(super) otherwise: Tally,
    /// Whether it reaches the newest commit.
    pub(super) lasts: bool,
}

impl Streak {
    /// The gravest streak in a timeline's window: one that lasts, or else the longest.
    pub(super) fn find(record: &Record, timeline: &Timeline) -> Option<Self> {
        let mut by_row = BTreeMap::<_, Vec<_>>::new();
        for &trial in timeline.window.clone().flat_map(|point| timeline.trials_at(point)) {
            by_row.entry(None).or_default().push(trial);
            by_row.entry(Some(record.slots[trial.job()].row)).or_default().push(trial);
        }
        let is_open = timeline.window.end == timeline.points.len();
        let streaks = by_row.into_iter().flat_map(|(row, trials)| Self::among(record, row, &trials));
        let streaks = streaks.map(|streak| Self { lasts: streak.lasts && is_open, ..streak });
        streaks.max_by_key(|streak| (streak.lasts, streak.jobs, streak.row.is_some()))
    }

    fn among(record: &Record, row: Option<u32>, trials: &[Trial]) -> Vec<Self> {
        let commit = |trial: &Trial| record.slots[trial.job()].code.commit.unwrap_or_default();
        let by_commit = trials.chunk_by(|a, b| commit(a) == commit(b));
        let points: Vec<_> = by_commit.map(|trials| (commit(&trials[0]), tally(trials))).collect();
        let all_failed = |(_, tally): &(u32, Tally)| tally.hits == tally.of;
        let all = tally(trials);
        let streak = |stretch: &[(u32, Tally)]| {
            let own: Tally = stretch.iter().map(|&(_, tally)| tally).sum();
            let is_streak = all_failed(&stretch[0])
                && own.hits >= SHORTEST
                && own.p_above(all - own) * (points.len() as f64) < ALPHA;
            let lasts = stretch.last() == points.last();
            is_streak.then_some(Self { row, from: stretch[0].0, jobs: own.hits, otherwise: all - own, lasts })
        };
        points.chunk_by(|a, b| all_failed(a) == all_failed(b)).filter_map(streak).collect()
    }
}
