//! Whether a fault is still happening.

use firstfault_report::{State, plural, short_sha};
use rustc_hash::FxHashMap;

use super::{
    timeline::{ALPHA, Timeline},
    trials::{Seen, Trial},
};
use crate::history::{record::Record, stats::Tally};

/// Clean jobs that are less likely than this by chance look like a fix.
const APPARENT_FIX: f64 = 0.2;

/// A fault's state, with the counts behind it.
#[derive(Debug, Default)]
pub(in crate::history) struct Activity {
    pub(in crate::history) state: State,
    pub(in crate::history) reason: Option<String>,
    pub(in crate::history) fixed_at: Option<String>,
}

impl Activity {
    pub(super) fn of(record: &Record, trials: &[Trial], timeline: &Timeline) -> Self {
        let Some(last_hit) = timeline.last_hit() else { return Self::default() };
        let sha = |point: usize| &record.commits[timeline.points[point].commit as usize];
        let activity = |state, reason| Self { state, reason: Some(reason), fixed_at: None };
        if let Some(rows) = silenced_rows(record, trials, timeline) {
            let rows = plural(rows, "row");
            let reason = format!(
                "Its tests are skipped, xfailed or gone in the newest log of {rows}. That is no fix."
            );
            return activity(State::Silenced, reason);
        }
        // A merge that failed shows that its base had no fix yet.
        let bases =
            trials.iter().filter(|trial| trial.is_hit()).map(|trial| record.slots[trial.job()].code.base);
        let newest_base = bases.max().flatten();
        let unfixed = timeline.points.partition_point(|point| Some(point.commit) <= newest_base);
        // A regression that the default branch is rid of has ended, even if a branch brings it back.
        let first_good = if timeline.solid { last_hit + 1 } else { unfixed.max(last_hit + 1) };
        let active = timeline.tally(timeline.window.start..first_good);
        let since = timeline.tally(first_good..timeline.points.len());
        if since.of == 0 {
            return Self::default();
        }
        let counts = format!(
            "It is in none of the {} from {} on, and was in {} of {} before",
            plural(since.of, "job"),
            short_sha(sha(first_good)),
            active.hits,
            active.of
        );
        if timeline.window.end < timeline.points.len() && (timeline.solid || active.p_above(since) < ALPHA) {
            return match first_good >= unfixed {
                true => Self {
                    fixed_at: Some(sha(first_good).clone()),
                    ..activity(State::Fixed, format!("{counts}: that proves a fix."))
                },
                false => activity(
                    State::Fixed,
                    format!("{counts}. A branch with that commit has it, so the fix is not known."),
                ),
            };
        }
        let state = if active.p_above(since) < APPARENT_FIX { State::Quiet } else { State::Active };
        let more = plural(clean_jobs_to_prove(active).saturating_sub(since.of).max(1), "more clean job");
        activity(state, format!("{counts}: {more} would prove a fix."))
    }
}

/// How many clean jobs in a row would show that a fault with this record has ended.
pub(in crate::history) fn clean_jobs_to_prove(record: Tally) -> u32 {
    let (mut too_few, mut enough) = (0, record.of.saturating_mul(128).max(128));
    while enough - too_few > 1 {
        let middle = too_few + (enough - too_few) / 2;
        *if record.p_above(Tally::clean(middle)) < ALPHA { &mut enough } else { &mut too_few } = middle;
    }
    enough
}

/// The number of its rows with a log since the last hit, if the newest log of each lacks its tests.
fn silenced_rows(record: &Record, trials: &[Trial], timeline: &Timeline) -> Option<usize> {
    trials.iter().rfind(|trial| trial.seen == Seen::Absent)?;
    let last_hit = Some(timeline.points[timeline.last_hit()?].commit);
    let hits = timeline.trials.iter().filter(|trial| trial.is_hit());
    let mut newest: FxHashMap<_, _> = hits.map(|hit| (record.slots[hit.job()].row, None)).collect();
    for trial in trials.iter().filter(|trial| record.slots[trial.job()].inventory.is_some()) {
        if let Some(newest) =
            newest.get_mut(&trial.row).filter(|_| record.slots[trial.job()].code.commit > last_hit)
        {
            *newest = Some(trial.seen);
        }
    }
    let seen: Vec<_> = newest.into_values().flatten().collect();
    (!seen.is_empty() && seen.iter().all(|&seen| seen == Seen::Absent)).then_some(seen.len())
}
