//! Reads a log into [`Facts`], in one pass and in bounded memory.
//!
//! Each line is offered in turn to the framing, the GPU instruments, the test runner that is under way,
//! the watch for fatal signals, and last the rules. The first that claims it keeps it from the rest.

mod deaths;
mod facts;
mod framing;
mod limits;
mod lines;
mod order;
mod readings;
pub(crate) mod runners;
mod signals;
pub(crate) mod stack;

use std::io::{self, Read};

use firstfault_report::size;

use self::{
    deaths::Coroner,
    framing::{Framed, Framing},
    lines::Line,
    readings::Readings,
    runners::{Heard, Sessions},
    signals::Signals,
};
pub use self::{facts::*, order::*};
use crate::Rules;

/// Raised whenever a change to this module can change the facts of a log, so that cached ones are made anew.
pub const PARSER_VERSION: u32 = 1;

/// Words that flag a line for `deaths` and `readings`, as the rules' keywords do for the rules.
pub(crate) const MARKERS: &[&str] = &[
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
        sessions: Sessions::new(rules),
        coroner: Coroner::default(),
        signals: Signals::default(),
    };
    let mut totals = lines::for_each(log, rules, |line| {
        // Terminals and PowerShell pad lines, and many are known by how they end.
        reader.read(&Line { number: lines_before + line.number, text: line.text.trim_ascii_end(), ..line })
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
    sessions: Sessions<'a>,
    coroner: Coroner,
    signals: Signals,
}

impl Reader<'_> {
    fn read(&mut self, line: &Line<'_>) {
        match self.framing.read(line, &mut self.facts) {
            Framed::Output => self.read_output(line),
            Framed::Frame => {}
            Framed::StepEnded => self.end_step(),
            Framed::StepBegan(first_line) => {
                self.signals.forget_from(first_line);
                self.sessions.recorder.deaths.retain(|death| death.line < first_line);
                self.end_step();
            }
        }
    }

    fn read_output(&mut self, line: &Line<'_>) {
        if self.readings.read(line, &mut self.facts, &mut self.sessions.recorder) {
            return;
        }
        match self.sessions.read(line) {
            Heard::Mine | Heard::Last => {}
            Heard::Other if self.coroner.read(line, &mut self.sessions.recorder.deaths) => {}
            Heard::Captured | Heard::Other | Heard::Over => self.signals.read(line, self.rules),
        }
    }

    fn end_step(&mut self) {
        self.readings.finish(&mut self.facts);
        self.sessions.close();
        self.coroner.end_step();
    }

    fn finish(mut self, totals: &lines::Totals) -> Facts {
        self.end_step();
        let mut facts = Facts { lines: totals.lines, signals: self.signals.finish(), ..self.facts };
        if facts.steps.is_empty() {
            facts.steps.push(Step { line: 1, ..Step::default() });
        }
        facts.truncations.extend(totals.first_long_line.map(|line| {
            format!(
                "Only the first {} of a line is read, and line {line} is longer.",
                size(limits::LINE_BYTES as u64)
            )
        }));
        self.sessions.recorder.finish(&mut facts);
        facts
    }
}
