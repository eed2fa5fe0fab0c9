//! Gathers what a log shows of a refused allocation, and the lines that show it.

use firstfault_report::{Fingerprint, Kind, Operation, Quote};

use super::events::Observed;
use crate::{
    log::{Error, Facts, Instrument, Reading},
    sizes::{leading_size, size_after, size_before},
};

/// No GPU has this much memory.
const BEYOND_ANY_DEVICE: u64 = 1 << 40;
/// With nothing known of the device, a request this large may simply not fit it.
const HUGE: u64 = 16 << 30;
/// Other processes explain a refusal only if they hold this share of the device.
pub(super) const CROWDED: f64 = 0.25;

/// Whose the other processes on the device are.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Holder {
    #[default]
    Unknown,
    /// The other workers of the same test run.
    Worker,
    /// The job's own children.
    Child,
    /// They came after the job had begun.
    Newcomer,
    /// They were there before the tests, and nothing measured them at the failure.
    Predecessor,
}

/// A fingerprint, and where each part of it comes from.
#[derive(Default)]
pub(super) struct Clues {
    pub fingerprint: Fingerprint,
    /// Whether the error itself says that an allocator's limit was reached.
    pub names_limit: bool,
    /// Whether it says that other processes hold the device.
    pub names_others: bool,
    pub holder: Holder,
    /// All that the process holds on the device, in whichever allocator.
    pub own: Option<u64>,
    /// The line that shows which request failed.
    pub call: Option<Quote>,
    /// The lines that give the figures.
    pub figures: Vec<Quote>,
    /// nvidia-smi's line.
    pub device: Option<Quote>,
}

/// Whether a request makes the driver reserve address space for a pool.
pub(super) fn reserves_window(operation: Operation) -> bool {
    matches!(operation, Operation::CreatePool | Operation::DefaultPool | Operation::GraphAllocate)
}

/// What the process's allocator holds, in use or not.
pub(super) fn held(print: &Fingerprint) -> Option<u64> {
    Some(print.allocated?.saturating_add(print.cached.unwrap_or(0)))
}

pub(super) fn has_share(part: u64, share: f64, total: u64) -> bool {
    part as f64 >= share * total as f64
}

/// Whether a request is more than the device has, or than any has.
pub(super) fn is_oversized(print: &Fingerprint) -> bool {
    print.requested.is_some_and(|requested| requested > print.total.unwrap_or(BEYOND_ANY_DEVICE))
}

