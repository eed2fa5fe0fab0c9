//! Splits a log into clean lines: no timestamps, escape sequences, byte-order marks or NULs.

use std::{
    borrow::Cow,
    io::{self, Read},
};

use firstfault_report::Quote;

use super::limits::{LINE_BYTES, excerpt};
use crate::Rules;

const BLOCK_BYTES: usize = 2 * LINE_BYTES;
/// How many of the next lines are shown with each.
const LOOKAHEAD: usize = 32;
const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;

/// A line, or the part of one between carriage returns.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// Counted from 1, by line feeds.
    pub number: u64,
    pub text: &'a str,
    /// Whether it has a rule's keyword or one of the reader's markers. Most lines have none.
    pub flagged: bool,
}

impl Line<'_> {
    /// The line without its first bytes.
    pub fn skip(self, bytes: usize) -> Self {
        Self { text: &self.text[bytes..], ..self }
    }

    pub fn quote(&self) -> Quote {
        Quote { line: self.number, text: excerpt(self.text).to_owned() }
    }
}

/// What splitting a log came to.
#[derive(Debug, Default)]
pub struct Totals {
    pub lines: u64,
    /// The first line that was longer than [`LINE_BYTES`].
    pub first_long_line: Option<u64>,
}

/// Calls `visit` with each line of `log`, whether it has one of the reader's markers, and the next lines.
pub fn for_each(
    mut log: impl Read,
    rules: &Rules,
    mut visit: impl FnMut(Line<'_>, bool, &str),
) -> io::Result<Totals> {
    let mut splitter = Splitter { clean: Vec::with_capacity(BLOCK_BYTES), ..Splitter::default() };
    let (mut buffer, mut held) = (vec![0; BLOCK_BYTES], 0);
    loop {
        held += fill(&mut log, &mut buffer[held..])?;
        let at_end = held < BLOCK_BYTES;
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

/// Gathers a block of clean lines, so that they are validated and searched in one go.
#[derive(Default)]
struct Splitter {
    clean: Vec<u8>,
    /// Each line's number, and where it ends.
    lines: Vec<(u64, usize)>,
    /// Where the keywords are, and whether each is a marker.
    keywords: Vec<(usize, bool)>,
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
        let raw = without_stamps(raw);
        if has_control {
            push_without_escapes(raw, &mut self.clean);
        } else {
            self.clean.extend_from_slice(raw);
        }
        self.lines.push((self.totals.lines, self.clean.len()));
        self.clean.push(b'\n');
    }

    /// Visits the lines that have enough after them, and keeps the rest for the next block.
    fn flush(&mut self, rules: &Rules, at_end: bool, visit: &mut impl FnMut(Line<'_>, bool, &str)) {
        let text = with_plain_spaces(decode(&self.clean));
        if let Cow::Owned(text) = &text {
            let ends = memchr::memchr_iter(b'\n', text.as_bytes());
            self.lines.iter_mut().zip(ends).for_each(|((_, end), moved)| *end = moved);
        }
        let ready = self.lines.len().saturating_sub(if at_end { 0 } else { LOOKAHEAD });
        let ready_bytes = self.lines[..ready].last().map_or(0, |&(_, end)| end + 1);
        rules.each_keyword(&text[..ready_bytes], |at, is_marker| self.keywords.push((at, is_marker)));
        let (mut start, mut keywords) = (0, self.keywords.as_slice());
        for (index, &(number, end)) in self.lines[..ready].iter().enumerate() {
            let own;
            (own, keywords) = keywords.split_at(keywords.iter().take_while(|(at, _)| *at < end).count());
            let line = Line { number, text: &text[start..end], flagged: !own.is_empty() };
            let horizon = self.lines.get(index + LOOKAHEAD).map_or(text.len(), |&(_, end)| end);
            visit(line, own.iter().any(|&(_, is_marker)| is_marker), &text[end + 1..horizon]);
            start = end + 1;
        }
        if let Cow::Owned(text) = text {
            self.clean = text.into_bytes();
        }
        self.clean.drain(..ready_bytes);
        self.lines.drain(..ready);
        self.lines.iter_mut().for_each(|(_, end)| *end -= ready_bytes);
        self.keywords.clear();
    }
}

/// Appends a line to `clean` as the reader sees it: with no timestamp, escape sequence or NUL.
///
/// ```
/// let mut clean = Vec::new();
/// firstfault_engine::log::push_clean(b"2026-01-05T10:00:00.0000000Z \x1b[31mFAILED\x1b[0m", &mut clean);
/// assert_eq!(clean, b"FAILED");
/// ```
pub fn push_clean(raw: &[u8], clean: &mut Vec<u8>) {
    push_without_escapes(without_stamps(raw), clean);
}

#[inline]
fn without_stamps(raw: &[u8]) -> &[u8] {
    without_clock(without_bom(without_timestamp(without_colour(without_bom(raw)))))
}

/// Reads UTF-8, and any byte that is not as Latin-1.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().copied().map(char::from));
        }
        Cow::Owned(text)
    })
}

