//! Whether failures of one kind show a state that lasted, and not separate faults or a shared bug.

use firstfault_report::Status;
use rustc_hash::FxHashSet;

use crate::classify::{events::Observed, fingerprint, test_name::test_function};

/// The fewest failures that make a cascade.
pub const CASCADE: usize = 3;
/// So many failures are close together if they fall within this many tests.
const CLOSE: u32 = 150;
/// A process that passes this many tests afterwards, and this many times the failures' span, has recovered.
const RECOVERY: (u32, u32) = (200, 10);
/// So many different tests do not share a bug that looks like exhausted memory.
const MANY_FUNCTIONS: usize = 10;
/// Failures set in abruptly if they are this many times as frequent as before.
const ABRUPT: u64 = 10;
/// They go on to a death if no more than this many times their mean gap lies before it.
const LAST_GAP: u32 = 6;
/// The widest mean gap of failures that have lost their texts.
const SPARSEST: u32 = 50;

/// The failures that may be a cascade, in order.
pub struct Failures<'f, 'a> {
    pub members: Vec<&'f Observed<'a>>,
    /// How many tests their process had reached at its end.
    pub end: u32,
    pub ends_in_death: bool,
    /// The device's memory, if anything measured it.
    pub total: Option<u64>,
}

impl Failures<'_, '_> {
    /// For an error that lasts by its nature, such as a sticky CUDA error.
    pub fn are_close(&self) -> bool {
        are_close(self.members.iter().map(|it| position(it)))
    }

    /// Memory comes back, so OOMs must show that it did not.
    pub fn show_lasting_shortage(&self) -> bool {
        let errors = || self.members.iter().filter_map(|it| it.error);
        // Only a few tests make a pool, and each that fails shows the address space to be still spent.
        let reserves =
            errors().filter_map(|it| it.call.as_ref()).any(|call| fingerprint::reserves_window(call.0));
        if reserves || self.members.len() < CASCADE {
            return self.members.len() >= CASCADE;
        }
        let functions = first_of_each_function(&self.members);
        if errors().any(|error| fingerprint::shows_memory_taken(error, self.total)) {
            return self.are_close();
        }
        let (first, last) = (position(self.members[0]), position(self.members[self.members.len() - 1]));
        let has_recovered = self.end.saturating_sub(last)
            > RECOVERY.0.max(last.saturating_sub(first).saturating_mul(RECOVERY.1));
        let spread = are_close(functions.iter().copied()) || self.ends_in_death && self.are_close();
        spread && !has_recovered || functions.len() >= MANY_FUNCTIONS
    }

    /// Of failures whose texts a death took, the first from which they are frequent up to that death.
    pub fn abrupt_start(&self) -> Option<usize> {
        let last = position(self.members.last()?);
        (0..self.members.len().saturating_sub(CASCADE - 1)).find(|&start| {
            let (first, count) = (position(self.members[start]), (self.members.len() - start) as u32);
            let span = self.end.saturating_sub(first).max(1);
            let gap = span.div_ceil(count);
            let is_frequent_at_once =
                position(self.members[start + 1]).saturating_sub(first) <= gap * LAST_GAP;
            let is_abrupt = start as u64 * u64::from(span) * ABRUPT <= u64::from(count) * u64::from(first);
            let mean_gap = last.saturating_sub(first).div_ceil(count - 1).max(CASCADE as u32);
            gap <= SPARSEST
                && is_frequent_at_once
                && is_abrupt
                && self.end.saturating_sub(last) <= mean_gap * LAST_GAP
                && first_of_each_function(&self.members[start..]).len() >= CASCADE
        })
    }
}

pub fn position(it: &Observed<'_>) -> u32 {
    it.result.map_or(0, |result| result.position)
}

pub fn is_failure(it: &Observed<'_>) -> bool {
    matches!(it.event.status, Status::Failed | Status::Error)
}

fn are_close(positions: impl Iterator<Item = u32>) -> bool {
    positions.collect::<Vec<_>>().windows(CASCADE).any(|run| run[CASCADE - 1].abs_diff(run[0]) <= CLOSE)
}

/// Where each test function first fails. The letters of one row have no names, and may all be one's cases.
fn first_of_each_function(members: &[&Observed<'_>]) -> Vec<u32> {
    let mut seen = FxHashSet::default();
    let firsts = members.iter().filter(|it| seen.insert(it.test().map(test_function).ok_or(it.event.line)));
    firsts.map(|it| position(it)).collect()
}
