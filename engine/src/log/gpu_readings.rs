//! Measurements of GPU memory: nvidia-smi's table, cuda-python's OOM checker, and firstfault's plugin.

use std::sync::Arc;

use firstfault_report::{Operation, Phase};
use serde::Deserialize;

use super::{
    facts::{Facts, Instrument, Reading},
    limits::{REPORTS, excerpt},
    line::Line,
    process::Output,
    runners::Recorder,
};
use crate::{
    scan,
    sizes::{leading_size, size_after},
};

/// The words without which a line begins no reading.
pub const MARKERS: &[&str] = &[
    "| nvidia-smi",
    "driver mode verified",
    "first cuda_error_out_of_memory",
    "would exceed allowed memory",
    "[firstfault]",
];

/// Past this, a banner has lost its closing rule.
const LONGEST_BANNER: u64 = 60;
const LONGEST_ALLOCATOR_REPORT: u64 = 6;

/// The line that the pytest plugin prints for each distinct OOM.
#[derive(Deserialize)]
struct PluginLine {
    test: Option<String>,
    phase: Option<Phase>,
    #[serde(default)]
    error: String,
    #[serde(default)]
    frames: Vec<String>,
    free: Option<u64>,
    total: Option<u64>,
    address_space: Option<u64>,
    address_space_limit: Option<u64>,
    own: Option<u64>,
    holders: Option<Vec<Holder>>,
}

/// Another process that has memory on the device.
#[derive(Deserialize)]
struct Holder {
    bytes: u64,
    #[serde(default)]
    relation: String,
}

#[derive(Default)]
pub struct Readings {
    /// A reading that goes on over the next lines.
    open: Option<Reading>,
    in_smi_table: bool,
    /// The process that is printing either.
    process: Option<Arc<str>>,
}

impl Readings {
    pub fn is_under_way(&self) -> bool {
        self.open.is_some() || self.in_smi_table
    }

    /// Takes a line, and says whether it belongs to an instrument alone.
    #[inline]
    pub fn read(&mut self, output: &Output<'_>, facts: &mut Facts, recorder: &mut Recorder<'_>) -> bool {
        let line = &output.message();
        self.is_under_way() && self.process == output.process() && self.go_on(line, facts, recorder)
            || line.flagged && self.begin(output, facts, recorder)
    }

    fn go_on(&mut self, line: &Line<'_>, facts: &mut Facts, recorder: &mut Recorder<'_>) -> bool {
        if let Some(reading) = &mut self.open {
            let (in_banner, age) = (reading.instrument == Instrument::Banner, line.number - reading.line);
            let goes_on = if in_banner {
                read_banner(reading, line, recorder) && age < LONGEST_BANNER
            } else {
                read_allocator(reading, line);
                age < LONGEST_ALLOCATOR_REPORT
            };
            if !goes_on {
                self.finish(facts);
            }
            if in_banner {
                return true;
            }
        }
        self.in_smi_table &= line.text.starts_with(['|', '+']);
        if self.in_smi_table {
            read_smi(line, facts);
        }
        self.in_smi_table
    }

    pub fn finish(&mut self, facts: &mut Facts) {
        if let Some(reading) = self.open.take() {
            keep(reading, facts);
        }
    }

    fn begin(&mut self, output: &Output<'_>, facts: &mut Facts, recorder: &mut Recorder<'_>) -> bool {
        let line = &output.message();
        let text = line.text;
        let reading = |instrument| Reading { instrument, line: line.number, ..Reading::default() };
        if text.starts_with("| NVIDIA-SMI ") {
            let version = ["Driver Version:", "KMD Version:"].iter().find_map(|label| text.split_once(label));
            facts.platform.driver =
                version.and_then(|(_, rest)| rest.split_whitespace().next()).map(Into::into);
            (self.in_smi_table, self.process) = (true, output.process());
        } else if let Some(mode) = text.strip_prefix("Driver mode verified: ") {
            facts.platform.driver_mode = Some(excerpt(mode).to_owned());
        } else if text.ends_with(": first CUDA_ERROR_OUT_OF_MEMORY of this session") {
            self.finish(facts);
            (self.open, self.process) = (Some(reading(Instrument::Banner)), output.process());
        } else if let Some(plugin) = scan::split_once(text, "[firstfault] oom ")
            .and_then(|(_, json)| read_plugin(json, line, recorder))
        {
            keep(plugin, facts);
        } else {
            if text.contains("would exceed allowed memory") {
                self.finish(facts);
                (self.open, self.process) = (Some(reading(Instrument::Allocator)), output.process());
            }
            return false;
        }
        true
    }
}

fn keep(reading: Reading, facts: &mut Facts) {
    if facts.readings.len() < REPORTS {
        facts.readings.push(reading);
    }
}

