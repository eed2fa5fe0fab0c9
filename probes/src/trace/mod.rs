//! `probe trace`: run the user's suite under a budget, and name the tests that leave something behind.

mod ledger;
mod suite;

use std::{collections::HashMap, ffi::OsString, fmt, time::Duration};

use firstfault_report::{plural, size};
use serde::{Deserialize, Serialize};

use self::{
    ledger::{Entry, Fate, Resource},
    suite::Suite,
};
use crate::{Error, budget::MIB, text};

/// The plugin that projects vendor, and that `trace` builds on.
pub(crate) const PLUGIN: &str = include_str!("../../python/firstfault_plugin.py");
/// The most tests that are run a second time, largest first.
const MOST_REPEATS: usize = 25;

/// A change in each resource, in bytes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Growth {
    address_space: i64,
    device_memory: i64,
}

impl Growth {
    /// Above what threads and the heap take by themselves.
    const THRESHOLD: Self = Self { address_space: 256 * MIB as i64, device_memory: 32 * MIB as i64 };
}

/// One line from `python/firstfault_trace.py`.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Loaded,
    Collected { growth: Growth },
    Started { name: String },
    Fixture { name: String, growth: Growth },
    Test { name: String, growth: Growth, failed: bool, skipped: bool, oom: Option<Oom> },
    Repeat { name: String, growth: Growth, refused: bool },
    Finished,
}

/// The state in which a test failed for lack of memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Oom {
    test: String,
    call: Option<String>,
    free: Option<u64>,
    total: Option<u64>,
    address_space: Option<u64>,
}

/// The result of `probe trace`.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Trace {
    budget: Option<u64>,
    /// Whether any process had a CUDA context, without which only address space is measured.
    used_gpu: bool,
    /// How the suite's command ended.
    ended: String,
    seconds: f64,
    tests: usize,
    failed: usize,
    skipped: usize,
    /// The tests that failed for lack of GPU memory.
    ooms: usize,
    first_oom: Option<Oom>,
    /// The tests in which a process died or was stopped.
    unfinished: Vec<String>,
    entries: Vec<Entry>,
}

impl Trace {
    pub(crate) fn run(
        command: &[OsString],
        budget: Option<u64>,
        threshold: Option<u64>,
        timeout: Option<Duration>,
    ) -> Result<Self, Error> {
        let same = |bytes| Growth { address_space: bytes, device_memory: bytes };
        let threshold =
            threshold.map_or(Growth::THRESHOLD, |bytes| same(bytes.try_into().unwrap_or(i64::MAX)));
        let suite = Suite::new(command, threshold, timeout)?;
        let ran = suite.run(budget)?;
        let mut repeats = repeats_in(&ran.processes, threshold);
        let unsettled = unsettled(&ran.processes, &repeats, threshold);
        if !unsettled.is_empty() && !ran.interrupted {
            eprintln!("\nrunning {} again, in a new process", plural(unsettled.len(), "test"));
            repeats.extend(repeats_in(&suite.repeat(&unsettled)?.processes, threshold));
        }
        let mut trace = Self { budget, ended: ran.ended, seconds: ran.seconds, ..Default::default() };
        for events in &ran.processes {
            trace.count(events);
            trace.entries.extend(ledger::entries(events, &repeats, threshold));
        }
        Ok(trace)
    }

    fn count(&mut self, events: &[Event]) {
        let mut running = None;
        for event in events {
            match event {
                Event::Started { name } => running = Some(name),
                Event::Collected { growth } | Event::Fixture { growth, .. } => {
                    self.used_gpu |= growth.device_memory != 0
                }
                Event::Test { growth, failed, skipped, oom, .. } => {
                    self.used_gpu |= growth.device_memory != 0;
                    running = None;
                    self.tests += 1;
                    self.failed += usize::from(*failed);
                    self.skipped += usize::from(*skipped);
                    self.ooms += usize::from(oom.is_some());
                    self.first_oom = self.first_oom.take().or_else(|| oom.clone());
                }
                _ => {}
            }
        }
        self.unfinished.extend(running.cloned());
    }
}

