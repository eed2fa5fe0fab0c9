//! Tells which process printed a line, from what stands before its message.
//!
//! A launcher puts a *prefix* before every line that it passes on. That can be any text, so `prefix` learns it
//! from the log. A logger puts a *header* before its own records. Headers come and go from line to line, and
//! are known by their form.

mod header;
mod name;

use std::sync::Arc;

pub(super) use self::{
    header::length as header_length,
    name::{is_level, varies, write_name},
};
use super::line::Line;
use crate::rules::{Cue, Hit, Listener};

/// A line of some process's output.
#[derive(Clone, Copy)]
pub(super) struct Output<'a> {
    /// The whole line.
    pub line: Line<'a>,
    prefix_end: usize,
    header_end: usize,
}

impl<'a> Output<'a> {
    /// `prefix_end` is where the line's learned prefix ends, or 0.
    #[inline(always)]
    pub fn new(line: Line<'a>, prefix_end: usize) -> Self {
        Self { line, prefix_end, header_end: prefix_end + header::length(&line.text[prefix_end..]) }
    }

    /// The same, flagged if one of this listener's markers is among its hits.
    #[inline]
    pub fn for_listener(&self, listener: Listener, hits: &[Hit]) -> Self {
        Self { line: Line { flagged: Cue::Marker(listener).is_among(hits), ..self.line }, ..*self }
    }

    /// What the process said.
    pub fn message(&self) -> Line<'a> {
        self.line.skip(self.header_end)
    }

    /// The same with its header, if it has one.
    pub fn with_header(&self) -> Option<Line<'a>> {
        (self.header_end > self.prefix_end).then(|| self.line.skip(self.prefix_end))
    }

    /// All that stands before the message.
    pub fn label(&self) -> &'a str {
        &self.line.text[..self.header_end]
    }

    /// The process, if the line names one.
    pub fn process(&self) -> Option<Arc<str>> {
        let mut name = String::new();
        write_name(self.label(), &mut name);
        (!name.is_empty()).then(|| name.into())
    }

    /// The process's own time of day, in milliseconds.
    pub fn clock(&self) -> Option<u32> {
        name::clock(self.label())
    }

    /// Whether a logger gave it as a warning, or for debugging.
    pub fn is_minor(&self) -> bool {
        name::has_minor_level(self.label())
    }
}

/// Whether one of two processes is the other or runs it, as `tests-1` runs `tests-1 rank 0`.
pub(crate) fn are_related(a: Option<&str>, b: Option<&str>) -> bool {
    let runs = |outer: &str, inner: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    };
    a.zip(b).is_none_or(|(a, b)| runs(a, b) || runs(b, a))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn output(text: &str) -> Output<'_> {
        Output::new(Line { number: 1, text, flagged: false }, 0)
    }

    #[test]
    fn a_header_names_its_process_and_leaves_the_indent() {
        for (header, process) in [
            ("[rank1]: ", Some("rank 1")),
            ("[rank2]:[E ProcessGroupNCCL.cpp:563] [Rank 2] ", Some("rank 2")),
            ("[1,3]<stderr>:", Some("rank 3")),
            ("db-1     | ", Some("db-1")),
            ("tests-1  | [rank0]: ", Some("tests-1 rank 0")),
            ("[CI/test]   | ", Some("CI/test")),
            ("(Worker pid=71) ERROR 10-09 05:20:40 [core.py:493] ", Some("Worker pid=71")),
            ("[2026-01-02 03:04:05 DP1 TP2] ", Some("DP1 TP2")),
            ("E0102 03:04:05.621000 1421 torch/api.py:986] ", None),
            ("2026-01-02 03:04:05,678 - ERROR - ", None),
            ("Jan  2 03:04:05 ", None),
        ] {
            let text = format!("{header}  text");
            assert_eq!(output(&text).message().text, "  text", "{header}");
            assert_eq!(output(&text).process().as_deref(), process, "{header}");
        }
    }

    #[test]
    fn what_tools_say_in_brackets_is_no_header() {
        for text in [
            "[gw0] [ 50%] PASSED a.py::b",
            "[ RUN      ] A.B",
            "[==========] Running",
            "[ERROR] App.java:[1,2] no",
            "[FAIL] a",
            "[3/20] Building",
            "[404] https://a",
            "['a'] != ['b']",
            "ERROR no",
            "  7 | let a",
            "12:30 is late",
        ] {
            assert_eq!(output(text).label(), "", "{text}");
        }
    }

    #[test]
    fn the_innermost_clock_is_the_process_s_own() {
        let output = output("Jan  2 09:00:00 [2026-01-02 00:01:02.5 TP0] text");
        assert_eq!(output.clock(), Some(62_500));
    }
}
