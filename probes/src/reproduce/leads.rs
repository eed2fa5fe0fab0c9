//! Turns what the first run measured into the tests to try first.

use std::collections::BTreeMap;

use firstfault_report::{Kind, size};
use serde::{Deserialize, Serialize};

use super::{
    fault::Fault,
    runner::Test,
    search::{Group, Leads, Part},
};
use crate::{
    budget::{MIB, WINDOWS_BUDGET},
    trace::{
        Entry, Fate, Resource, Trace,
        event::{Event, Growth, Setting, Settings, tests},
    },
};

/// What a process can map where nothing limits it.
const ADDRESS_SPACE: u64 = if cfg!(windows) { WINDOWS_BUDGET } else { 1 << 47 };
/// A leak of less than this share of the largest is tried only if the large ones do not suffice.
const MINOR: f64 = 1.0 / 8.0;
/// A sticky error shows at the next call to the driver, which is seldom further off than this many tests.
const RECENT: usize = 4;

/// Something that a test was measured to leave behind.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Trait {
    /// The test's id.
    pub(super) test: String,
    pub(super) words: String,
    what: What,
    part: Part,
    /// How much of the resource it takes, from 0 to 1.
    share: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum What {
    AddressSpace,
    DeviceMemory,
    Descriptors,
    /// A limit, an allocator or a process: what can take memory away by other means.
    Hindrance,
    /// A context or a stream that fails every call.
    Poison,
    Stream,
}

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

/// What the tests had left behind when the last one began.
pub(super) fn traits(processes: &[Vec<Event>], threshold: Growth) -> Vec<Trait> {
    let trace = Trace::of(processes, threshold);
    let ran: Vec<_> = processes.iter().flat_map(|events| tests(events)).collect();
    let lasts =
        |until: &Option<String>| until.is_none() || until.as_ref() == ran.last().map(|test| &test.name);
    let oom = trace.first_oom.as_ref();
    let memory = oom.and_then(|oom| oom.total).unwrap_or(ADDRESS_SPACE) as f64;
    let address_space = oom.and_then(|oom| oom.address_space_limit).unwrap_or(ADDRESS_SPACE) as f64;

    let taken = trace.entries.iter().filter(|entry| lasts(&entry.returned_in)).map(|entry| {
        let (what, whole) = match entry.resource {
            Resource::AddressSpace => (What::AddressSpace, address_space),
            Resource::DeviceMemory => (What::DeviceMemory, memory),
        };
        let (part, words) = judge(entry);
        Trait { test: entry.test.clone(), words, what, part, share: entry.bytes as f64 / whole }
    });
    let cached = ran.iter().filter(|test| test.growth.cache >= threshold.device_memory).map(|test| {
        let bytes = test.growth.cache.unsigned_abs();
        let words = format!("frees {}, which the allocator keeps", size(bytes));
        let share = bytes as f64 / memory;
        Trait { test: test.name.clone(), words, what: What::DeviceMemory, part: Part::FillsCache, share }
    });
    let harm =
        |test: &str, what, words| Trait { test: test.into(), words, what, part: Part::Harms, share: 1.0 };
    let changed = trace.changes.iter().filter(|change| lasts(&change.undone_in)).map(|change| {
        let what = match change.setting {
            Setting::MemoryLimit | Setting::Allocator | Setting::Process => What::Hindrance,
            Setting::Capture => What::Poison,
            Setting::Stream => What::Stream,
            Setting::Descriptors => What::Descriptors,
        };
        harm(&change.test, what, format!("after it, {}", change.value))
    });
    let poisoned = ran.iter().find(|test| test.poisoned);
    let poisoned = poisoned
        .map(|test| harm(&test.name, What::Poison, "leaves the CUDA context with a sticky error".into()));
    taken.chain(cached).chain(changed).chain(poisoned).collect()
}

fn judge(entry: &Entry) -> (Part, String) {
    let amount = format!("{} of {}", size(entry.bytes), entry.resource);
    let origin = entry.origin.words().map(|words| format!(", {words}")).unwrap_or_default();
    match entry.fate {
        Fate::Leaked => (Part::Harms, format!("leaks {amount}{origin}")),
        Fate::Unchecked => (Part::Harms, format!("keeps {amount}")),
        Fate::OneTime | Fate::Returned => (Part::TakesOnce, format!("takes {amount}, but only once")),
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

/// The leads among `candidates`, and the traits that bear on the fault, weightiest first.
pub(super) fn leads<'t>(
    traits: &'t [Trait],
    candidates: &[Test],
    suspects: &[String],
    fault: &Fault,
) -> (Leads, Vec<&'t Trait>) {
    let index: BTreeMap<_, _> = candidates.iter().enumerate().map(|(at, test)| (&test.id, at)).collect();
    let traits = traits.iter().filter(|it| index.contains_key(&it.test));
    let (mut causes, others): (Vec<_>, Vec<_>) = traits.partition(|it| it.what.can_cause(fault));
    causes.sort_by(|a, b| b.share.total_cmp(&a.share));
    let is_cache = |it: &Trait| it.part == Part::FillsCache;
    let largest = |cache| causes.iter().find(|it| is_cache(it) == cache).map_or(0.0, |it| it.share);
    let is_major = |it: &Trait| it.share >= MINOR * largest(is_cache(it)).max(largest(false).min(MINOR));
    let choices: [&dyn Fn(&Trait) -> bool; 3] = [&|it| is_major(it) && !is_cache(it), &is_major, &|_| true];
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

/// Puts each test in one group, by its worst trait. The groups that are likeliest to be needless come first.
fn groups<'t>(traits: impl Iterator<Item = &'t Trait>, index: &BTreeMap<&String, usize>) -> Vec<Group> {
    let mut traits: Vec<_> = traits.collect();
    traits.sort_by_key(|it| std::cmp::Reverse(it.part));
    let (mut groups, mut placed) =
        (BTreeMap::<_, Vec<_>>::new(), vec![false; index.values().max().map_or(0, |last| last + 1)]);
    for it in traits {
        let test = index[&it.test];
        // Settings do not add up as sizes do, so each stands alone.
        let alone = matches!(it.what, What::Hindrance | What::Poison).then_some(test);
        if !std::mem::replace(&mut placed[test], true) {
            groups.entry((it.part, it.what, alone)).or_default().push(test);
        }
    }
    groups.into_iter().map(|((part, ..), tests)| Group { part, tests }).collect()
}

/// The trait that says most against a test.
pub(super) fn worst<'t>(traits: &[&'t Trait], test: &str) -> Option<&'t Trait> {
    traits.iter().rev().filter(|it| it.test == test).max_by_key(|it| it.part).copied()
}
