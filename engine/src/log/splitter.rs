//! Splits a log into clean lines, and finds their keywords.
//!
//! Whatever can be done to a block of lines at once is: decoding, and the search for keywords.

use std::{
    borrow::Cow,
    io::{self, Read},
};

use super::{
    clean::{find_control, push_clean, without_stamps},
    limits::LINE_BYTES,
    line::{Ahead, LOOKAHEAD, Searched},
};
use crate::rules::{Hit, Rules};

/// What is read at a time. It passes through several stages, and should stay in the processor's cache.
const BLOCK_BYTES: usize = 32 << 10;

/// What splitting a log came to.
#[derive(Debug, Default)]
pub struct Totals {
    pub lines: u64,
    /// The first line that was longer than [`LINE_BYTES`].
    pub first_long_line: Option<u64>,
}

/// Calls `visit` with each line of a log that starts after so many lines of its file.
pub fn for_each(
    lines_before: u64,
    mut log: impl Read,
    rules: &Rules,
    mut visit: impl FnMut(Searched<'_>),
) -> io::Result<Totals> {
    let mut splitter = Splitter {
        clean: Vec::with_capacity(2 * BLOCK_BYTES),
        line_feeds: lines_before,
        totals: Totals { lines: lines_before, first_long_line: None },
        ..Splitter::default()
    };
    let (mut buffer, mut held) = (Vec::new(), 0);
    loop {
        buffer.resize(buffer.len().max(held + BLOCK_BYTES), 0);
        let count = fill(&mut log, &mut buffer[held..held + BLOCK_BYTES])?;
        let at_end = count < BLOCK_BYTES;
        held += count;
        let used = splitter.split(&buffer[..held], at_end);
        buffer.copy_within(used..held, 0);
        held -= used;
        splitter.flush(rules, at_end, &mut visit);
        if at_end {
            return Ok(splitter.totals);
        }
    }
}

/// Reads until `buffer` is full or the log ends. `read_to_end` would zero the buffer first, every time.
fn fill(log: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match log.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// Gathers a block of clean lines, so that they are decoded and searched in one go.
#[derive(Default)]
struct Splitter {
    clean: Vec<u8>,
    /// Each line's number, and where it ends.
    lines: Vec<(u64, usize)>,
    hits: Vec<Hit>,
    line_feeds: u64,
    /// The rest of the line is empty after a carriage return, or too long, and is not a line of its own.
    remainder: Remainder,
    totals: Totals,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Remainder {
    #[default]
    None,
    AfterReturn,
    TooLong,
}

impl Splitter {
    /// Takes the whole lines in `block`, and says how many bytes they were.
    fn split(&mut self, block: &[u8], at_end: bool) -> usize {
        let control_from = |start: usize| find_control(&block[start..]).map_or(usize::MAX, |at| start + at);
        let (mut start, mut control) = (0, control_from(0));
        for end in memchr::memchr2_iter(b'\n', b'\r', block) {
            self.push(&block[start..end], control < end);
            start = end + 1;
            if control < end {
                control = control_from(start);
            }
            self.line_feeds += u64::from(block[end] == b'\n');
            self.remainder = if block[end] == b'\r' { Remainder::AfterReturn } else { Remainder::None };
        }
        let rest = &block[start..];
        if rest.len() > LINE_BYTES || at_end && !rest.is_empty() {
            self.push(rest, true);
            self.remainder = Remainder::TooLong;
            return block.len();
        }
        start
    }

    #[inline(always)]
    fn push(&mut self, raw: &[u8], has_control: bool) {
        if self.remainder == Remainder::TooLong || self.remainder == Remainder::AfterReturn && raw.is_empty()
        {
            return;
        }
        self.totals.lines = self.line_feeds + 1;
        if raw.len() > LINE_BYTES {
            self.totals.first_long_line.get_or_insert(self.totals.lines);
        }
        let raw = &raw[..raw.len().min(LINE_BYTES)];
        if has_control {
            push_clean(raw, &mut self.clean);
        } else {
            self.clean.extend_from_slice(without_stamps(raw));
        }
        self.lines.push((self.totals.lines, self.clean.len()));
        self.clean.push(b'\n');
    }

    /// Visits the lines that have enough after them, and keeps the rest for the next block.
    fn flush(&mut self, rules: &Rules, at_end: bool, visit: &mut impl FnMut(Searched<'_>)) {
        let text = with_plain_spaces(encoding_rs::UTF_8.decode_without_bom_handling(&self.clean).0);
        if let Cow::Owned(text) = &text {
            let ends = memchr::memchr_iter(b'\n', text.as_bytes());
            self.lines.iter_mut().zip(ends).for_each(|((_, end), moved)| *end = moved);
        }
        let ready = self.lines.len().saturating_sub(if at_end { 0 } else { LOOKAHEAD });
        let ready_bytes = self.lines[..ready].last().map_or(0, |&(_, end)| end + 1);
        rules.search(&text[..ready_bytes], &mut self.hits);
        let (mut start, mut rest, mut hits) = (0, &*text, self.hits.as_mut_slice());
        for &(number, end) in &self.lines[..ready] {
            let line;
            (line, rest) = rest.split_at(end + 1 - start);
            let line = Searched { number, text: line.trim_ascii_end(), hits: &[], ahead: Ahead(rest) };
            if hits.first().is_none_or(|hit| hit.start >= end) {
                visit(line);
            } else {
                let own;
                (own, hits) = hits.split_at_mut(hits.iter().take_while(|hit| hit.start < end).count());
                own.iter_mut().for_each(|hit| (hit.start, hit.end) = (hit.start - start, hit.end - start));
                visit(Searched { hits: own, ..line });
            }
            start = end + 1;
        }
        if let Cow::Owned(text) = text {
            self.clean = text.into_bytes();
        }
        self.clean.drain(..ready_bytes);
        self.lines.drain(..ready);
        self.lines.iter_mut().for_each(|(_, end)| *end -= ready_bytes);
    }
}

/// Text that is copied from a web page has no-break spaces.
fn with_plain_spaces(text: Cow<'_, str>) -> Cow<'_, str> {
    const NO_BREAK: &str = "\u{a0}";
    let mut possible = memchr::memchr_iter(NO_BREAK.as_bytes()[0], text.as_bytes());
    if possible.any(|at| text[at..].starts_with(NO_BREAK)) {
        Cow::Owned(text.replace(NO_BREAK, " "))
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(log: &[u8]) -> (Vec<(u64, String)>, Totals) {
        let mut lines = Vec::new();
        let totals = for_each(0, log, &Rules::builtin(), |it| lines.push((it.number, it.text.to_owned())));
        (lines, totals.unwrap())
    }

    #[test]
    fn framing_bytes_are_dropped_and_only_line_feeds_count() {
        let log =
            b"\xef\xbb\xbf2026-01-02T03:04:05.1234567Z \x1b[31;1mred\x1b[0m\r\n\r\n10%\r99%\ncaf\xe9\0!";
        let expected = [(1, "red"), (2, ""), (3, "10%"), (3, "99%"), (4, "caf\u{fffd}!")];
        assert_eq!(split(log).0, expected.map(|(number, text)| (number, text.to_owned())));
    }

    #[test]
    fn other_services_prefixes_and_spelt_escapes_are_dropped() {
        for line in [
            "[2026-01-02T03:04:05.678Z]   text",
            "2026-01-02T03:04:05.678901Z 01E   text",
            "2026-01-02T03:04:05.1234567Z\u{a0}  text",
            "\x1b[31m2026-01-02T03:04:05.1234567Z   text\x1b[0m",
            "03:04:05    text",
            "\x1b_bk;t=1767323045678\x07  text",
            "#12 3.456   text",
            "^[[31;1m  text^[[0m",
        ] {
            assert_eq!(split(line.as_bytes()).0, [(1, "  text".to_owned())], "{line}");
        }
        assert_eq!(split(b"#12 grep ^[[:space:]]").0[0].1, "#12 grep ^[[:space:]]");
    }

    #[test]
    fn a_link_ends_at_its_terminator_and_not_at_a_backslash() {
        for end in ["\x07", "\x1b\\"] {
            let line = format!("in \x1b]8;;file://C:\\src\\a.py{end}a.py\x1b]8;;{end}: error");
            assert_eq!(split(line.as_bytes()).0[0].1, "in a.py: error");
        }
    }

    #[test]
    fn a_long_line_is_cut_and_reported() {
        for length in [LINE_BYTES + 1, 5 * LINE_BYTES] {
            let (lines, totals) = split(format!("first\n{}\nlast\n", "x".repeat(length)).as_bytes());
            let lengths: Vec<_> = lines.iter().map(|(number, text)| (*number, text.len())).collect();
            assert_eq!(lengths, [(1, 5), (2, LINE_BYTES), (3, 4)]);
            assert_eq!((totals.lines, totals.first_long_line), (3, Some(2)));
        }
    }
}
