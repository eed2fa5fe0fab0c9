//! A sick machine fails whichever test happens to be running, so its error and its runner name the fault.

use rustc_hash::FxHashSet;

use super::{
    Shape,
    members::{Group, merge_by},
};
use crate::history::record::Record;

/// With fewer runs, one error on one runner is an accident.
const FEWEST_RUNS: usize = 3;

/// Merges the groups that have one error, and occur on one runner alone although its rows have others.
pub(super) fn join(record: &Record, groups: Vec<Group>) -> Vec<Group> {
    let key = |group: &Group| {
        let signature = &group.signature;
        let has_telling_error =
            signature.shape == Shape::Failure && !signature.is_assertion() && !signature.is_blank();
        Some((
            group.sole_runner(record).filter(|_| has_telling_error)?,
            signature.kind,
            signature.error.clone(),
        ))
    };
    merge_by(groups, key, |&(runner, ..), groups| {
        let slots = || groups.iter().flat_map(Group::jobs).map(|job| &record.slots[job]);
        let (runs, rows): (FxHashSet<_>, FxHashSet<_>) = slots().map(|slot| (slot.run, slot.row)).unzip();
        runs.len() >= FEWEST_RUNS
            && record.slots.iter().any(|slot| slot.runner != Some(runner) && rows.contains(&slot.row))
    })
}

impl Group {
    /// The runner of all its jobs, if they had the same.
    pub(in crate::history) fn sole_runner(&self, record: &Record) -> Option<u32> {
        let runner = record.slots[self.sightings.first()?.job].runner?;
        self.jobs().all(|job| record.slots[job].runner == Some(runner)).then_some(runner)
    }
}
