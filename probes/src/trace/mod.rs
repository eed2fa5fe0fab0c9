//! `probe trace`: run the user's suite under a budget, and name the tests that leave something behind.
//!
//! The tracer writes [`event`]s. With the [`repeats`], [`entries`] tells leaks from one-time costs, and
//! [`changes`] follows everything but memory.

mod changes;
mod entries;
pub(crate) mod event;
mod leaks;
mod repeats;
mod suite;
mod text;

use std::{ffi::OsString, time::Duration};

use firstfault_report::{plural, size};
use serde::Serialize;

pub(crate) use self::{
    changes::Change,
    entries::{Entry, Fate, Resource},
};
use self::{
    event::{Event, Growth, Oom, Setting, Settings, tests},
    leaks::Leak,
    repeats::Repeats,
    suite::Suite,
};
use crate::Error;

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
    pub(crate) first_oom: Option<Oom>,
    /// The tests in which a process died or was stopped.
    unfinished: Vec<String>,
    /// The entries that are leaks, with the cases of a test together.
    leaks: Vec<Leak>,
    pub(crate) changes: Vec<Change>,
    /// What could not be seen, and so could hide a leak.
    blind_spots: Vec<String>,
    pub(crate) entries: Vec<Entry>,
    /// What the tests that could not be run again left open. It may be a leak, or a library's one-time cost.
    #[serde(skip)]
    pub(crate) unchecked_descriptors: Vec<(String, i64)>,
    #[serde(skip)]
    shows_all: bool,
}

impl Trace {
    pub(crate) fn run(
        command: &[OsString],
        budget: Option<u64>,
        threshold: Option<u64>,
        timeout: Option<Duration>,
    ) -> Result<Self, Error> {
        let mut settings = Settings::default();
        if let Some(bytes) = threshold.map(|bytes| bytes.try_into().unwrap_or(i64::MAX)) {
            (settings.threshold.address_space, settings.threshold.device_memory) = (bytes, bytes);
        }
        let suite = Suite::new(command, timeout)?;
        let ran = suite.run(&settings, budget)?;
        let mut repeats = Repeats::new(settings.threshold);
        ran.processes.iter().for_each(|events| repeats.learn(events));
        let mut missing = repeats.missing(&ran.processes);
        missing.truncate(settings.most_repeats);
        if !missing.is_empty() && !ran.interrupted {
            crate::text::note(format_args!(
                "\nrunning {} again, in a new process",
                plural(missing.len(), "test")
            ));
            suite.repeat(&settings, &missing)?.processes.iter().for_each(|events| repeats.learn(events));
        }
        let trace = Self::of_processes(&ran.processes, &repeats, settings.threshold);
        Ok(Self { budget, ended: ran.ended, seconds: ran.seconds, ..trace })
    }

    /// What the events of one run show by themselves.
    pub(crate) fn of(processes: &[Vec<Event>], threshold: Growth) -> Self {
        let mut repeats = Repeats::new(threshold);
        processes.iter().for_each(|events| repeats.learn(events));
        Self::of_processes(processes, &repeats, threshold)
    }

    fn of_processes(processes: &[Vec<Event>], repeats: &Repeats, threshold: Growth) -> Self {
        let mut trace = Self::default();
        for events in processes {
            trace.count(events);
            trace.entries.extend(entries::entries(events, repeats, threshold));
            trace.changes.extend(changes::changes(events, repeats));
            trace.unchecked_descriptors.extend(changes::unchecked_descriptors(events, repeats));
        }
        trace.leaks = leaks::group(&trace.entries, Fate::Leaked);
        trace.note_blind_spots(processes, threshold);
        trace
    }

    pub(crate) fn showing_all(self, shows_all: bool) -> Self {
        Self { shows_all, ..self }
    }

    fn count(&mut self, events: &[Event]) {
        let mut running = None;
        for event in events {
            match event {
                Event::Started { name } => running = Some(name),
                Event::Collected { growth } | Event::Fixture { growth, .. } => {
                    self.used_gpu |= growth.device_memory != 0
                }
                Event::Test(test) => {
                    self.used_gpu |= test.growth.device_memory != 0;
                    running = None;
                    self.tests += 1;
                    self.failed += usize::from(test.failed);
                    self.skipped += usize::from(test.skipped);
                    self.ooms += usize::from(test.oom.is_some());
                    self.first_oom = self.first_oom.take().or_else(|| test.oom.clone());
                }
                Event::Blind { spot } if !self.blind_spots.contains(spot) => {
                    self.blind_spots.push(spot.clone())
                }
                _ => {}
            }
        }
        self.unfinished.extend(running.cloned());
    }

    /// An OOM has a cause, so beside an unexplained one, everything that the trace passes over is worth telling.
    fn note_blind_spots(&mut self, processes: &[Vec<Event>], threshold: Growth) {
        let limits = |change: &Change| change.setting == Setting::MemoryLimit;
        let is_explained = !self.leaks.is_empty() || self.changes.iter().any(limits);
        let Some(oom) = self.first_oom.as_ref().filter(|_| !is_explained) else { return };
        let growths = || processes.iter().flat_map(|events| tests(events)).map(|test| test.growth);
        let sum = |sizes: &mut dyn Iterator<Item = i64>| sizes.sum::<i64>().max(0).unsigned_abs();
        let small =
            sum(&mut growths().map(|it| it.device_memory).filter(|it| it.abs() < threshold.device_memory));
        let others = || Some(oom.total?.saturating_sub(oom.free?).saturating_sub(oom.own?));
        let spots = [
            format!(
                "leaks of less than {} a test, which came to {} in all; --threshold lowers that",
                size(threshold.device_memory.unsigned_abs()),
                size(small)
            ),
            match others() {
                Some(bytes) => format!("other processes, which held {} at the first OOM", size(bytes)),
                None => "other processes on the device".into(),
            },
            "what a test takes and returns while it runs, and gaps in an allocator's cache".into(),
            "the caches of allocators other than those of PyTorch, CuPy, RMM and JAX".into(),
        ];
        self.blind_spots.extend(spots);
    }
}
