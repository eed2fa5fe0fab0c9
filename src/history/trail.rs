//! The tests that each log reached, as numbers. Thousands of logs name the same thousands of tests.

use std::sync::{PoisonError, RwLock};

use firstfault_engine::log::{Facts, Order, Turnout};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

/// A test with its parameters. Numbers are given out in no fixed order, so never sort by them.
pub(super) type TestId = u32;

/// The names of tests. A folder of logs can have a million, so they share one allocation.
#[derive(Debug, Default)]
pub(super) struct Tests {
    /// By a 64-bit hash of the name, so that growing the table reads no name again.
    ids: FxHashMap<u64, TestId>,
    names: String,
    ends: Vec<usize>,
}

impl Tests {
    pub(super) fn id(&self, name: &str) -> Option<TestId> {
        self.ids.get(&xxh3_64(name.as_bytes())).copied()
    }

    pub(super) fn name(&self, test: TestId) -> &str {
        let start = (test as usize).checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.names[start..self.ends[test as usize]]
    }

    /// In the order of their numbers.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len() as TestId).map(|test| self.name(test))
    }

    fn add(&mut self, name: &str) -> TestId {
        *self.ids.entry(xxh3_64(name.as_bytes())).or_insert_with(|| {
            self.names.push_str(name);
            self.ends.push(self.names.len());
            self.ends.len() as TestId - 1
        })
    }
}

/// Numbers the tests of logs that are loaded in parallel.
#[derive(Debug, Default)]
pub(super) struct Numbering(RwLock<Tests>);

impl Numbering {
    pub(super) fn trail(&self, facts: &Facts) -> Trail {
        let mut trail = Trail::default();
        for session in &facts.sessions {
            let steps = self.number(&session.order);
            for step in &steps {
                match step.turnout {
                    Turnout::Passed | Turnout::Xpassed => trail.passed.insert(step.test),
                    Turnout::Failed => trail.failed.insert(step.test),
                    Turnout::Skipped | Turnout::Xfailed => trail.muted.insert(step.test),
                }
            }
            trail.sessions.push(steps);
        }
        let ran = !facts.sessions.is_empty();
        trail.finished = ran && facts.sessions.iter().all(|session| session.finished);
        trail.names_passes = ran
            && facts.sessions.iter().zip(&trail.sessions).all(|(session, steps)| {
                session.counts.passed == 0 || steps.iter().any(|step| step.turnout == Turnout::Passed)
            });
        trail
    }

    fn number(&self, order: &Order) -> Vec<Step> {
        // Only the first few logs bring new names, so nearly all get by with the shared lock.
        let tests = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let known = steps(order, |name| tests.id(name));
        drop(tests);
        known.unwrap_or_else(|| {
            let mut tests = self.0.write().unwrap_or_else(PoisonError::into_inner);
            steps(order, |name| Some(tests.add(name))).unwrap_or_default()
        })
    }

    pub(super) fn finish(self) -> Tests {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

fn steps(order: &Order, mut id: impl FnMut(&str) -> Option<TestId>) -> Option<Vec<Step>> {
    let mut workers = Vec::new();
    let mut steps = Vec::new();
    for reached in order.iter() {
        let worker = workers.iter().position(|&known| known == reached.worker).unwrap_or_else(|| {
            workers.push(reached.worker);
            workers.len() - 1
        });
        steps.push(Step { test: id(reached.test)?, worker: worker as u16, turnout: reached.turnout });
    }
    steps.shrink_to_fit();
    Some(steps)
}

/// One result in a session.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) test: TestId,
    pub(super) worker: u16,
    pub(super) turnout: Turnout,
}

/// What one log shows of the tests that it reached.
#[derive(Debug, Default)]
pub(super) struct Trail {
    /// Each session's results, in execution order.
    pub(super) sessions: Vec<Vec<Step>>,
    pub(super) passed: TestSet,
    pub(super) failed: TestSet,
    /// Skipped or xfailed.
    pub(super) muted: TestSet,
    /// Whether tests ran, and every session reached its summary.
    pub(super) finished: bool,
    /// Whether tests ran, and those that passed are named. Dot output names only failures.
    pub(super) names_passes: bool,
}

/// A set of tests, a bit each.
#[derive(Clone, Debug, Default)]
pub(super) struct TestSet(Vec<u64>);

impl TestSet {
    pub(super) fn insert(&mut self, test: TestId) {
        let word = test as usize / 64;
        if word >= self.0.len() {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (test % 64);
    }

    pub(super) fn extend(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }

    pub(super) fn has(&self, test: TestId) -> bool {
        self.0.get(test as usize / 64).is_some_and(|word| word >> (test % 64) & 1 == 1)
    }

    pub(super) fn has_any(&self, tests: &[TestId]) -> bool {
        tests.iter().any(|&test| self.has(test))
    }
}

impl FromIterator<TestId> for TestSet {
    fn from_iter<I: IntoIterator<Item = TestId>>(tests: I) -> Self {
        let mut set = Self::default();
        tests.into_iter().for_each(|test| set.insert(test));
        set
    }
}
