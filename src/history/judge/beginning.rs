//! What a fault began with: a commit, a change of versions, or nothing that the history shows.

use firstfault_report::{Category, VersionChange};
use rustc_hash::FxHashSet;

use super::{
    environment,
    reruns::Reruns,
    timeline::{Persistence, Timeline},
    trials::{Seen, Trial, tally},
};
use crate::history::{group::is_infrastructure, record::Record};

/// The share of jobs that an outage fails. The rest are the attempts to mend it.
const SHARE_OF_AN_OUTAGE: f64 = 0.8;

/// So many branches do not make the same mistake at once.
const BRANCHES_OF_AN_OUTAGE: usize = 3;

/// Where a fault began, as far as the evidence shows. Commits are indexes into [`Record::commits`].
#[derive(Debug, Default)]
pub(in crate::history) struct Beginning {
    pub(in crate::history) first_bad: Option<u32>,
    pub(in crate::history) last_good: Option<u32>,
    pub(in crate::history) environment: Vec<VersionChange>,
}

impl Beginning {
    /// `trials` are all of the fault's, and `on_its_rows` those on the rows that it struck.
    pub(super) fn of(record: &Record, timeline: &Timeline, trials: &[Trial], on_its_rows: &[Trial]) -> Self {
        let Some(point) = timeline.points.get(timeline.began) else { return Self::default() };
        let on_commit = timeline.trials_at(timeline.began);
        let Some(first) = on_commit.iter().find(|trial| trial.is_hit()) else { return Self::default() };
        let last_good = timeline.last_good().map(|point| timeline.points[point].commit);
        let had_passed = timeline.solid && point.tally.hits < point.tally.of;
        if last_good.is_none() && !had_passed {
            return Self::default();
        }
        // Other branches may have met a new version before the default branch next ran.
        let good = timeline
            .trials
            .iter()
            .take_while(|trial| trial.job() != first.job())
            .filter(|trial| !trial.is_hit());
        let start = good
            .map(Trial::job)
            .filter(|&job| timeline.solid && job < first.job())
            .max()
            .unwrap_or(first.job());
        let environment = environment::changes(record, on_its_rows, start, !timeline.solid);

        let code = |trial: &Trial| record.slots[trial.job()].code;
        let lacks_it = |trial: &&Trial| {
            let code = code(trial);
            trial.is_hit()
                && trial.job() >= start
                && !code.is_default_branch()
                && code.base.is_some_and(|base| base < point.commit)
        };
        // One of the branches that lack the commit may be the commit's own.
        let is_older =
            on_its_rows.iter().filter(lacks_it).map(|it| code(it).branch).collect::<FxHashSet<_>>().len() > 1;
        let passed_in_another_workflow = |trial: &Trial| {
            trial.seen == Seen::Clean
                && code(trial).commit == Some(point.commit)
                && record.is_same_place(trial.job(), first.job())
        };
        let is_cleared = had_passed
            || timeline.solid
                && (is_older || !environment.is_empty() && trials.iter().any(passed_in_another_workflow));
        match is_cleared {
            true => Self { environment, ..Self::default() },
            false => Self { first_bad: Some(point.commit), last_good, environment },
        }
    }
}

/// A fault's persistence; and if it is steady, the versions that it came with. Takes the trials on its rows.
pub(super) fn persistence(
    record: &Record,
    trials: &[Trial],
    category: Option<Category>,
    reruns: Reruns,
) -> (Persistence, Vec<VersionChange>) {
    if reruns.recovers() {
        return (Persistence::Recovers, Vec::new());
    }
    let (first, last) = (trials.iter().position(Trial::is_hit), trials.iter().rposition(Trial::is_hit));
    let spell = first.zip(last).map_or(&[][..], |(first, last)| &trials[first..=last]);
    let all = tally(spell);
    if all.hits < 2 || all.share() < SHARE_OF_AN_OUTAGE || category.is_none_or(is_infrastructure) {
        return (Persistence::Unknown, Vec::new());
    }
    let slots = || spell.iter().filter(|trial| trial.is_hit()).map(|trial| &record.slots[trial.job()]);
    let (runs, branches): (FxHashSet<_>, FxHashSet<_>) =
        slots().map(|slot| (slot.run, slot.code.branch)).unzip();
    let changes = environment::changes(record, trials, 0, false);
    let is_widespread = branches.len() >= BRANCHES_OF_AN_OUTAGE;
    let is_steady = match slots().any(|slot| slot.code.commit.is_some()) {
        true => is_widespread || !changes.is_empty() && (runs.len() > 1 || all.hits > 2),
        false => is_widespread && !changes.is_empty(),
    };
    if is_steady { (Persistence::Steady, changes) } else { (Persistence::Unknown, Vec::new()) }
}
