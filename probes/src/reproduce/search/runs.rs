//! The runs that a search has made, and the smallest set that has struck.

use super::terms::{Bench, Seen};

/// What the proof of one test takes if the fault always strikes: five strikes and four controls.
const RUNS_FOR_ONE: usize = 9;

pub(in crate::reproduce) struct Search<'b, B> {
    pub(super) bench: &'b mut B,
    pub(super) all: Vec<usize>,
    /// The smallest set that has struck.
    pub(super) guilty: Vec<usize>,
    pub(super) record: Vec<(Vec<usize>, Seen)>,
    /// Whether checkpoints have shown that the fault does not always strike.
    pub(super) has_wavered: bool,
    /// While measurements are being tried, the runs that they would settle it in.
    pub(super) runs_foreseen: Option<usize>,
}

impl<'b, B: Bench> Search<'b, B> {
    /// Starts from `count` tests that have struck once, after so many misses.
    pub(in crate::reproduce) fn new(bench: &'b mut B, count: usize, misses: usize) -> Self {
        let all: Vec<_> = (0..count).collect();
        let mut record = vec![(all.clone(), Seen::Passed); misses];
        record.push((all.clone(), Seen::Struck));
        Self { bench, guilty: all.clone(), all, record, has_wavered: false, runs_foreseen: None }
    }

    pub(in crate::reproduce) fn guilty(&self) -> &[usize] {
        &self.guilty
    }

    /// How often exactly these tests struck, and how often they ran.
    pub(in crate::reproduce) fn tally(&self, tests: &[usize]) -> (usize, usize) {
        (self.seen_with(tests).filter(|&seen| seen == Seen::Struck).count(), self.seen_with(tests).count())
    }

    /// The same for the runs that had all the guilty tests, with or without others.
    pub(in crate::reproduce) fn tally_with_guilty(&self) -> (usize, usize) {
        let able = || self.record.iter().filter(|(ran, _)| self.guilty.iter().all(|&test| has(ran, test)));
        (able().filter(|(_, seen)| *seen == Seen::Struck).count(), able().count())
    }

    /// Runs a subset of the guilty tests, which takes their place if it strikes.
    pub(super) fn strikes(&mut self, tests: &[usize]) -> Result<bool, B::Halt> {
        let mut tests = tests.to_vec();
        tests.sort_unstable();
        let seen = self.bench.run(&tests, self.runs_left())?;
        if seen == Seen::Struck {
            self.guilty.clone_from(&tests);
        }
        self.record.push((tests, seen));
        Ok(seen == Seen::Struck)
    }

    pub(super) fn seen_with<'s>(&'s self, tests: &'s [usize]) -> impl Iterator<Item = Seen> + 's {
        self.record.iter().filter(move |(ran, _)| ran == tests).map(|&(_, seen)| seen)
    }

    pub(super) fn misses(&self) -> impl Iterator<Item = &(Vec<usize>, Seen)> {
        self.record.iter().filter(|(_, seen)| *seen != Seen::Struck)
    }

    /// How often a run that has all that the fault needs misses all the same. Zero until one has.
    pub(super) fn miss_rate(&self) -> f64 {
        let (strikes, tries) = self.tally_with_guilty();
        // The runs that were kept are those that struck, so the count flatters.
        let rate = ((tries - strikes + 1) as f64 / (tries + 2) as f64).max(0.5);
        if strikes < tries || self.has_wavered { rate } else { 0.0 }
    }

    /// If one test is to blame, and the fault always strikes.
    pub(super) fn runs_left(&self) -> usize {
        if let Some(runs) = self.runs_foreseen {
            return runs.saturating_sub(self.record.len()).max(1);
        }
        let (count, ways) = (self.guilty.len().max(1), self.bench.checkpoints().max(2));
        let to_narrow = (count as f64).log(ways as f64).ceil() as usize;
        let done = self.tally(&self.guilty).1 + self.tally(&[]).1;
        to_narrow + RUNS_FOR_ONE.saturating_sub(done).max(1)
    }
}

pub(super) fn has(sorted: &[usize], test: usize) -> bool {
    sorted.binary_search(&test).is_ok()
}

pub(super) fn without(tests: &[usize], left_out: &[usize]) -> Vec<usize> {
    tests.iter().copied().filter(|test| !left_out.contains(test)).collect()
}
