//! Compares a runner with its siblings: the other runners of the same rows, over the same time.

use firstfault_report::RunnerHealth;
use rustc_hash::FxHashSet;

use super::trials::Trial;
use crate::{
    filled::filled,
    history::{
        record::{Record, Slot},
        stats::Tally,
        table::commonest,
    },
};

/// The p-value, corrected for the number of runners, under which one is worse than its siblings.
const ALPHA: f64 = 0.01;

/// A runner whose rate is this many times its siblings' is the fault itself.
const TIMES_OF_A_SICK_RUNNER: f64 = 50.0;

/// The most runners that are suspected together.
const MOST_RUNNERS: usize = 3;

/// The runner on which a fault is concentrated, or the few.
#[derive(Clone, Debug)]
pub(in crate::history) struct Suspicion {
    pub(in crate::history) runners: Vec<u32>,
    pub(in crate::history) own: Tally,
    pub(in crate::history) siblings: Tally,
    pub(super) p_value: f64,
}

impl Suspicion {
    /// The fewest runners without which the fault all but ends; or else the worst, if that stands out.
    pub(super) fn of(record: &Record, trials: &[Trial]) -> Option<Self> {
        let struck =
            trials.iter().filter(|trial| trial.is_hit()).filter_map(|it| record.slots[it.job()].runner);
        let worst = commonest(struck).into_iter().take_while(|&(_, hits)| hits >= 3).take(MOST_RUNNERS);
        let worst: Vec<_> = worst.map(|(runner, _)| runner).collect();
        let suspect = |count: usize| Self::test(record, trials, worst.get(..count)?);
        (1..=worst.len()).filter_map(suspect).find(Self::is_sick).or_else(|| suspect(1))
    }

    fn test(record: &Record, trials: &[Trial], suspects: &[u32]) -> Option<Self> {
        let slot = |trial: &Trial| &record.slots[trial.job()];
        let hits = || trials.iter().filter(|trial| trial.is_hit()).map(slot);
        let is_suspect = |slot: &Slot| slot.runner.is_some_and(|runner| suspects.contains(&runner));
        let own_hits = || hits().filter(|slot| is_suspect(slot));
        let (rows, branches): (FxHashSet<_>, FxHashSet<_>) =
            own_hits().map(|it| (it.row, it.code.branch)).unzip();
        let runs = own_hits().map(|slot| slot.run).min()?..=own_hits().map(|slot| slot.run).max()?;
        // One branch's mistake can land on one runner each time, while the siblings run other code.
        let is_shared = branches.len() > 1 || own_hits().any(|slot| slot.code.commit.is_some());
        if !is_shared || runs.start() == runs.end() {
            return None;
        }
        let (mut own, mut siblings, mut runners) = (Tally::default(), Tally::default(), FxHashSet::default());
        for trial in trials.iter().filter(|it| runs.contains(&slot(it).run) && rows.contains(&slot(it).row)) {
            *if is_suspect(slot(trial)) { &mut own } else { &mut siblings } += trial.tally();
            runners.insert(slot(trial).runner);
        }
        // Failures on other rows' runners count against the idea too.
        let strays =
            hits().filter(|slot| runs.contains(&slot.run) && !rows.contains(&slot.row)).count() as u32;
        let has_siblings = siblings.of > 0;
        siblings += Tally { hits: strays, of: strays };
        let p_value = own.p_above(siblings) * (runners.len() as f64).powi(suspects.len() as i32);
        (has_siblings && p_value < ALPHA).then(|| Self { runners: suspects.to_vec(), own, siblings, p_value })
    }

    pub(in crate::history) fn is_sick(&self) -> bool {
        self.own.share() >= TIMES_OF_A_SICK_RUNNER * self.siblings.share()
    }

    pub(super) fn names(&self, record: &Record) -> String {
        self.runners.iter().map(|&runner| &*record.runners[runner as usize]).collect::<Vec<_>>().join(", ")
    }

    pub(in crate::history) fn health(&self, record: &Record) -> RunnerHealth {
        filled!(RunnerHealth {
            name: self.names(record),
            own: self.own.rate(),
            siblings: self.siblings.rate(),
            drain: self.is_sick(),
        })
    }
}
