//! Matches what tests took with what later tests gave back.

use serde::Serialize;

use super::{
    event::{Event, Growth, Origin, Repeat},
    repeats::Repeats,
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Resource {
    AddressSpace,
    DeviceMemory,
}

impl Resource {
    const ALL: [Self; 2] = [Self::AddressSpace, Self::DeviceMemory];

    fn of(self, growth: Growth) -> i64 {
        match self {
            Self::AddressSpace => growth.address_space,
            Self::DeviceMemory => growth.device_memory,
        }
    }
}

/// What became of something that a test left behind.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fate {
    /// Kept, but not taken again when the test was repeated.
    OneTime,
    /// Kept, and the test could not be repeated.
    Unchecked,
    /// Kept, and taken again.
    Leaked,
    /// Given back during a later test.
    Returned,
}

/// Something that a test, or a session's fixture, left behind.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Entry {
    pub(crate) test: String,
    pub(crate) resource: Resource,
    pub(crate) bytes: u64,
    pub(crate) fate: Fate,
    pub(crate) returned_in: Option<String>,
    #[serde(flatten)]
    pub(crate) origin: Origin,
}

/// The entries of one process.
pub(super) fn entries(events: &[Event], repeats: &Repeats, threshold: Growth) -> Vec<Entry> {
    let of_resource = |resource: Resource| {
        let mut balance = Balance { resource, threshold: resource.of(threshold), entries: Vec::new() };
        for event in events {
            match event {
                Event::Fixture { name, growth } => {
                    let name = format!("session fixture {name}");
                    balance.take(&name, resource.of(*growth), Fate::OneTime, Origin::default());
                }
                Event::Test(test) => {
                    balance.post(&test.name, resource.of(test.growth), || repeats.of(&test.name));
                    balance.give_back(&test.name, resource.of(test.released).unsigned_abs());
                }
                _ => {}
            }
        }
        balance.entries
    };
    Resource::ALL.into_iter().flat_map(of_resource).collect()
}

struct Balance {
    resource: Resource,
    threshold: i64,
    entries: Vec<Entry>,
}

impl Balance {
    fn post<'a>(&mut self, test: &str, bytes: i64, repeat: impl FnOnce() -> Option<&'a Repeat>) {
        if bytes < self.threshold {
            return self.give_back(test, bytes.min(0).unsigned_abs());
        }
        // A hindered repeat can show a leak of this resource, but cannot clear one.
        let repeat = repeat().filter(|it| !it.refused || self.resource.of(it.growth) >= self.threshold);
        let Some(Repeat { growth, origin, .. }) = repeat else {
            return self.take(test, bytes, Fate::Unchecked, Origin::default());
        };
        // The first test to use the default pool can leak one of its own as well.
        let again = self.resource.of(*growth);
        let leaked = if again >= self.threshold { again.min(bytes) } else { 0 };
        self.take(test, bytes - leaked, Fate::OneTime, Origin::default());
        self.take(test, leaked, Fate::Leaked, origin.clone());
    }

    fn take(&mut self, test: &str, bytes: i64, fate: Fate, origin: Origin) {
        if bytes >= self.threshold {
            let (test, resource, bytes) = (test.into(), self.resource, bytes.unsigned_abs());
            self.entries.push(Entry { test, resource, bytes, fate, returned_in: None, origin });
        }
    }

    /// A release does not say what it was of. Proven leaks are credited last, and others by nearest size,
    /// latest first.
    fn give_back(&mut self, test: &str, mut bytes: u64) {
        let threshold = self.threshold.unsigned_abs();
        while bytes >= threshold {
            let open =
                self.entries.iter_mut().rev().filter(|e| e.fate != Fate::Returned && e.bytes >= threshold);
            let rank = |entry: &Entry| (entry.fate == Fate::Leaked, entry.bytes.abs_diff(bytes) / threshold);
            let Some(entry) = open.min_by_key(|entry| rank(entry)) else { break };
            let credit = bytes.min(entry.bytes);
            (bytes, entry.bytes) = (bytes - credit, entry.bytes - credit);
            let returned = Entry {
                bytes: credit,
                fate: Fate::Returned,
                returned_in: Some(test.into()),
                ..entry.clone()
            };
            self.entries.push(returned);
        }
        self.entries.retain(|entry| entry.bytes >= threshold);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::event::Test;

    /// Each test is its name, what it took in GiB, and what it took when repeated.
    fn fates(tests: &[(&str, i64, Option<i64>)]) -> Vec<String> {
        let growth = |gib: i64| Growth { address_space: gib << 30, ..Default::default() };
        let events = tests.iter().flat_map(|&(name, gib, again)| {
            let test = Test { name: name.into(), growth: growth(gib), ..Default::default() };
            let repeat = |gib| Repeat { name: name.into(), growth: growth(gib), ..Default::default() };
            [Some(Event::Test(test)), again.map(repeat).map(Event::Repeat)]
        });
        let events: Vec<_> = events.flatten().collect();
        let mut repeats = Repeats::new(Growth::THRESHOLD);
        repeats.learn(&events);
        let entries = entries(&events, &repeats, Growth::THRESHOLD);
        entries.iter().map(|entry| format!("{} {} {:?}", entry.test, entry.bytes >> 30, entry.fate)).collect()
    }

    #[test]
    fn only_what_is_taken_again_is_a_leak() {
        let tests =
            [("leak", 280, Some(280)), ("default", 280, Some(0)), ("clean", 0, None), ("died", 280, None)];
        assert_eq!(fates(&tests), ["leak 280 Leaked", "default 280 OneTime", "died 280 Unchecked"]);
    }

    #[test]
    fn a_leak_is_told_from_the_one_time_costs_of_the_same_test() {
        assert_eq!(fates(&[("first", 573, Some(280))]), ["first 293 OneTime", "first 280 Leaked"]);
    }

    #[test]
    fn a_late_collection_clears_neither_a_leak_nor_the_default_pool() {
        let tests = [
            ("default", 280, Some(0)),
            ("cycle", 280, Some(0)),
            ("leak", 280, Some(280)),
            ("gc", -280, None),
        ];
        assert_eq!(fates(&tests), ["default 280 OneTime", "leak 280 Leaked", "cycle 280 Returned"]);
    }

    #[test]
    fn a_case_that_was_not_repeated_goes_by_the_others_only_if_they_agree() {
        let third = |second| fates(&[("t[0]", 1, Some(1)), ("t[1]", 1, second), ("t[2]", 1, None)]).remove(2);
        assert_eq!(
            [Some(1), Some(0), None].map(third),
            ["t[2] 1 Leaked", "t[2] 1 Unchecked", "t[2] 1 Unchecked"]
        );
    }

    #[test]
    fn one_release_can_clear_several_tests() {
        let tests = [("a", 280, Some(280)), ("b", 280, Some(280)), ("clear", -560, None)];
        assert_eq!(fates(&tests), ["b 280 Returned", "a 280 Returned"]);
    }

    #[test]
    fn a_fixture_returns_its_pool_but_not_the_context() {
        let tests = [("first", 293, Some(0)), ("last", -280, None)];
        assert_eq!(fates(&tests), ["first 13 OneTime", "first 280 Returned"]);
    }
}
