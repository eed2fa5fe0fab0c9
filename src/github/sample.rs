//! Chooses the green logs to fetch: the newest of each row, and the last before it broke.

use std::{cmp::Reverse, collections::BTreeMap};

use firstfault_engine::row::RowPatterns;
use firstfault_report::Outcome;
use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::store::{Attempt, Execution};

/// Orders jobs as their runs are listed, so that seeing older runs never changes which are the newest.
type Age = Reverse<(Timestamp, u64, u32, u64)>;

/// What has been seen of the rows so far.
pub(super) struct Sample<'a> {
    patterns: &'a RowPatterns,
    size: usize,
    default_branch: &'a str,
    workflows: BTreeMap<u64, BTreeMap<String, Name>>,
}

/// The jobs of one workflow that share a name. A row can have several names.
#[derive(Default)]
struct Name {
    runs: FxHashSet<u64>,
    /// Its newest job that did not pass.
    failure: Option<u64>,
    /// Its newest green jobs, newest first.
    greens: Vec<(Age, Execution)>,
    /// The default branch's runs in which it has failed since the oldest green job so far.
    spell: FxHashSet<u64>,
    /// Whether it has passed on the default branch.
    has_passed: bool,
    /// The green job before each spell that lasted or goes on. Its versions show what changed.
    last_good: Vec<Execution>,
}

impl Name {
    fn follow_spell(&mut self, run: u64, job: &Execution) {
        match job.outcome {
            Outcome::Failed => drop(self.spell.insert(run)),
            Outcome::Passed => {
                if self.spell.len() > usize::from(self.has_passed) {
                    self.last_good.push(job.clone());
                }
                self.spell.clear();
                self.has_passed = true;
            }
            Outcome::Cancelled | Outcome::Unknown => {}
        }
    }
}

impl<'a> Sample<'a> {
    pub(super) fn new(patterns: &'a RowPatterns, size: usize, default_branch: &'a str) -> Self {
        Self { patterns, size, default_branch, workflows: BTreeMap::new() }
    }

    /// Takes in attempts, which must come newest first.
    pub(super) fn observe(&mut self, attempt: &Attempt) {
        let names = self.workflows.entry(attempt.workflow_id).or_default();
        for job in attempt.jobs.iter().filter(|job| job.seconds.is_some()) {
            let name = names.entry(job.name.clone()).or_default();
            name.runs.insert(attempt.run);
            if attempt.is_on(self.default_branch) {
                name.follow_spell(attempt.run, job);
            }
            let age = Reverse((attempt.created_at, attempt.run, attempt.attempt, job.id));
            let rank = name.greens.partition_point(|(other, _)| *other < age);
            match job.outcome {
                Outcome::Passed if rank < self.size => {
                    name.greens.insert(rank, (age, job.clone()));
                    name.greens.truncate(self.size);
                }
                Outcome::Failed | Outcome::Unknown => name.failure = name.failure.or(Some(job.id)),
                Outcome::Passed | Outcome::Cancelled => {}
            }
        }
    }

    /// For the newest failure under each name, by id, the newest green job of its row.
    pub(super) fn baselines(&self) -> BTreeMap<u64, Execution> {
        let mut baselines = BTreeMap::new();
        for row in self.rows() {
            let newest = row.iter().filter_map(|name| name.greens.first()).min_by_key(|(age, _)| age);
            if let Some((_, green)) = newest {
                baselines.extend(row.iter().filter_map(|name| Some((name.failure?, green.clone()))));
            }
        }
        baselines
    }

    /// The whole sample: every row's newest, then every row's second newest, and so on; then the last good jobs.
    pub(super) fn greens(&self) -> Vec<Execution> {
        let mut ranked = Vec::new();
        for row in self.rows() {
            let mut greens: Vec<_> = row.iter().flat_map(|name| &name.greens).collect();
            greens.sort_unstable_by_key(|(age, _)| age);
            ranked.extend(greens.into_iter().take(self.size).enumerate());
        }
        ranked.sort_unstable_by_key(|&(rank, (age, _))| (rank, age));
        let names = self.workflows.values().flat_map(BTreeMap::values).filter(|_| self.size > 0);
        let last_good = names.flat_map(|name| &name.last_good);
        ranked.into_iter().map(|(_, (_, job))| job).chain(last_good).cloned().collect()
    }

    fn rows(&self) -> Vec<Vec<&Name>> {
        let mut rows: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (workflow, names) in &self.workflows {
            let (spellings, names): (Vec<_>, Vec<_>) = names.iter().map(|(k, v)| (k.as_str(), v)).unzip();
            let places = self.patterns.place(&spellings, |a, b| !names[a].runs.is_disjoint(&names[b].runs));
            for (place, name) in places.into_iter().zip(names) {
                rows.entry((workflow, place.id)).or_default().push(name);
            }
        }
        rows.into_values().collect()
    }
}