/// Text that is copied from a web page has no-break spaces.
fn with_plain_spaces(text: Cow<'_, str>) -> Cow<'_, str> {
    const NO_BREAK: &str = "\u{a0}";
    match memchr::memmem::find(text.as_bytes(), NO_BREAK.as_bytes()) {
        Some(_) => Cow::Owned(text.replace(NO_BREAK, " ")),
        None => text,
    }
}

fn without_bom(raw: &[u8]) -> &[u8] {
    if let [0xef, 0xbb, 0xbf, rest @ ..] = raw { rest } else { raw }
}

/// A line can be coloured as a whole, timestamp and all.
fn without_colour(mut raw: &[u8]) -> &[u8] {
    while let [ESCAPE, sequence @ ..] = raw {
        raw = &sequence[sequence_length(sequence)..];
    }
    raw
}

/// Drops a leading `2025-04-07T12:57:33.2904078Z `, or the same in brackets as Jenkins writes it.
fn without_timestamp(raw: &[u8]) -> &[u8] {
    let stamp = if let [b'[', rest @ ..] = raw { rest } else { raw };
    let [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', _, _, b':', _, _, fraction @ ..] =
        stamp
    else {
        return raw;
    };
    // GitHub's own form is worth a short cut.
    if let [b'.', _, _, _, _, _, _, b'0'..=b'9', b'Z', b' ', text @ ..] = fraction {
        return text;
    }
    let digits = fraction.iter().take_while(|byte| matches!(byte, b'.' | b'0'..=b'9')).count();
    match &fraction[digits..] {
        // GitLab adds the stream.
        [b'Z', b' ', b'0', b'0'..=b'9', b'O' | b'E', b' ' | b'+', text @ ..] => text,
        [b'Z', b' ', text @ ..] | [b'Z', b']', b' ', text @ ..] => text,
        // A no-break space.
        [b'Z', 0xc2, 0xa0, text @ ..] => text,
        [b'Z'] | [b'Z', b']'] => &[],
        _ => raw,
    }
}

/// Drops the `12:57:33  ` of Jenkins's console page, or the `#12 3.456 ` of a Docker build.
fn without_clock(raw: &[u8]) -> &[u8] {
    fn after_number(bytes: &[u8], end: u8) -> Option<&[u8]> {
        let digits = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        bytes[digits..].strip_prefix(&[end]).filter(|_| digits > 0)
    }
    match raw {
        [b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', _, b':', b'0'..=b'5', _, b' ', text @ ..] => {
            text.strip_prefix(b" ").unwrap_or(text)
        }
        [b'#', rest @ ..] => [b' ', b'.', b' '].into_iter().try_fold(rest, after_number).unwrap_or(raw),
        _ => raw,
    }
}

/// The next escape or NUL, or the caret of an escape that was saved as `^[`.
fn find_control(bytes: &[u8]) -> Option<usize> {
    memchr::memchr3_iter(ESCAPE, 0, b'^', bytes)
        .find(|&at| bytes[at] != b'^' || is_spelt_escape(&bytes[at..]))
}

/// Only colours and erasures count, as `^[[` also begins regular expressions.
fn is_spelt_escape(bytes: &[u8]) -> bool {
    let command = |rest: &[u8]| rest.iter().copied().find(|byte| !matches!(byte, b'0'..=b'9' | b';'));
    matches!(bytes.strip_prefix(b"^[[").and_then(command), Some(b'm' | b'K'))
}

fn push_without_escapes(mut raw: &[u8], clean: &mut Vec<u8>) {
    // Escapes often come several in a row.
    while let Some(at) = if raw.first() == Some(&ESCAPE) { Some(0) } else { find_control(raw) } {
        clean.extend_from_slice(&raw[..at]);
        let sequence = &raw[at + if raw[at] == b'^' { 2 } else { 1 }..];
        raw = if raw[at] == 0 { sequence } else { &sequence[sequence_length(sequence)..] };
    }
    clean.extend_from_slice(raw);
}

/// How many of the bytes after an escape belong to its sequence.
fn sequence_length(bytes: &[u8]) -> usize {
    let through = |is_last: fn(u8) -> bool| {
        bytes[1..].iter().position(|&byte| is_last(byte)).map_or(bytes.len(), |at| at + 2)
    };
    match bytes {
        [b'[', ..] => through(|byte| byte >= b'@'),
        // A title, a link or Buildkite's timestamp ends in a bell, or at the next escape.
        [b']' | b'_', ..] => match memchr::memchr2(BELL, ESCAPE, bytes) {
            Some(at) => at + usize::from(bytes[at] == BELL),
            None => bytes.len(),
        },
        [b'(' | b')', _, ..] => 2,
        [b'0'..=b'~', ..] => 1,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(log: &[u8]) -> (Vec<(u64, String)>, Totals) {
        let mut lines = Vec::new();
        let totals =
            for_each(log, &Rules::builtin(), |line, _, _| lines.push((line.number, line.text.to_owned())));
        (lines, totals.unwrap())
    }

    #[test]
    fn framing_bytes_are_dropped_and_only_line_feeds_count() {
        let log =
            b"\xef\xbb\xbf2026-01-02T03:04:05.1234567Z \x1b[31;1mred\x1b[0m\r\n\r\n10%\r99%\ncaf\xe9\0!";
        let expected = [(1, "red"), (2, ""), (3, "10%"), (3, "99%"), (4, "café!")];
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
