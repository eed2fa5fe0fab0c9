//! What a traced run shows each test to have left behind.

use firstfault_report::{plural, size};
use serde::{Deserialize, Serialize};

use super::search::Part;
use crate::{
    budget::WINDOWS_BUDGET,
    trace::{
        Entry, Fate, Resource, Trace,
        event::{Event, Growth, Setting, tests},
    },
};

/// What a process can map where nothing limits it.
const ADDRESS_SPACE: u64 = if cfg!(windows) { WINDOWS_BUDGET } else { 1 << 47 };

/// Something that a test was measured to leave behind.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Residue {
    /// The test's id.
    pub(super) test: String,
    pub(super) words: String,
    pub(super) what: What,
    pub(super) part: Part,
    /// How much of the resource it takes, from 0 to 1.
    pub(super) share: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum What {
    AddressSpace,
    DeviceMemory,
    Descriptors,
    /// A limit, an allocator or a process: what can take memory away by other means.
    Hindrance,
    /// A context or a stream that fails every call.
    Poison,
    Stream,
}

/// What the tests had left behind when the last one began.
pub(super) fn residues(processes: &[Vec<Event>], threshold: Growth) -> Vec<Residue> {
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
        Residue { test: entry.test.clone(), words, what, part, share: entry.bytes as f64 / whole }
    });
    let cached = ran.iter().filter(|test| test.growth.cache >= threshold.device_memory).map(|test| {
        let bytes = test.growth.cache.unsigned_abs();
        let words = format!("frees {}, which the allocator keeps", size(bytes));
        let share = bytes as f64 / memory;
        Residue { test: test.name.clone(), words, what: What::DeviceMemory, part: Part::FillsCache, share }
    });
    let harm =
        |test: &str, what, words| Residue { test: test.into(), words, what, part: Part::Harms, share: 1.0 };
    let changed = trace.changes.iter().filter(|change| lasts(&change.undone_in)).map(|change| {
        let what = match change.setting {
            Setting::MemoryLimit | Setting::Allocator | Setting::Process => What::Hindrance,
            Setting::Capture => What::Poison,
            Setting::Stream => What::Stream,
            Setting::Descriptors => What::Descriptors,
        };
        harm(&change.test, what, format!("after it, {}", change.value))
    });
    let unchecked = trace.unchecked_descriptors.iter().map(|(test, count)| {
        harm(test, What::Descriptors, format!("keeps {}", plural(*count, "descriptor")))
    });
    let poisoned = ran.iter().find(|test| test.poisoned);
    let poisoned = poisoned
        .map(|test| harm(&test.name, What::Poison, "leaves the CUDA context with a sticky error".into()));
    taken.chain(cached).chain(changed).chain(unchecked).chain(poisoned).collect()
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
