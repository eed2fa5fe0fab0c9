//! What `python/firstfault_trace.py` is told, and what it writes.

use serde::{Deserialize, Serialize};

use crate::units::MIB;

/// What the tracer is to do.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Settings {
    pub(crate) threshold: Growth,
    /// The most tests that are run a second time.
    pub(crate) most_repeats: usize,
    /// Whether to wait for the device after each test, to see which one poisons the context.
    pub(crate) synchronize: bool,
    /// The tests to repeat, in place of running the suite.
    pub(crate) only: Option<Vec<String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { threshold: Growth::THRESHOLD, most_repeats: 25, synchronize: false, only: None }
    }
}

/// A change in what a process holds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Growth {
    /// Without what only maps device memory.
    pub(crate) address_space: i64,
    /// Live, and so without what the allocators keep for reuse.
    pub(crate) device_memory: i64,
    /// What they do keep. It is never a leak, and has no threshold.
    #[serde(skip_serializing)]
    pub(crate) cache: i64,
    pub(crate) descriptors: i64,
}

impl Growth {
    /// Above what threads and the heap take by themselves.
    pub(crate) const THRESHOLD: Self =
        Self { address_space: 256 * MIB as i64, device_memory: 32 * MIB as i64, cache: 0, descriptors: 1 };

    pub(super) fn reaches(self, threshold: Self) -> bool {
        self.address_space >= threshold.address_space
            || self.device_memory >= threshold.device_memory
            || self.descriptors >= threshold.descriptors
    }
}

/// One line from the tracer.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event {
    Loaded,
    Collected { growth: Growth },
    Started { name: String },
    Fixture { name: String, growth: Growth },
    Test(Test),
    Blind { spot: String },
    Repeat(Repeat),
    Finished,
}

/// A test that ran to its end.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Test {
    pub(crate) name: String,
    pub(crate) growth: Growth,
    /// What the fixtures of its class or module gave back after it. `growth` is without that.
    pub(super) released: Growth,
    /// The settings that it left other than it found them, each with its new value in words.
    pub(super) changed: Vec<(Setting, String)>,
    /// The values that it put an end to.
    pub(super) undone: Vec<(Setting, String)>,
    /// Whether the context was unusable after it.
    pub(crate) poisoned: bool,
    pub(super) failed: bool,
    pub(super) skipped: bool,
    pub(super) oom: Option<Oom>,
}

/// A test's second or third run.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Repeat {
    pub(super) name: String,
    pub(super) growth: Growth,
    /// Whether it could not run as before, as after an OOM.
    pub(super) refused: bool,
    #[serde(flatten)]
    pub(super) origin: Origin,
}

/// Where a leak comes from, as far as that is clear.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    /// The project's lines that allocated it, innermost first.
    pub(crate) allocated_at: Vec<String>,
    /// The variable that keeps it alive.
    pub(crate) held_by: Option<String>,
}

/// Something of the whole process, other than memory, that a test can leave changed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Setting {
    MemoryLimit,
    Allocator,
    Stream,
    Capture,
    Process,
    Descriptors,
}

/// The state in which a test failed for lack of memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Oom {
    pub(super) test: String,
    pub(super) call: Option<String>,
    pub(super) free: Option<u64>,
    pub(crate) total: Option<u64>,
    pub(super) address_space: Option<u64>,
    pub(crate) address_space_limit: Option<u64>,
    /// What the process itself held on the device.
    pub(super) own: Option<u64>,
}

pub(crate) fn tests(events: &[Event]) -> impl Iterator<Item = &Test> {
    events.iter().filter_map(|event| if let Event::Test(test) = event { Some(test) } else { None })
}

/// A test without its parameters.
pub(super) fn function(test: &str) -> &str {
    test.split('[').next().unwrap_or(test)
}
