//! Turns what the first run measured into the tests to try first.

use std::collections::{BTreeMap, BTreeSet};

use firstfault_report::Kind;

use super::{
    fault::Fault,
    residue::{Residue, What},
    runner::Test,
    search::{Group, Leads, Part},
};
use crate::{
    trace::event::{Growth, Settings},
    units::MIB,
};

/// A leak of less than this share of the largest is tried only if the large ones do not suffice.
const MINOR: f64 = 1.0 / 8.0;
/// A sticky error shows at the next call to the driver, which is seldom further off than this many tests.
const RECENT: usize = 4;

/// How to measure a first run. Only for a shortage is it worth repeating tests, to tell leaks from the rest.
pub(super) fn tracer_for(fault: &Fault) -> Settings {
    let usual = Settings::default();
    let is_shortage = fault.kind == Kind::Oom || What::Descriptors.can_cause(fault);
    Settings {
        threshold: Growth { device_memory: 4 * MIB as i64, ..usual.threshold },
        most_repeats: if is_shortage { usual.most_repeats } else { 0 },
        synchronize: fault.kind == Kind::GpuFault,
        only: None,
    }
}

impl What {
    fn can_cause(self, fault: &Fault) -> bool {
        let says = |words| fault.text.as_ref().is_some_and(|text| text.to_lowercase().contains(words));
        match self {
            Self::AddressSpace | Self::DeviceMemory | Self::Hindrance => fault.kind == Kind::Oom,
            Self::Descriptors => says("too many open files"),
            Self::Poison => fault.kind == Kind::GpuFault || says("captur"),
            Self::Stream => false,
        }
    }
}

/// The leads among `candidates`, and the residues that bear on the fault, weightiest first.
pub(super) fn leads<'t>(
    residues: &'t [Residue],
    candidates: &[Test],
    suspects: &[String],
    fault: &Fault,
) -> (Leads, Vec<&'t Residue>) {
    let index: BTreeMap<_, _> = candidates.iter().enumerate().map(|(at, test)| (&test.id, at)).collect();
    let residues = residues.iter().filter(|it| index.contains_key(&it.test));
    let (mut causes, others): (Vec<_>, Vec<_>) = residues.partition(|it| it.what.can_cause(fault));
    causes.sort_by(|a, b| b.share.total_cmp(&a.share));
    let is_cache = |it: &Residue| it.part == Part::FillsCache;
    let largest = |cache| causes.iter().find(|it| is_cache(it) == cache).map_or(0.0, |it| it.share);
    let is_large = |share, cache| share >= MINOR * largest(cache).max(largest(false).min(MINOR));
    let leaks = || causes.iter().filter(|it| it.part == Part::Harms).map(|it| it.share);
    // Many small leaks count together, or the CUDA context alone would outweigh each of them.
    let (leaked, largest_leak) = (leaks().sum(), leaks().next().unwrap_or(0.0));
    let is_major = |it: &Residue| match it.part {
        Part::Harms => is_large(leaked, false) && it.share >= MINOR * largest_leak,
        _ => is_large(it.share, is_cache(it)),
    };
    let choices: [&dyn Fn(&Residue) -> bool; 3] = [&|it| is_major(it) && !is_cache(it), &is_major, &|_| true];
    let mut measured: Vec<_> = choices
        .iter()
        .map(|is_chosen| groups(causes.iter().copied().filter(|it| is_chosen(it)), &index))
        .collect();
    measured.retain(|groups| !groups.is_empty());
    measured.dedup();

    // Threads alone take address space, so without an OOM it is no ground for suspicion.
    let untidy = others.iter().filter(|it| it.part == Part::Harms && it.what != What::AddressSpace);
    let named =
        candidates.iter().enumerate().filter(|(_, test)| suspects.contains(&test.name)).map(|(at, _)| at);
    let recent = if fault.kind == Kind::GpuFault { RECENT } else { 0 };
    let mut hunch: Vec<_> = untidy.map(|it| index[&it.test]).chain(named).collect();
    hunch.extend(candidates.len().saturating_sub(recent)..candidates.len());
    hunch.sort_unstable();
    hunch.dedup();
    (Leads { measured, hunch }, causes)
}

/// Puts each test in one group, by its worst residue. The groups that are likeliest to be needless come first.
fn groups<'t>(residues: impl Iterator<Item = &'t Residue>, index: &BTreeMap<&String, usize>) -> Vec<Group> {
    let mut residues: Vec<_> = residues.collect();
    residues.sort_by_key(|it| std::cmp::Reverse(it.part));
    let (mut groups, mut placed) =
        (BTreeMap::<_, Vec<_>>::new(), vec![false; index.values().max().map_or(0, |last| last + 1)]);
    for it in residues {
        let test = index[&it.test];
        // Settings do not add up as sizes do, so each stands alone.
        let alone = matches!(it.what, What::Hindrance | What::Poison).then_some(test);
        if !std::mem::replace(&mut placed[test], true) {
            groups.entry((it.part, it.what, alone)).or_default().push(test);
        }
    }
    groups.into_iter().map(|((part, ..), tests)| Group { part, tests }).collect()
}

/// The tests that harm a resource as the culprits do, but that the fault does not need. Weightiest first.
pub(super) fn alike<'t>(residues: &[&'t Residue], culprits: &[String]) -> Vec<&'t str> {
    let harms = || residues.iter().filter(|it| it.part == Part::Harms);
    let is_culprit = |it: &Residue| culprits.contains(&it.test);
    let is_alike = |it: &Residue| {
        harms().any(|other| is_culprit(other) && other.what == it.what && it.share >= MINOR * other.share)
    };
    let mut seen = BTreeSet::new();
    let tests = harms().filter(|it| !is_culprit(it) && is_alike(it)).map(|it| it.test.as_str());
    tests.filter(|&test| seen.insert(test)).collect()
}

/// The residue that says most against a test.
pub(super) fn worst<'t>(residues: &[&'t Residue], test: &str) -> Option<&'t Residue> {
    residues.iter().rev().filter(|it| it.test == test).max_by_key(|it| it.part).copied()
}
