//! Tests that fail in the same shared code are still two families if they broke, or were mended, apart.

use std::collections::{BTreeMap, BTreeSet};

use firstfault_engine::classify::test_function;

use super::{
    group::{Group, Sighting, without_class_parameters},
    record::Record,
};

/// The fewest runs that show a test to fail steadily, or to be spared while the others fail.
const FEWEST_RUNS: usize = 3;

/// Splits off each set of tests that failed steadily on the default branch, but from later on or not as long.
pub(super) fn split(record: &Record, group: Group) -> Vec<Group> {
    let function =
        |it: &Sighting| Some(without_class_parameters(test_function(it.event(record)?.test.as_deref()?)));
    let place = |it: &Sighting| {
        record.slots[it.job].code.commit.map(|_| (record.slots[it.job].row, record.slots[it.job].run))
    };
    let mut by_test = BTreeMap::<_, BTreeSet<_>>::new();
    for sighting in &group.sightings {
        by_test.entry(function(sighting)).or_default().extend(place(sighting));
    }
    let all: BTreeSet<_> = by_test.values().flatten().copied().collect();
    let span = |own: &BTreeSet<(u32, u32)>| {
        let runs: BTreeSet<_> = own.iter().map(|&(_, run)| run).collect();
        let (&first, &last) = runs.first().zip(runs.last()).filter(|_| runs.len() >= FEWEST_RUNS)?;
        let has_row = |row| own.range((row, 0)..=(row, u32::MAX)).next().is_some();
        let others: BTreeSet<_> = all.iter().filter(|&&(row, _)| has_row(row)).map(|&(_, run)| run).collect();
        let is_apart = |runs: usize| runs >= FEWEST_RUNS;
        let begins = is_apart(others.range(..first).count()).then_some(first);
        let ends = is_apart(others.range(last + 1..).count()).then_some(last);
        (others.range(first..=last).count() == runs.len()).then_some((begins, ends))
    };
    let spans: BTreeMap<_, _> =
        by_test.iter().map(|(test, own)| (test, span(own).unwrap_or_default())).collect();
    let mut cohorts = BTreeMap::<_, Vec<_>>::new();
    for sighting in &group.sightings {
        cohorts.entry(spans[&function(sighting)]).or_default().push(*sighting);
    }
    // The oldest keeps the ids, and each of the others is known by its first test.
    let mut cohorts = cohorts.into_values();
    let oldest = cohorts.next().unwrap_or_default();
    let later = cohorts.map(|sightings| {
        let mut signature = group.signature.clone();
        signature.site += &format!(" < {}", sightings.iter().filter_map(function).min().unwrap_or_default());
        Group::new(signature, sightings)
    });
    let mut groups: Vec<_> = later.collect();
    groups.push(Group { sightings: oldest, ..group });
    groups
}
