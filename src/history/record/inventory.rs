//! What one log shows of the tests that it reached and the versions that it had, as numbers.

use std::sync::{PoisonError, RwLock};

use firstfault_engine::log::{Facts, Order, Turnout};
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::{dictionary::Dictionary, test_order::TestOrder};

/// What the GPU's driver and the runner's image are called among the packages.
pub const MACHINE: [&str; 2] = ["driver", "runner image"];

/// A set of tests, a bit each.
pub type TestSet = FixedBitSet;

/// A test that is in none of the three sets was not reached, or not named.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Inventory {
    /// Empty in a record that is read [without orders](super::Orders).
    #[serde(skip)]
    pub sessions: Vec<TestOrder>,
    #[serde(with = "words")]
    pub passed: TestSet,
    #[serde(with = "words")]
    pub failed: TestSet,
    /// Skipped or xfailed.
    #[serde(with = "words")]
    pub muted: TestSet,
    /// Whether tests ran, and every session reached its summary.
    pub finished: bool,
    /// Whether tests ran, and those that passed are named. Dot output names only failures.
    pub names_passes: bool,
    /// Each package and its version, by their numbers in [`Record::packages`](super::Record::packages). Sorted.
    pub versions: Vec<(u32, u32)>,
}

impl Inventory {
    /// Fills in the sets from the sessions.
    fn index(&mut self) {
        for step in self.sessions.iter().flat_map(TestOrder::steps) {
            let set = match step.turnout {
                Turnout::Passed | Turnout::Xpassed => &mut self.passed,
                Turnout::Failed => &mut self.failed,
                Turnout::Skipped | Turnout::Xfailed => &mut self.muted,
            };
            if set.len() <= step.test as usize {
                set.grow((step.test as usize + 1).next_multiple_of(1024));
            }
            set.insert(step.test as usize);
        }
    }

    pub fn version(&self, package: u32) -> Option<u32> {
        let at = self.versions.binary_search_by_key(&package, |&(package, _)| package).ok()?;
        Some(self.versions[at].1)
    }
}

/// Keeps a set as the words of its bits.
mod words {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::TestSet;

    pub fn serialize<S: Serializer>(set: &TestSet, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(set.as_slice())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<TestSet, D::Error> {
        let words = Vec::<usize>::deserialize(deserializer)?;
        Ok(TestSet::with_capacity_and_blocks(words.len() * usize::BITS as usize, words))
    }
}

/// Numbers the tests and packages of logs that are loaded in parallel.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Numbering {
    tests: RwLock<Dictionary>,
    packages: RwLock<Dictionary>,
}

impl Numbering {
    /// Takes the tests' order and the versions out of a log's facts.
    pub fn take_inventory(&self, facts: &mut Facts) -> Inventory {
        let orders = facts.sessions.iter_mut().map(|session| std::mem::take(&mut session.order));
        let sessions: Vec<_> = orders.map(|order| self.test_order(&order)).collect();
        let ran = !sessions.is_empty();
        let names_passes = facts.sessions.iter().zip(&sessions).all(|(session, order)| {
            session.counts.passed == 0 || order.steps().any(|step| step.turnout == Turnout::Passed)
        });
        let mut inventory = Inventory {
            sessions,
            finished: ran && facts.sessions.iter().all(|session| session.finished),
            names_passes: ran && names_passes,
            versions: self.take_versions(facts),
            ..Inventory::default()
        };
        inventory.index();
        inventory
    }

    fn test_order(&self, order: &Order) -> TestOrder {
        // Only the first few logs bring new names, so nearly all get by with the shared lock.
        let tests = self.tests.read().unwrap_or_else(PoisonError::into_inner);
        let known = TestOrder::of(order, |name| tests.id(name));
        drop(tests);
        known.unwrap_or_else(|| {
            let mut tests = self.tests.write().unwrap_or_else(PoisonError::into_inner);
            TestOrder::of(order, |name| Some(tests.add(name))).unwrap_or_default()
        })
    }

    fn take_versions(&self, facts: &mut Facts) -> Vec<(u32, u32)> {
        let mut named = std::mem::take(&mut facts.versions);
        for (part, version) in MACHINE.into_iter().zip([&facts.platform.driver, &facts.platform.image]) {
            named.extend(version.clone().map(|version| (part.to_owned(), version)));
        }
        let mut packages = self.packages.write().unwrap_or_else(PoisonError::into_inner);
        let mut versions: Vec<_> =
            named.iter().map(|(name, version)| (packages.add(name), packages.add(version))).collect();
        versions.sort_unstable();
        versions
    }

    /// The tests, and the packages with their versions.
    pub fn finish(self) -> (Dictionary, Dictionary) {
        let inner = |lock: RwLock<_>| lock.into_inner().unwrap_or_else(PoisonError::into_inner);
        (inner(self.tests), inner(self.packages))
    }
}
