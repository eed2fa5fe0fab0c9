//! What a fault asks of a maintainer today.

use firstfault_report::{Nature, Scope, Standing, State};
use jiff::SignedDuration;
use rustc_hash::FxHashSet;

use super::{
    nature::Evidence,
    timeline::Persistence,
    trials::{Seen, Trial, tally},
};
use crate::history::record::Record;

/// A row that has not run for this long is retired, and blocks nothing.
const RETIRED: SignedDuration = SignedDuration::from_hours(16 * 24);

/// The least time without a failure after which a fault is dormant.
const LULL: SignedDuration = SignedDuration::from_hours(2 * 24);

/// An outage of the network or the runners has failed this many jobs of a row in succession.
const JOBS_OF_AN_OUTAGE: usize = 3;

/// The share of jobs that a fault of the backlog fails.
const SHARE_OF_THE_BACKLOG: f64 = 0.9;

/// Takes the trials on the rows that the fault struck.
pub(super) fn of(
    record: &Record,
    evidence: &Evidence<'_>,
    nature: Nature,
    trials: &[Trial],
) -> (Scope, Standing) {
    let hits = || trials.iter().filter(|trial| trial.is_hit()).map(|trial| record.slots[trial.job()].code);
    let branches: FxHashSet<_> = hits().map(|code| code.branch).collect();
    let is_anyones = matches!(nature, Nature::Flaky | Nature::Background) && branches.len() > 1
        || nature == Nature::Infrastructure
        || evidence.persistence == Persistence::Steady;
    if !is_anyones && !hits().any(|code| code.is_default_branch()) {
        return (Scope::Branch, Standing::Branch);
    }
    let fails_newest =
        |count| fails_newest(record, trials, count, evidence.persistence == Persistence::Steady);
    let standing = match (evidence.judgement.activity.state, nature) {
        (State::Fixed, Nature::Infrastructure) => Standing::Dormant,
        (State::Fixed, _) => Standing::Mended,
        (State::Silenced, _) => Standing::Dormant,
        _ if nature == Nature::Background || !evidence.group.fails_jobs(record) => Standing::Background,
        _ if evidence.group.signature.is_blank() && !has_lulled(record, trials) => Standing::Intermittent,
        (_, Nature::Regression) if fails_newest(1) && predates_the_history(record, evidence) => {
            Standing::Backlog
        }
        (_, Nature::Regression | Nature::Unknown) if fails_newest(1) => Standing::Blocking,
        (_, Nature::Infrastructure)
            if evidence.judgement.runner.is_none() && fails_newest(JOBS_OF_AN_OUTAGE) =>
        {
            Standing::Blocking
        }
        _ if has_lulled(record, trials) => Standing::Dormant,
        _ => Standing::Intermittent,
    };
    (Scope::DefaultBranch, standing)
}

/// Whether it failed the newest `count` jobs of some row, on the default branch unless `anywhere`.
fn fails_newest(record: &Record, trials: &[Trial], count: usize, anywhere: bool) -> bool {
    // For each row, the hits so far, until a pass is met. A late re-run of an old commit is not the newest.
    let mut rows = vec![Some(0); record.places.rows.len()];
    let mut commits = vec![None; rows.len()];
    let recent = |trial: &&Trial| age(record, trial.job()) < RETIRED;
    let start = trials.partition_point(|trial| !recent(&trial));
    let counted = || {
        let slots = trials[start..].iter().rev().map(|trial| (trial, &record.slots[trial.job()]));
        slots.filter(|(_, slot)| anywhere || slot.code.is_default_branch())
    };
    counted()
        .for_each(|(_, slot)| commits[slot.row as usize] = commits[slot.row as usize].max(slot.code.commit));
    counted().any(|(trial, slot)| {
        let row = &mut rows[slot.row as usize];
        let is_stale =
            *row == Some(0) && slot.code.commit.is_some() && slot.code.commit < commits[slot.row as usize];
        *row = if is_stale { *row } else { row.filter(|_| trial.is_hit()).map(|hits| hits + 1) };
        *row == Some(count)
    })
}

/// How long before the newest job a job started.
fn age(record: &Record, job: usize) -> SignedDuration {
    let times = record.jobs()[job].started_at.zip(record.report.coverage.to);
    times.map_or(SignedDuration::ZERO, |(started, newest)| newest.duration_since(started))
}

/// Whether it failed the oldest jobs that reached it, early in the history, and nearly all since.
fn predates_the_history(record: &Record, &Evidence { timeline, .. }: &Evidence<'_>) -> bool {
    let Some(first) = timeline.trials.first().filter(|trial| trial.is_hit()) else { return false };
    let (span, own) = (age(record, 0), age(record, first.job()));
    span - own <= (span / 4).max(LULL.min(span / 2))
        && tally(&timeline.trials).share() >= SHARE_OF_THE_BACKLOG
}

/// Whether it has stayed away for four times its usual gap, and for five runs.
fn has_lulled(record: &Record, trials: &[Trial]) -> bool {
    let (Some(first), Some(last)) =
        (trials.iter().position(Trial::is_hit), trials.iter().rposition(Trial::is_hit))
    else {
        return false;
    };
    let runs = |trials: &[Trial], seen| {
        let runs =
            trials.iter().filter(|trial| trial.seen == seen).map(|it| record.slots[it.job()].run as usize);
        runs.collect::<fixedbitset::FixedBitSet>().count_ones(..)
    };
    age(record, trials[last].job()) >= LULL && {
        let gap = runs(&trials[first..], Seen::Clean).saturating_sub(runs(&trials[last..], Seen::Clean))
            / runs(trials, Seen::Hit).saturating_sub(1).max(1);
        runs(&trials[last..], Seen::Clean) >= (4 * gap).max(5)
    }
}
