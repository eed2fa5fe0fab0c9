//! The parts of a log that a brief quotes: the first fault's traceback, and its step's script and ending.

use std::{collections::BTreeMap, io::Read, ops::RangeInclusive};

use anyhow::Result;
use firstfault_engine::log::{Facts, Step};
use firstfault_report::answer::LogLine;

use crate::answers::lines::{Lines, quoted, rank_by};

/// How far from its error a traceback is followed, each way.
const REACH: u64 = 400;
/// The lines before and after an error that has no traceback.
const CONTEXT: (u64, u64) = (10, 14);
/// How much of a step's end is quoted: after a test's failure, only the runner's totals and the exit code matter.
const ENDING_LINES: u64 = 15;
const ENDING_LINES_OF_TESTS: u64 = 2;
const OTHER_ERRORS: usize = 8;
const SCRIPT_LINES: u64 = 40;

const OPENING: &str = "Traceback (most recent call last)";
const CHAINING: [&str; 2] =
    ["During handling of the above exception", "The above exception was the direct cause"];
/// How the lines of a stack begin that are not indented, where the stack follows its error.
const STACK_OPENINGS: [&str; 8] = [
    "Caused by",
    "Current thread",
    "Thread 0x",
    "goroutine ",
    "stack backtrace",
    "Stack ",
    "frame #",
    "Exception raised",
];

/// The fault that a brief is about.
pub(super) struct Fault<'a> {
    pub line: u64,
    pub text: &'a str,
    pub test: Option<&'a str>,
}

#[derive(Default)]
pub(super) struct Excerpts {
    pub traceback: Vec<LogLine>,
    pub other_errors: Vec<LogLine>,
    pub ending: Vec<LogLine>,
    pub script: Vec<LogLine>,
}

/// Some lines of a log, by their numbers.
struct Window(BTreeMap<u64, String>);

pub(super) fn read(
    log: impl Read,
    facts: &Facts,
    step: Option<&Step>,
    fault: Option<Fault<'_>>,
    other_errors: &[u64],
) -> Result<Excerpts> {
    let near = |line: u64| line.saturating_sub(REACH)..=line + REACH;
    let report = fault.as_ref().and_then(|fault| runners_report(facts, fault));
    let script = step.map(|step| step.line..=step.line + SCRIPT_LINES);
    let ending = step.map(|step| {
        let exit = step.exit.as_ref().map(|(_, quote)| quote).or(step.stop.as_ref().map(|(_, quote)| quote));
        let last = step.end_line.max(exit.map_or(0, |quote| quote.line));
        last.saturating_sub(if report.is_some() { ENDING_LINES_OF_TESTS } else { ENDING_LINES } - 1)
            .max(step.line)..=last
    });
    let others = other_errors.iter().map(|&line| line..=line + 1);
    let wanted = [fault.as_ref().map(|fault| near(fault.line)), report.clone(), script, ending.clone()];
    let window = Window::read(log, &wanted.into_iter().flatten().chain(others.clone()).collect::<Vec<_>>())?;

    let traceback = fault.map(|fault| window.traceback(&fault, report, step)).unwrap_or_default();
    let script = step.map(|step| window.script(step)).unwrap_or_default();
    let mut ending = window.quote(ending.into_iter().flatten());
    ending.retain(|line| traceback.iter().chain(&script).all(|shown| shown.line != line.line));
    rank_by(&mut ending, |line| std::cmp::Reverse(line.line));
    let is_shown = |line: u64| traceback.iter().chain(&ending).any(|shown| shown.line == line);
    let others: Vec<_> = others.filter(|lines| !is_shown(*lines.start())).take(OTHER_ERRORS).collect();
    let mut other_errors = window.quote(others.iter().cloned().flatten().filter(|&line| !is_shown(line)));
    rank_by(&mut other_errors, |line| others.iter().position(|lines| lines.contains(&line.line)));
    other_errors.dedup_by_key(|line| line.line);
    Ok(Excerpts { traceback, other_errors, ending, script })
}

/// The lines in which the test runner reports on the fault's test.
fn runners_report(facts: &Facts, fault: &Fault<'_>) -> Option<RangeInclusive<u64>> {
    let results = facts.sessions.iter().flat_map(|session| &session.results);
    let reports = results.filter_map(|result| {
        let (first, last) = result.report?;
        let has_fault = (first..=last).contains(&fault.line);
        let is_its = fault.test.is_some() && result.test.as_deref() == fault.test;
        (has_fault || is_its).then_some((!has_fault, first, last))
    });
    let (lacks_fault, first, last) = reports.min()?;
    // Where the fault is deep in a test's captured output, its own traceback is the one that matters.
    (lacks_fault || fault.line - first <= REACH).then(|| first..=last.min(first + 2 * REACH))
}

impl Window {
    fn read(log: impl Read, wanted: &[RangeInclusive<u64>]) -> Result<Self> {
        /// Enough for a long line's cause to be found in it.
        const KEPT_BYTES: usize = 64 << 10;
        let last = wanted.iter().map(|range| *range.end()).max().unwrap_or(0);
        let (mut lines, mut kept) = (Lines::new(log), BTreeMap::new());
        while let Some(line) = lines.next_line()?.filter(|line| line.number <= last) {
            if wanted.iter().any(|range| range.contains(&line.number)) {
                let mut text = line.text();
                text.truncate(text.floor_char_boundary(KEPT_BYTES));
                kept.insert(line.number, text);
            }
        }
        Ok(Self(kept))
    }