/// Reads a row of nvidia-smi's table.
fn read_smi(line: &Line<'_>, facts: &mut Facts) {
    let mut cells = line.text.split('|').skip(1).map(str::trim);
    let (Some(first), Some(second)) = (cells.next(), cells.next()) else { return };
    if let Some((used, total)) =
        second.split_once(" /").and_then(|(used, total)| Some((leading_size(used)?, leading_size(total)?)))
    {
        let (free, total) = (Some(total.saturating_sub(used)), Some(total));
        keep(
            Reading { line: line.number, free, total, figures: Some(line.quote()), ..Reading::default() },
            facts,
        );
    } else if let Some((name, mode)) = first.strip_prefix("0 ").and_then(|rest| rest.rsplit_once(' '))
        && second.contains(':')
    {
        facts.platform.gpu = Some(name.trim().to_owned());
        if matches!(mode, "TCC" | "WDDM" | "MCDM") {
            facts.platform.driver_mode = Some(mode.to_owned());
        }
    }
}

/// Reads a line of either version of the checker's banner, and says whether the banner goes on.
fn read_banner(reading: &mut Reading, line: &Line<'_>, recorder: &mut Recorder<'_>) -> bool {
    let text = line.text.trim();
    if let Some(test) = text.strip_prefix("test:") {
        reading.test = Some((excerpt(test).into(), line.quote()));
    } else if let Some(phase) = text.strip_prefix("phase:") {
        reading.phase = phase.trim().parse().ok();
    } else if let Some(error) = text.strip_prefix("exception:") {
        reading.error = Some(recorder.error(line.number, error));
    } else if let Some(result) = text.strip_prefix("cuMemGetInfo() -> ") {
        // The first version prints the call's tuple, and the second a sentence.
        let mut numbers = result.trim_end_matches(')').rsplit(", ").map(|number| number.parse().ok());
        reading.total = size_after(result, "total=").or(numbers.next().flatten());
        reading.free = size_after(result, "free=").or(numbers.next().flatten());
        reading.figures = reading.free.map(|_| line.quote());
    } else if let Some((call, result)) = text.split_once(" -> ")
        && let Some(operation) = probed_operation(call)
    {
        reading.tried.push((operation, result.starts_with("ok"), line.quote()));
    }
    !(text.starts_with("====") && reading.test.is_some())
}

fn probed_operation(call: &str) -> Option<Operation> {
    Some(match call.split_once('(')? {
        ("small cuMemAlloc", _) => Operation::SmallAllocate,
        ("cuMemAddressReserve", arguments) if arguments.contains("pool window") => Operation::ReserveWindow,
        ("cuMemAddressReserve", _) => Operation::ReserveGranule,
        ("cuDeviceGetDefaultMemPool", _) => Operation::DefaultPool,
        ("cuMemPoolCreate", _) => Operation::CreateCappedPool,
        _ => return None,
    })
}

/// Reads one of the lines of figures that PyTorch's asynchronous allocator prints after its error.
fn read_allocator(reading: &mut Reading, line: &Line<'_>) {
    let Some((label, figure)) = line.text.trim_start_matches(['E', ' ']).split_once(':') else { return };
    let field = match label.trim_end() {
        "Currently allocated" => &mut reading.allocated,
        "Requested" => &mut reading.requested,
        "Device limit" => &mut reading.total,
        "Free (according to CUDA)" => {
            reading.figures = Some(line.quote());
            &mut reading.free
        }
        _ => return,
    };
    *field = leading_size(figure);
}

fn read_plugin(json: &str, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Option<Reading> {
    let plugin: PluginLine = serde_json::Deserializer::from_str(json).into_iter().next()?.ok()?;
    // JSON may have escaped the error, and a quotation must be the line's own text.
    let is_verbatim = line.text.contains(&plugin.error);
    let mut error = recorder.error(line.number, if is_verbatim { &plugin.error } else { line.text });
    if let Some(operation) = plugin.frames.iter().find_map(|function| recorder.operation(function)) {
        error.call.get_or_insert_with(|| Box::new((operation, line.quote())));
    }
    let held_by = |relation: Option<&str>| {
        let holders =
            plugin.holders.as_ref()?.iter().filter(|it| relation.is_none_or(|own| own == it.relation));
        Some(holders.fold(0, |all: u64, holder| all.saturating_add(holder.bytes)))
    };
    Some(Reading {
        instrument: Instrument::Plugin,
        own: plugin.own,
        others: held_by(None),
        children: held_by(Some("child")),
        workers: held_by(Some("worker")),
        line: line.number,
        test: plugin.test.map(|test| (test.into(), line.quote())),
        phase: plugin.phase,
        error: Some(error),
        free: plugin.free,
        total: plugin.total,
        address_space: plugin.address_space,
        address_space_limit: plugin.address_space_limit,
        figures: Some(line.quote()),
        ..Reading::default()
    })
}
