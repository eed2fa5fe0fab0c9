//! Which green jobs may hide a quarantined fault. Counted as clean, they would prove a fix that nobody made.

use fixedbitset::FixedBitSet;

use crate::history::{group::Group, record::Record};

/// No log says when a quarantine began, so it is taken to follow the last job that the fault failed.
pub(super) struct Blindness {
    /// For each row, its first job that may have been excused.
    from: Vec<usize>,
    /// The runs that it failed, whose later attempts had no quarantine either.
    failed_runs: FixedBitSet,
}

impl Blindness {
    /// `None` unless the group is quarantined.
    pub(super) fn of(record: &Record, group: &Group) -> Option<Self> {
        group.is_quarantined(record).then(|| {
            let failed = || group.sightings.iter().filter(|it| it.fails(record)).map(|it| it.job);
            let mut from = vec![failed().next_back().unwrap_or(0); record.places.rows.len()];
            failed().for_each(|job| from[record.slots[job].row as usize] = job);
            Self { from, failed_runs: failed().map(|job| record.slots[job].run as usize).collect() }
        })
    }

    /// Whether a green job says nothing of the fault unless its log is read.
    pub(super) fn covers(&self, record: &Record, job: usize) -> bool {
        let slot = &record.slots[job];
        job >= self.from[slot.row as usize] && !self.failed_runs.contains(slot.run as usize)
    }
}
