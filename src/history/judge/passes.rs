//! For each test that fails somewhere, the jobs in which it passed.
//!
//! A family asks each of thousands of logs about the same few tests, and each log's sets lie elsewhere in
//! memory. These columns answer nearly all of that from one place.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::history::record::Record;

/// Each takes a bit for every job, so only the tests that fail most often get one.
const MOST_COLUMNS: usize = 2048;

pub(super) struct Passes(FxHashMap<usize, FixedBitSet>);

impl Passes {
    pub(super) fn of(record: &Record) -> Self {
        let inventories = || {
            record.slots.iter().enumerate().filter_map(|(job, slot)| Some((job, slot.inventory.as_ref()?)))
        };
        let mut failures = FxHashMap::<usize, u32>::default();
        inventories()
            .flat_map(|(_, inventory)| inventory.failed.ones())
            .for_each(|test| *failures.entry(test).or_default() += 1);
        let mut tests: Vec<_> = failures.into_iter().collect();
        tests.sort_unstable_by_key(|&(_, count)| std::cmp::Reverse(count));
        let column = |(test, _)| (test, FixedBitSet::with_capacity(record.slots.len()));
        let mut columns: Vec<_> = tests.into_iter().take(MOST_COLUMNS).map(column).collect();
        for (job, inventory) in inventories() {
            for (test, jobs) in &mut columns {
                jobs.set(job, inventory.passed.contains(*test) && !inventory.failed.contains(*test));
            }
        }
        Self(columns.into_iter().collect())
    }

    /// Jobs in which all these tests passed and none failed. There may be others.
    pub(super) fn of_all(&self, tests: &[usize]) -> FixedBitSet {
        let columns: Option<Vec<_>> = tests.iter().map(|test| self.0.get(test)).collect();
        let Some([first, others @ ..]) = columns.as_deref() else { return FixedBitSet::new() };
        let mut jobs = (*first).clone();
        others.iter().for_each(|column| jobs.intersect_with(column));
        jobs
    }
}
