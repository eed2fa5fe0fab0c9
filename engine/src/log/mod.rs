//! Reads a log into [`Facts`], in one pass and in bounded memory.
//!
//! A line that is not the CI service's own framing is first traced to its process. It is then offered in turn
//! to the GPU instruments, that process's test runner, the watch for fatal signals, and last the rules. The
//! first that claims it keeps it from the rest.

mod deaths;
mod facts;
mod framing;
mod limits;
mod lines;
mod order;
mod process;
mod readings;
mod review;
pub(crate) mod runners;
mod signals;
pub(crate) mod stack;
mod streams;
mod supplement;
mod tail;
mod traceback;
mod versions;
mod wording;

use std::io::{self, Read};

use firstfault_report::size;

use self::{
    deaths::Coroner,
    framing::{Framed, Framing},
    lines::Line,
    process::Output,
    readings::Readings,
    runners::{GoEvent, Heard, InnerSession, Recorder},
    signals::Signals,
    streams::Streams,
    versions::Versions,
};
pub use self::{facts::*, lines::push_clean, order::*};
pub(crate) use self::{
    framing::{POST_STEP, exit_code_in, stop_in},
    process::are_related,
    wording::{first_format_shape, shape},
};
use crate::Rules;

/// Raised whenever a change to this module can change the facts of a log, so that cached ones are made anew.
pub const PARSER_VERSION: u32 = 2;

/// Words that flag a line for the reader's own parts, as the rules' keywords do for the rules.
pub(crate) fn markers<'a>() -> impl Iterator<Item = &'a str> {
    MARKERS
        .iter()
        .chain(versions::MARKERS)
        .copied()
        .chain(framing::markers())
        .map(|marker| -> &'a str { marker })
}

const MARKERS: &[&str] = &[
    traceback::OPENING,
    traceback::FRAME,
    traceback::IGNORED,
    "test session starts",
    "= failures =",
    "short test summary",
    "=] running ",
    "=== run ",
    "test project ",
    "fatal python error",
    "windows fatal exception",
    "+ timeout +",
    "timeout (",
    "segmentation fault",
    "aborted",
    "bus error",
    "illegal instruction",
    "floating point exception",
    "killed",
    "| nvidia-smi",
    "driver mode verified",
    "first cuda_error_out_of_memory",
    "would exceed allowed memory",
    "[firstfault]",
];

/// Reads a log of UTF-8 text. Bytes that are not UTF-8 are read as Latin-1.
pub fn read(log: impl Read, rules: &Rules) -> io::Result<Facts> {
    read_after(0, log, rules)
}

/// Reads a log that starts after so many lines of its file.
pub(crate) fn read_after(lines_before: u64, log: impl Read, rules: &Rules) -> io::Result<Facts> {
    let mut reader = Reader {
        rules,
        facts: Facts::default(),
        framing: Framing::default(),
        readings: Readings::default(),
        streams: Streams::default(),
        inner_session: InnerSession::default(),
        recorder: Recorder::new(rules),
        coroner: Coroner::default(),
        signals: Signals::new(rules),
        versions: Versions::default(),
    };
    let mut totals = lines::for_each(log, rules, |line, has_marker, ahead| {
        // Terminals and PowerShell pad lines, and many are known by how they end.
        reader.read(
            &Line { number: lines_before + line.number, text: line.text.trim_ascii_end(), ..line },
            has_marker,
            ahead,
        )
    })?;
    totals.lines += lines_before;
    totals.first_long_line = totals.first_long_line.map(|line| lines_before + line);
    Ok(reader.finish(&totals))
}

struct Reader<'a> {
    rules: &'a Rules,
    facts: Facts,
    framing: Framing,
    readings: Readings,
    streams: Streams,
    inner_session: InnerSession,
    recorder: Recorder<'a>,
    coroner: Coroner,
    signals: Signals<'a>,
    versions: Versions,
}