/// Whether a request may well be refused on an empty device.
pub(super) fn is_too_large(error: &Error, total: Option<u64>) -> bool {
    // This is asked of every victim, and most give no figure at all.
    if !error.text.bytes().any(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let print = figures_in(error, total).fingerprint;
    let is_huge = |requested| requested >= HUGE && held(&print).is_some_and(|held| held < requested / 4);
    is_oversized(&print) || print.total.is_none() && print.requested.is_some_and(is_huge)
}

/// Whether an error's figures show that most of what it could have had was taken already.
pub(super) fn shows_memory_taken(error: &Error, total: Option<u64>) -> bool {
    let Clues { fingerprint: print, names_limit, .. } = figures_in(error, total);
    let taken = print.total.zip(print.free).map(|(total, free)| total.saturating_sub(free)).or(held(&print));
    let room = print.total.or(print.requested.zip(taken).map(|(more, taken)| more.saturating_add(taken)));
    names_limit
        || print.limit.is_some()
        || taken.zip(room).is_some_and(|(taken, room)| has_share(taken, 0.5, room))
}

/// Whether an OOM is about the process's address space or its allocator's limit, and not the device.
pub(super) fn is_process_s_own_limit(error: &Error) -> bool {
    let Clues { fingerprint: print, names_limit, .. } = figures_in(error, None);
    names_limit || print.limit.is_some() || error.call.as_ref().is_some_and(|call| reserves_window(call.0))
}

fn figures_in(error: &Error, total: Option<u64>) -> Clues {
    let mut clues = Clues::default();
    if error.kind == Kind::Oom {
        clues.read_error(error);
    }
    clues.fingerprint.total = clues.fingerprint.total.or(total);
    clues
}

/// `incident` is the OOM to explain, followed by its victims.
pub(super) fn gather(incident: &[&Observed<'_>], facts: &Facts) -> Clues {
    let mut clues = Clues::default();
    clues.fingerprint.platform = facts.platform.clone();
    // An xfail's reason is its author's guess, so a real error comes first.
    let errors = || {
        incident.iter().filter(|it| it.event.status.is_failure()).chain(incident).filter_map(|it| it.error)
    };
    let instruments = || facts.readings.iter().filter(|reading| measures(reading, incident));
    let instrument_errors = instruments().filter_map(|reading| reading.error.as_ref());
    if let Some(call) = errors().chain(instrument_errors).find_map(|error| error.call.as_ref()) {
        (clues.fingerprint.call, clues.call) = (Some(call.0), Some(call.1.clone()));
    }
    if let Some(error) = errors().find(|error| error.kind == Kind::Oom) {
        clues.read_error(error);
    }
    if let Some(reading) = instruments().next() {
        clues.read_instrument(reading);
    }
    clues.read_smi(incident[0].event.line, facts);
    clues
}

/// Whether a reading was taken for this incident, and not for an unrelated error.
fn measures(reading: &Reading, incident: &[&Observed<'_>]) -> bool {
    match &reading.test {
        Some((test, _)) => incident.iter().any(|it| it.is_of(test)),
        None => {
            reading.instrument == Instrument::Allocator
                && incident.iter().any(|it| it.quote().line == reading.line)
        }
    }
}

impl Clues {
    fn read_error(&mut self, error: &Error) {
        let (text, print) = (&*error.text, &mut self.fingerprint);
        let before = |labels: &[&str]| labels.iter().find_map(|label| size_before(text, label));
        let after = |labels: &[&str]| labels.iter().find_map(|label| size_after(text, label));
        print.requested = requested(text);
        print.total = total(text);
        print.free = before(&[" is free", " free;"]);
        print.limit = before(&[" allowed;"])
            .or(after(&["limit set to: ", "max allowed: "]))
            .or_else(|| bytes_after(text, "limit="));
        // Old CuPy counts the request in its total.
        let old_cupy = after(&["(total "]).map(|total| total.saturating_sub(print.requested.unwrap_or(0)));
        print.allocated = before(&[" is allocated by ", " already allocated"])
            .or(after(&["allocated so far: ", "MPS allocated: "]))
            .or(old_cupy);
        let reserved = before(&[" reserved in total"])
            .map(|reserved| reserved.saturating_sub(print.allocated.unwrap_or(0)));
        print.cached = before(&[" is reserved by ", " cached)"]).or(reserved);
        print.others = other_processes(text, held(print).unwrap_or(0));
        self.own = after(&["this process has "]);
        if let Some((free, total)) = startup_figures(text) {
            // The process has allocated nothing yet, so whatever is missing is somebody else's.
            (print.free, print.total, print.others) =
                (Some(free), Some(total), Some(total.saturating_sub(free)));
        }
        self.names_limit = text.to_ascii_lowercase().contains("maximum pool size");
        self.names_others = text.contains("occupied by other processes");
        if self.names_limit || print.requested.or(print.free).is_some() {
            self.figures.push(Quote { line: error.line, text: text.to_owned() });
        }
    }

    fn read_instrument(&mut self, reading: &Reading) {
        let print = &mut self.fingerprint;
        print.requested = print.requested.or(reading.requested);
        print.free = print.free.or(reading.free);
        print.total = print.total.or(reading.total);
        print.allocated = print.allocated.or(reading.allocated);
        (print.address_space, print.address_space_limit) =
            (reading.address_space, reading.address_space_limit);
        // A process cannot hold more of the device than it has address space for.
        let used = reading.total.zip(reading.free).map(|(total, free)| total.saturating_sub(free));
        let beyond_own =
            used.zip(reading.own.or(reading.address_space)).and_then(|(used, own)| used.checked_sub(own));
        print.others = reading.others.max(beyond_own).or(print.others);
        self.own = self.own.or(reading.own);
        let holds_most = |part: Option<u64>| {
            part.zip(print.others).is_some_and(|(part, all)| has_share(part, 0.5, all.max(1)))
        };
        if holds_most(reading.children) {
            self.holder = Holder::Child;
        } else if holds_most(reading.workers) {
            self.holder = Holder::Worker;
        }
        self.figures.extend(reading.figures.clone());
        for (operation, worked, quote) in &reading.tried {
            if *worked { &mut print.still_worked } else { &mut print.also_failed }.push(*operation);
            if !worked || *operation == Operation::ReserveWindow {
                self.figures.push(quote.clone());
            }
        }
    }

    /// Uses the last table before the failure, and of its GPUs the emptiest, as the log does not say which was used.
    fn read_smi(&mut self, failure_line: u64, facts: &Facts) {
        let tables = || facts.readings.iter().filter(|it| it.instrument == Instrument::NvidiaSmi);
        let session_start =
            facts.sessions.iter().map(|session| session.line).take_while(|&line| line <= failure_line).last();
        let before: Vec<_> =
            tables().take_while(|it| it.line < session_start.unwrap_or(failure_line)).collect();
        let last_table = before.chunk_by(|a, b| b.line - a.line <= GPU_ROWS).next_back().unwrap_or_default();
        let print = &mut self.fingerprint;
        if let Some(gpu) = last_table.iter().max_by_key(|gpu| gpu.free) {
            let (total, free) = (gpu.total.unwrap_or(0), gpu.free.unwrap_or(0));
            let used = total.saturating_sub(free);
            // Whoever was on the device then may have left since, and an empty device may have filled.
            let unexplained = || Some(print.total?.saturating_sub(print.free?).saturating_sub(held(print)?));
            let still_there = used.min(unexplained().unwrap_or(used));
            let is_crowded = |others: u64| has_share(others, CROWDED, total);
            let holder = match (is_crowded(still_there), print.others.is_some_and(is_crowded)) {
                (true, false) => Holder::Predecessor,
                (false, true) if !is_crowded(used) => Holder::Newcomer,
                _ => Holder::Unknown,
            };
            if holder == Holder::Predecessor {
                print.others = Some(still_there);
            }
            self.holder = if self.holder == Holder::Unknown { holder } else { self.holder };
            self.device = gpu.figures.clone().filter(|_| {
                is_crowded(still_there)
                    || is_oversized(&Fingerprint { total: print.total.or(gpu.total), ..print.clone() })
            });
        }
        print.total = print.total.or_else(|| tables().filter_map(|gpu| gpu.total).max());
    }
}

/// The most lines that a GPU takes in nvidia-smi's table.
const GPU_ROWS: u64 = 5;

fn requested(text: &str) -> Option<u64> {
    let labels =
        ["to allocate ", "allocating ", "CUDA calloc ", "memory of length ", "more than ", "request for "];
    let with_unit = labels.iter().find_map(|label| size_after(text, label));
    with_unit.or_else(|| text.contains(" on device ").then(|| bytes_after(text, "memory to allocate "))?)
}

/// XLA gives some sizes with no unit.
fn bytes_after(text: &str, label: &str) -> Option<u64> {
    text.split_once(label)?.1.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
}

fn total(text: &str) -> Option<u64> {
    // PyTorch spelt it `capacty` for a while.
    size_after(text, "total capacity of ")
        .or_else(|| size_after(text, "total capacty of "))
        .or_else(|| size_before(text, " total capacity;"))
        .or_else(|| size_after(text, "maximum allowed buffer size of "))
}

/// What PyTorch says that other processes hold. In a container it can list its own process under a
/// foreign pid, so unless it has also named itself, the smallest entry that could be its own is left out.
fn other_processes(text: &str, own: u64) -> Option<u64> {
    let listed = text
        .split("Process ")
        .skip(1)
        .filter_map(|entry| size_after(entry.split_once(" in use")?.0, " has "));
    let listed: Vec<u64> = listed.collect();
    let all = listed.iter().fold(0, |all: u64, &size| all.saturating_add(size));
    if text.contains("this process has") {
        return Some(all);
    }
    let itself = listed.iter().filter(|&&size| size >= own).min().unwrap_or(&0);
    (!listed.is_empty()).then(|| all - itself)
}

/// vLLM's `Free memory on device (4.51/22.05 GiB) on startup`, as free and total.
fn startup_figures(text: &str) -> Option<(u64, u64)> {
    let (_, figures) = text.split_once(") on startup")?.0.rsplit_once('(')?;
    let (free, total) = figures.split_once('/')?;
    let (_, unit) = total.split_once(' ')?;
    Some((leading_size(&format!("{free} {unit}"))?, leading_size(total)?))
}
