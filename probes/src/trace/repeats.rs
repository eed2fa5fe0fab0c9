//! What tests took when they ran again.

use std::collections::BTreeMap;

use super::event::{Event, Growth, Repeat, function};

/// A test's cases that were not repeated go by those that were, if there are this many and they agree.
const ENOUGH_CASES: usize = 2;

pub(super) struct Repeats {
    by_test: BTreeMap<String, Repeat>,
    threshold: Growth,
}

impl Repeats {
    pub(super) fn new(threshold: Growth) -> Self {
        Self { by_test: BTreeMap::new(), threshold }
    }

    /// A repeat that was hindered proves nothing, unless the test grew all the same.
    pub(super) fn learn(&mut self, events: &[Event]) {
        for event in events {
            if let Event::Repeat(repeat) = event
                && (!repeat.refused || repeat.growth.reaches(self.threshold))
            {
                self.by_test.insert(repeat.name.clone(), repeat.clone());
            }
        }
    }

    /// The repeat that speaks for a test: its own, or that of another of its cases.
    pub(super) fn of(&self, test: &str) -> Option<&Repeat> {
        self.by_test.get(test).or_else(|| {
            let cases: Vec<_> =
                self.by_test.values().filter(|it| function(&it.name) == function(test)).collect();
            let grows = |case: &Repeat| case.growth.reaches(self.threshold);
            let agree =
                cases.len() >= ENOUGH_CASES && cases.iter().all(|case| grows(case) == grows(cases[0]));
            agree.then(|| cases[0])
        })
    }

    /// The tests that their own process could not repeat, because it died or had no memory left, largest first.
    pub(super) fn missing<'a>(&self, processes: &'a [Vec<Event>]) -> Vec<&'a str> {
        let mut tests = Vec::new();
        for events in processes {
            let died = !matches!(events.last(), Some(Event::Finished));
            tests.extend(events.iter().filter_map(|event| match event {
                Event::Test(test) if died && test.growth.reaches(self.threshold) => {
                    Some((&test.name, test.growth))
                }
                Event::Repeat(repeat) => Some((&repeat.name, repeat.growth)),
                _ => None,
            }));
        }
        tests.retain(|(name, _)| self.of(name).is_none());
        tests.sort_by_key(|(_, growth)| -growth.address_space.max(growth.device_memory));
        tests.into_iter().map(|(name, _)| name.as_str()).collect()
    }
}
