//! A log's lines without their timestamps and colours, and as an answer quotes them.

use std::io::{self, BufRead, BufReader, Read};

use firstfault_dashboards::safe;
use firstfault_engine::log::push_clean;
use firstfault_report::answer::LogLine;
use jiff::Timestamp;

use crate::filled::filled;

/// What comes after this many bytes of a line is not read.
const LONGEST_LINE: usize = 1 << 20;
/// The bytes that are quoted of a match or a cause, and of any other line.
const MARKED_BYTES: usize = 600;
const OTHER_BYTES: usize = 240;

/// Reads a log a line at a time, in bounded memory.
pub(super) struct Lines<R> {
    log: BufReader<R>,
    /// The line before `log`'s, where it did not lie whole in the buffer.
    spill: Vec<u8>,
    /// How much of the buffer the last line took.
    taken: usize,
    number: u64,
}

/// A line as the log has it, without its line break.
#[derive(Clone, Copy)]
pub(super) struct RawLine<'a> {
    pub number: u64,
    bytes: &'a [u8],
}

impl<R: Read> Lines<R> {
    pub fn new(log: R) -> Self {
        Self { log: BufReader::with_capacity(1 << 16, log), spill: Vec::new(), taken: 0, number: 0 }
    }

    pub fn next_line(&mut self) -> io::Result<Option<RawLine<'_>>> {
        self.log.consume(std::mem::take(&mut self.taken));
        self.number += 1;
        let bytes = if let Some(end) = memchr::memchr(b'\n', self.log.buffer()) {
            self.taken = end + 1;
            &self.log.buffer()[..end]
        } else {
            self.spill.clear();
            match self.log.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut self.spill)? {
                0 => return Ok(None),
                _ if self.spill.pop_if(|last| *last == b'\n').is_some() => {}
                _ => drop(self.log.skip_until(b'\n')?),
            }
            &self.spill
        };
        Ok(Some(RawLine { number: self.number, bytes: bytes.strip_suffix(b"\r").unwrap_or(bytes) }))
    }
}

impl RawLine<'_> {
    pub fn push_clean(self, clean: &mut Vec<u8>) {
        push_clean(self.bytes, clean);
    }

    pub fn text(self) -> String {
        let mut clean = Vec::new();
        self.push_clean(&mut clean);
        String::from_utf8_lossy(&clean).into_owned()
    }

    /// The time that the runner put before it.
    pub fn time(self) -> Option<Timestamp> {
        let stamp = self.bytes.split(|&byte| byte == b' ').next()?;
        str::from_utf8(stamp).ok()?.trim_matches(['\u{feff}', '[', ']']).parse().ok()
    }
}

/// Finds the part of a line that makes it a match or a cause, which is kept however long the line is.
type Focus<'a> = &'a dyn Fn(&str) -> Option<usize>;

/// A line to quote, masked before it is cut so that no half of a credential is left.
pub(super) fn quoted(line: u64, text: &str, focus: Option<Focus<'_>>) -> LogLine {
    let find = |text: &str| focus.and_then(|focus| focus(text));
    // A carriage return draws over what came before it.
    let mut drawings = text.rsplit('\r').filter(|part| !part.trim().is_empty());
    let shown = drawings.clone().find(|part| find(part).is_some()).or(drawings.next()).unwrap_or_default();
    let text = if is_part_of_a_key(shown) { "***".into() } else { safe::masked(shown.trim_end()) };
    let room = if focus.is_some() { MARKED_BYTES } else { OTHER_BYTES };
    let start = find(&text).filter(|&at| at > room / 2 && text.len() > room).map_or(0, |at| at - room / 4);
    let [start, end] = [start, start + room].map(|at| text.floor_char_boundary(at));
    let cut = |is_cut: bool| if is_cut { "…" } else { "" };
    let text = [cut(start > 0), &text[start..end], cut(end < text.len())].concat();
    filled!(LogLine { line, text, marked: focus.is_some() })
}

/// A private key's heading is on another line, so its body is known by its form.
fn is_part_of_a_key(text: &str) -> bool {
    let word = text.trim_end().rsplit(' ').next().unwrap_or_default().as_bytes();
    matches!(word.len(), 64 | 70)
        && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
        && word.iter().filter(|byte| byte.is_ascii_uppercase()).count() > 12
        && word.iter().any(u8::is_ascii_lowercase)
}

/// Numbers lines from the most telling, which has the least `cost`, and leaves them in the log's order.
pub(super) fn rank_by<K: Ord>(lines: &mut [LogLine], cost: impl FnMut(&LogLine) -> K) {
    lines.sort_by_cached_key(cost);
    lines.iter_mut().zip(0..).for_each(|(line, rank)| line.rank = rank);
    lines.sort_by_key(|line| line.line);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_numbered_by_line_feeds_however_long_they_are() {
        let log = format!("a\r\n{}\n\n2026-01-05T10:00:00.0000000Z \x1b[1mb", "x".repeat(3 * LONGEST_LINE));
        let (mut lines, mut read) = (Lines::new(log.as_bytes()), Vec::new());
        while let Some(line) = lines.next_line().unwrap() {
            read.push((line.number, line.text().len(), line.time().is_some()));
        }
        assert_eq!(read, [(1, 1, false), (2, LONGEST_LINE, false), (3, 0, false), (4, 1, true)]);
    }

    #[test]
    fn a_long_line_keeps_its_match_and_no_part_of_a_credential() {
        let text = format!("{} needle {}", "é".repeat(900), "x".repeat(900));
        let quote = quoted(1, &text, Some(&|text| text.find("needle"))).text;
        assert!(quote.starts_with('…') && quote.ends_with('…') && quote.contains(" needle "), "{quote}");
        let text = format!("{} ghp_{}", "x".repeat(OTHER_BYTES - 15), "a1".repeat(18));
        assert!(quoted(1, &text, None).text.ends_with("ghp_***"));
        assert_eq!(quoted(1, &"AbC1".repeat(16), None).text, "***");
        assert_eq!(quoted(1, "10%\r50%\r100%\r", None).text, "100%");
    }
}