/// What each test took when it ran again. A refusal proves nothing, unless the test grew all the same.
fn repeats_in(processes: &[Vec<Event>], threshold: Growth) -> HashMap<String, Growth> {
    let settled = |event: &Event| match event {
        Event::Repeat { name, growth, refused } if !refused || growth.reaches(threshold) => {
            Some((name.clone(), *growth))
        }
        _ => None,
    };
    processes.iter().flatten().filter_map(settled).collect()
}

/// The tests that their own process could not repeat, because it died or had no memory left.
fn unsettled<'a>(
    processes: &'a [Vec<Event>],
    repeats: &HashMap<String, Growth>,
    threshold: Growth,
) -> Vec<&'a str> {
    let mut tests = Vec::new();
    for events in processes {
        let died = !matches!(events.last(), Some(Event::Finished));
        tests.extend(events.iter().filter_map(|event| match event {
            Event::Test { name, growth, .. } if died && growth.reaches(threshold) => Some((name, growth)),
            Event::Repeat { name, growth, .. } => Some((name, growth)),
            _ => None,
        }));
    }
    tests.retain(|(name, _)| !repeats.contains_key(*name));
    tests.sort_by_key(|(_, growth)| -growth.address_space.max(growth.device_memory));
    tests.into_iter().take(MOST_REPEATS).map(|(name, _)| name.as_str()).collect()
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let budget =
            self.budget.map(|bytes| format!(" under a budget of {}", size(bytes))).unwrap_or_default();
        let checked = self.tests - self.skipped;
        let (tests, Self { failed, ooms, ended, .. }) = (plural(checked, "test"), self);
        writeln!(f, "{tests} ran{budget}: {failed} failed, {ooms} of them with an OOM ({ended})")?;
        if self.skipped > 0 {
            writeln!(f, "skipped, and so not checked: {}", plural(self.skipped, "test"))?;
        }
        if let Some(oom) = &self.first_oom {
            writeln!(f, "first OOM: {}", text::printable(&oom.to_string()))?;
        }
        for test in &self.unfinished {
            writeln!(f, "never finished: {}", text::printable(test))?;
        }
        if !self.used_gpu {
            writeln!(f, "device memory: unavailable, since no test left a CUDA context")?;
        }
        if checked == 0 {
            writeln!(f, "\nNo test ran to its end, so nothing was checked.")?;
        } else if self.entries.iter().all(|entry| !matches!(entry.fate, Fate::Leaked | Fate::Unchecked)) {
            let rest =
                if self.unfinished.is_empty() { "" } else { " The suite was cut short, so others may leak." };
            writeln!(f, "\nNo leak in the {tests} that ran.{rest}")?;
        }
        let sections = [
            (Fate::Leaked, "Leaks, taken again each time the test runs:"),
            (Fate::Unchecked, "Leaks or one-time costs; these tests could not be run again:"),
            (Fate::Returned, "Held for a while:"),
            (Fate::OneTime, "One-time costs, such as the context and the default pool:"),
        ];
        sections.into_iter().try_for_each(|(fate, heading)| {
            let rows: Vec<_> =
                self.entries.iter().filter(|entry| entry.fate == fate).map(entry_row).collect();
            if rows.is_empty() {
                Ok(())
            } else {
                writeln!(f, "\n{heading}").and_then(|()| text::table(f, rows))
            }
        })
    }
}

fn entry_row(entry: &Entry) -> [String; 3] {
    let resource = match entry.resource {
        Resource::AddressSpace => "address space",
        Resource::DeviceMemory => "device memory",
    };
    let fate = match (&entry.returned_in, entry.fate) {
        (Some(test), _) => format!(", returned in {test}"),
        (None, Fate::OneTime) => String::new(),
        (None, _) => ", never returned".into(),
    };
    [entry.test.clone(), resource.into(), format!("+{}{fate}", size(entry.bytes))]
}

impl fmt::Display for Oom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = [
            Some(self.test.clone()),
            self.call.as_ref().map(|call| format!("in {call}")),
            self.free
                .zip(self.total)
                .map(|(free, total)| format!("{} of the device free", text::percent(free, total))),
            self.address_space.map(|bytes| format!("{} of address space taken", size(bytes))),
        ];
        f.write_str(&facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