impl Reader<'_> {
    fn read(&mut self, line: &Line<'_>, has_marker: bool, ahead: &str) {
        match self.framing.read(&Line { flagged: has_marker, ..*line }, &mut self.facts) {
            Framed::Output => self.read_output(line, has_marker, ahead, false),
            Framed::Error(text) => self.read_output(&Line { text, ..*line }, has_marker, ahead, true),
            Framed::Frame => {}
            Framed::StepEnded(step, next_line) => {
                // What seemed to be output has turned out to be the next script's echo.
                self.signals.forget_from(next_line);
                let deaths = &mut self.recorder.deaths;
                deaths.truncate(deaths.partition_point(|death| death.line < next_line));
                self.end_step(*step, false);
            }
        }
    }

    fn read_output(&mut self, line: &Line<'_>, has_marker: bool, ahead: &str, is_error: bool) {
        // A rule's keyword means nothing to the parts that have markers of their own.
        let by_marker = Line { flagged: has_marker, ..*line };
        let route = self.streams.route(&by_marker, ahead);
        let output = Output::new(by_marker, route.prefix_end);
        self.versions.read(&output.message());
        let Some(Line { text, .. }) = self.inner_session.filter(&output, ahead) else { return };
        if let Some(event) = GoEvent::parse(output.message().text) {
            return self.read_go_event(&event, line, has_marker);
        }
        if !self.readings.read(&output, &mut self.facts, &mut self.recorder) {
            let heard = self.streams.read(&Line { text, ..*line }, route, &mut self.recorder);
            if text.len() == line.text.len() {
                self.read_unclaimed(heard, output, line.flagged, is_error);
            }
        }
    }

    fn read_go_event(&mut self, event: &GoEvent, line: &Line<'_>, has_marker: bool) {
        for text in &mut event.lines() {
            let line = Line { text: &text, ..*line };
            let heard = self.streams.read_as(&event.package, &line, &mut self.recorder);
            self.read_unclaimed(
                heard,
                Output::new(Line { flagged: has_marker, ..line }, 0),
                line.flagged,
                false,
            );
        }
    }

    /// Takes a line after its runner has. The line is flagged if it has a marker.
    fn read_unclaimed(&mut self, heard: Heard, mut output: Output<'_>, has_keyword: bool, is_error: bool) {
        match heard {
            Heard::Mine | Heard::Last => {}
            Heard::Other if self.coroner.read(&output, &self.signals.tail, &mut self.recorder.deaths) => {}
            Heard::Captured | Heard::Other | Heard::Over => {
                output.line.flagged = has_keyword;
                self.signals.read(&output, is_error);
            }
        }
    }

    fn end_step(&mut self, step: Step, is_last: bool) {
        self.readings.finish(&mut self.facts);
        self.signals.end_step(step.failed() || is_last && !self.facts.complete, &self.streams.prefixes);
        self.streams.close(&mut self.recorder);
        (self.coroner, self.inner_session) = Default::default();
        let is_gap = step.output_lines == 0 && step.command.is_empty() && !step.failed();
        if !is_gap || is_last && self.facts.steps.is_empty() {
            // The last steps are the ones that fail.
            self.facts.steps.truncate(limits::SECTIONS - 1);
            self.facts.steps.push(step);
        }
    }

    fn finish(mut self, totals: &lines::Totals) -> Facts {
        let last = self.framing.finish();
        self.end_step(last, true);
        let mut facts = Facts { lines: totals.lines, versions: self.versions.finish(), ..self.facts };
        self.signals.finish(&mut facts);
        facts.truncations.extend(totals.first_long_line.map(|line| {
            format!(
                "Only the first {} of a line is read, and line {line} is longer.",
                size(limits::LINE_BYTES as u64)
            )
        }));
        self.recorder.finish(&mut facts);
        review::mark_retries(&mut facts);
        review::note_tests_before_faults(&mut facts);
        review::sort_collection_errors(&mut facts, self.rules);
        facts
    }
}