    fn text(&self, line: u64) -> &str {
        self.0.get(&line).map_or("", String::as_str)
    }

    /// Blank lines and the runner's folding marks say nothing.
    fn quote(&self, lines: impl IntoIterator<Item = u64>) -> Vec<LogLine> {
        let lines = lines.into_iter().filter(|&line| !matches!(self.text(line).trim(), "" | "##[endgroup]"));
        lines.map(|line| quoted(line, self.text(line), None)).collect()
    }

    fn traceback(
        &self,
        fault: &Fault<'_>,
        report: Option<RangeInclusive<u64>>,
        step: Option<&Step>,
    ) -> Vec<LogLine> {
        let numbers: Vec<_> = match &report {
            Some(report) if report.contains(&fault.line) => report.clone().collect(),
            Some(report) => report.clone().chain(self.python_traceback(fault.line).0).collect(),
            None => self.around(fault.line, step),
        };
        let mut lines = self.quote(numbers.into_iter().filter(|&line| line != fault.line));
        lines.push(quoted(fault.line, self.text(fault.line), Some(&|text| text.find(fault.text.trim()))));
        lines.sort_by_key(|line| line.line);
        lines.dedup_by_key(|line| line.line);
        let centre = report.filter(|it| !it.contains(&fault.line)).map_or(fault.line, |it| *it.start());
        // Where room is short, frames and errors outlast the source and the output between them.
        rank_by(&mut lines, |line| {
            let distance = line.line.abs_diff(centre).min(line.line.abs_diff(fault.line));
            (!line.marked, if is_frame_or_error(&line.text) { distance } else { 6 * distance })
        });
        lines
    }

    /// An error's traceback if it has one, and its nearest lines in any case.
    fn around(&self, error: u64, step: Option<&Step>) -> Vec<u64> {
        let step = step.filter(|step| (step.line..=step.end_line).contains(&error));
        let (first, last) = step.map_or((1, u64::MAX), |step| (step.line, step.end_line));
        let (traceback, prefix) = self.python_traceback(error);
        let before = if traceback.is_empty() { CONTEXT.0 } else { 0 };
        // What other processes print next is in the chain.
        let is_own = |&line: &u64| self.text(line).starts_with(prefix);
        let is_stack = |&line: &u64| {
            let text = self.text(line);
            text.is_empty()
                || text.starts_with([' ', '\t'])
                || STACK_OPENINGS.iter().any(|it| text.contains(it))
        };
        let stack_end = (error + 1..error + REACH).take_while(is_stack).last().unwrap_or(error);
        let near = error.saturating_sub(before).max(first)..=stack_end.max(error + CONTEXT.1).min(last);
        traceback.into_iter().chain(near.filter(is_own)).collect()
    }

    /// The lines of the traceback that ends in this one, and of those that it is chained to. Where processes
    /// write at once, only those with its own prefix, which is given too.
    fn python_traceback(&self, error: u64) -> (Vec<u64>, &str) {
        let above = |end: u64| (error.saturating_sub(REACH)..end).rev();
        let prefix = |line: u64| self.text(line).split_once(OPENING).map(|(prefix, _)| prefix);
        let mut openings = above(error).filter_map(|line| Some((line, prefix(line)?)));
        let own = openings.clone().find(|(_, prefix)| self.text(error).starts_with(prefix));
        let Some((mut start, shared)) = own.or(openings.next().map(|(line, _)| (line, ""))) else {
            return Default::default();
        };
        let shared = shared.trim_end();
        let is_own = |line: &u64| self.text(*line).starts_with(shared);
        // An error's message can take a few lines, but a traceback that ended long before is another error's.
        let last_frame =
            above(error).filter(is_own).take(8).find(|&line| self.text(line).contains("File \""));
        if last_frame.is_none_or(|frame| frame < start) {
            return Default::default();
        }
        while above(start)
            .filter(is_own)
            .take(3)
            .any(|line| CHAINING.iter().any(|it| self.text(line).contains(it)))
            && let Some(earlier) = above(start).filter(is_own).find(|&line| prefix(line).is_some())
        {
            start = earlier;
        }
        ((start..error).filter(is_own).collect(), shared)
    }

    /// GitHub echoes a script under its heading, and then the shell and the environment.
    fn script(&self, step: &Step) -> Vec<LogLine> {
        let is_script =
            |&line: &u64| !["shell: ", "env:", "##["].iter().any(|it| self.text(line).starts_with(it));
        let heading = self.text(step.line);
        let mut lines = match heading.starts_with("##[group]Run ") {
            true => self.quote((step.line + 1..=step.line + SCRIPT_LINES).take_while(is_script)),
            false => Vec::new(),
        };
        if !step.command.is_empty() && lines.first().is_none_or(|first| first.text.trim() == "with:") {
            lines.insert(0, quoted(step.line, &step.command, None));
        }
        rank_by(&mut lines, |line| line.line);
        lines
    }
}

fn is_frame_or_error(text: &str) -> bool {
    let place = text.split_once(": ").map_or(text.trim_end_matches(':'), |(place, _)| place);
    let is_place = place.rsplit_once(':').is_some_and(|(_, line)| line.parse::<u32>().is_ok());
    is_place
        || ["E ", "> ", "___"].iter().any(|it| text.starts_with(it))
        || ["File \"", OPENING, "Error", "Caused by"].iter().any(|it| text.contains(it))
}
