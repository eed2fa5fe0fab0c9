//! Whether a fault has become commoner, like with like: on the rows that it strikes, and since it first did.

use firstfault_report::Rise;
use rustc_hash::FxHashSet;

use super::{
    timeline::ALPHA,
    trials::{Trial, tally},
};
use crate::{
    filled::filled,
    history::{record::Record, stats::Tally},
};

/// Fewer runs may be one bad afternoon, or one branch's mistake.
const FEWEST_RUNS: usize = 5;

/// The most likely point of a rise, if it passes an exact test that is corrected for the search.
pub(super) fn find(record: &Record, on_its_rows: &[Trial]) -> Option<Rise> {
    // The first hit opens the stretch by definition, so it is no evidence of the rate.
    let trials = &on_its_rows[on_its_rows.iter().position(Trial::is_hit)? + 1..];
    let all = tally(trials);
    let (mut before, mut cuts) = (Tally::default(), Vec::new());
    for (at, trial) in trials.iter().enumerate() {
        if trial.is_hit() && (all - before).share() > before.share() {
            cuts.push((at, before, before.likelihood() + (all - before).likelihood()));
        }
        before += trial.tally();
    }
    let (at, before, _) = cuts.into_iter().max_by(|a, b| a.2.total_cmp(&b.2))?;
    let hits = trials[at..].iter().filter(|trial| trial.is_hit());
    let runs: FxHashSet<_> = hits.map(|trial| record.slots[trial.job()].run).collect();
    let after = all - before;
    (runs.len() >= FEWEST_RUNS && after.p_above(before) * f64::from(all.hits) < ALPHA).then(|| {
        filled!(Rise {
            at: record.jobs()[trials[at].job()].started_at,
            before: before.rate(),
            after: after.rate(),
        })
    })
}
