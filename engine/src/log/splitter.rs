//! Splits a log into blocks of clean lines.

use std::{
    borrow::Cow,
    io::{self, Read},
    mem,
    ops::Range,
};

use fearless_simd::{Level, Simd, dispatch};

use super::{
    clean::{push_clean, push_line},
    limits::LINE_BYTES,
    line::LOOKAHEAD,
};

/// What is read at a time. It passes through several stages, and should stay in the processor's cache.
const BLOCK_BYTES: usize = 32 << 10;

/// What splitting a log came to.
#[derive(Debug, Default)]
pub struct Totals {
    pub lines: u64,
    /// The first line that was longer than [`LINE_BYTES`].
    pub first_long_line: Option<u64>,
}

/// Some lines of a log, which are decoded and searched in one go.
pub struct Block<'a> {
    /// The lines, and some that follow them. Each ends in a line feed.
    pub text: &'a str,
    lines: &'a [(u64, usize)],
}

impl Block<'_> {
    /// Each line's number, and its bytes without the line feed.
    pub fn lines(&self) -> impl Iterator<Item = (u64, Range<usize>)> {
        let mut start = 0;
        self.lines.iter().map(move |&(number, end)| (number, mem::replace(&mut start, end + 1)..end))
    }
}

/// Calls `visit` with each block of a log that starts after so many lines of its file.
pub fn for_each(
    lines_before: u64,
    mut log: impl Read,
    mut visit: impl FnMut(Block<'_>),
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
        let used = dispatch!(Level::new(), simd => splitter.split(simd, &buffer[..held], at_end));
        buffer.copy_within(used..held, 0);
        held -= used;
        splitter.flush(at_end, &mut visit);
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

/// Gathers a block.
#[derive(Default)]
struct Splitter {
    clean: Vec<u8>,
    /// Each line's number, and where it ends.
    lines: Vec<(u64, usize)>,
    line_feeds: u64,
    remainder: Remainder,
    totals: Totals,
}

/// What is left of the last line, and is no line of its own.
#[derive(Clone, Copy, Default, PartialEq)]
enum Remainder {
    #[default]
    None,
    /// Any more carriage returns, and a line feed.
    AfterReturn,
    /// All up to its end.
    TooLong,
}

impl Splitter {
    /// Takes the whole lines in `block`, and says how many bytes they were.
    #[inline(always)]
    fn split(&mut self, simd: impl Simd, block: &[u8], at_end: bool) -> usize {
        let whole = memchr::memrchr2(b'\n', b'\r', block).map_or(0, |at| at + 1);
        let (lines, rest) = block.split_at(whole);
        let mut lines = self.skip_remainder(lines);
        while !lines.is_empty() {
            lines = match self.push(simd, lines) {
                [b'\n', after @ ..] => {
                    self.line_feeds += 1;
                    after
                }
                after => {
                    self.remainder = Remainder::AfterReturn;
                    self.skip_remainder(after)
                }
            };
        }
        if rest.len() <= LINE_BYTES && !at_end || rest.is_empty() {
            return whole;
        }
        if mem::replace(&mut self.remainder, Remainder::TooLong) != Remainder::TooLong {
            self.push(simd, rest);
        }
        block.len()
    }

    /// Takes the first line of `raw`, and gives the rest from that line's end.
    #[inline(always)]
    fn push<'a>(&mut self, simd: impl Simd, raw: &'a [u8]) -> &'a [u8] {
        let (number, start) = (self.line_feeds + 1, self.clean.len());
        let rest = push_line(simd, raw, &mut self.clean);
        if raw.len() - rest.len() > LINE_BYTES {
            self.totals.first_long_line.get_or_insert(number);
            // How much more of it has been read depends on where the block ends.
            self.clean.truncate(start);
            push_clean(&raw[..LINE_BYTES], &mut self.clean);
        }
        self.lines.push((number, self.clean.len()));
        self.clean.push(b'\n');
        rest
    }

    /// Gives `raw` from where its next line starts.
    fn skip_remainder<'a>(&mut self, mut raw: &'a [u8]) -> &'a [u8] {
        if self.remainder == Remainder::TooLong {
            raw = &raw[memchr::memchr2(b'\n', b'\r', raw).unwrap_or(raw.len())..];
        }
        while self.remainder != Remainder::None {
            (self.remainder, raw) = match raw {
                [] => break,
                [b'\r', after @ ..] => (Remainder::AfterReturn, after),
                [b'\n', after @ ..] => {
                    self.line_feeds += 1;
                    (Remainder::None, after)
                }
                _ => (Remainder::None, raw),
            };
        }
        raw
    }

    /// Visits the lines that have enough after them, and keeps the rest for the next block.
    fn flush(&mut self, at_end: bool, visit: &mut impl FnMut(Block<'_>)) {
        let text = encoding_rs::UTF_8.decode_without_bom_handling(&self.clean).0;
        if let Cow::Owned(text) = &text {
            let ends = memchr::memchr_iter(b'\n', text.as_bytes());
            self.lines.iter_mut().zip(ends).for_each(|((_, end), moved)| *end = moved);
        }
        self.totals.lines = self.lines.last().map_or(self.totals.lines, |&(number, _)| number);
        let ready = self.lines.len().saturating_sub(if at_end { 0 } else { LOOKAHEAD });
        let ready_bytes = self.lines[..ready].last().map_or(0, |&(_, end)| end + 1);
        visit(Block { text: &text, lines: &self.lines[..ready] });
        if let Cow::Owned(text) = text {
            self.clean = text.into_bytes();
        }
        self.clean.drain(..ready_bytes);
        self.lines.drain(..ready);
        self.lines.iter_mut().for_each(|(_, end)| *end -= ready_bytes);
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    fn split(log: &[u8]) -> (Vec<(u64, String)>, Totals) {
        let mut lines = Vec::new();
        let totals = for_each(0, log, |block| {
            lines.extend(block.lines().map(|(number, bytes)| (number, block.text[bytes].to_owned())));
        });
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

    #[test]
    fn a_long_line_is_cut_alike_wherever_it_lies() {
        let long = format!("seen{}unseen", "\x1b[0m".repeat(LINE_BYTES / 4));
        for before in [0, BLOCK_BYTES - 6] {
            assert_eq!(split(format!("{}\n{long}\n", "x".repeat(before)).as_bytes()).0[1].1, "seen");
        }
    }

    #[test]
    fn neither_a_timestamp_nor_an_escape_runs_past_its_line() {
        let log = b"a\x1b]8;;open\n2026-01-02T03:\n4:05.1234567Z b, and more\n\x1b[\nc";
        let expected = [(1, "a"), (2, "2026-01-02T03:"), (3, "4:05.1234567Z b, and more"), (4, ""), (5, "c")];
        assert_eq!(split(log).0, expected.map(|(number, text)| (number, text.to_owned())));
    }

    proptest! {
        #[test]
        fn lines_are_the_same_wherever_a_block_ends(
            pieces in vec(prop::sample::select(&["\r", "\n", "text ", "é", "^", "\t", "\u{a0}", "\x1b[1m"][..]), 0..60),
            before_end in 0..100_usize,
        ) {
            let (first, text) = ("x".repeat(BLOCK_BYTES - before_end - 1), format!("start{}", pieces.concat()));
            let mut expected = vec![(1, first.clone())];
            for (number, line) in (2..).zip(text.split_terminator('\n')) {
                let parts = line.split('\r').enumerate().filter(|(at, part)| *at == 0 || !part.is_empty());
                expected.extend(parts.map(|(_, part)| (number, part.replace('\u{a0}', " ").replace("\x1b[1m", ""))));
            }
            prop_assert_eq!(split(format!("{first}\n{text}").as_bytes()).0, expected);
        }
    }
}
