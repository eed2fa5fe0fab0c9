//! A log in memory, indexed by line, without its timestamps and colours.

use std::io::{self, Write};

use firstfault_engine::log::push_clean;
use regex::bytes::Regex;

/// What is kept of a line. Longer ones are dumps that nobody reads, and would slow each redraw.
const LONGEST_LINE: usize = 16 << 10;
/// What is kept of a log.
const LARGEST_LOG: usize = 1 << 30;

#[derive(Debug, Default)]
pub(super) struct LogText {
    /// The lines, each with a line feed after it.
    bytes: Vec<u8>,
    /// Where each line ends in `bytes`.
    ends: Vec<usize>,
    /// The start of a line whose end has not been written yet.
    partial: Vec<u8>,
    is_in_private_key: bool,
}

impl LogText {
    /// Takes in a last line that has no line feed.
    pub fn finish(mut self) -> Self {
        if !self.partial.is_empty() {
            self.end_line();
        }
        self
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The line at an index from 0.
    pub fn line(&self, index: usize) -> String {
        String::from_utf8_lossy(&self.bytes[self.start(index)..self.ends[index]]).replace('\t', "    ")
    }

    /// The nearest line that matches, before or after `from`, going round at the log's end.
    pub fn find(&self, pattern: &Regex, from: usize, is_forward: bool) -> Option<usize> {
        let line_at = |byte: usize| self.ends.partition_point(|&end| end < byte);
        if is_forward {
            let next = self.start((from + 1).min(self.len()));
            let found = pattern.find_at(&self.bytes, next).or_else(|| pattern.find(&self.bytes[..next]))?;
            return Some(line_at(found.start()));
        }
        // Regexes only run forwards, so go back a block of lines at a time.
        const BLOCK: usize = 4096;
        let last_in = |lines: std::ops::Range<usize>| {
            lines.clone().step_by(BLOCK).rev().find_map(|first| {
                let (start, end) = (self.start(first), self.start((first + BLOCK).min(lines.end)));
                Some(line_at(start + pattern.find_iter(&self.bytes[start..end]).last()?.start()))
            })
        };
        last_in(0..from.min(self.len())).or_else(|| last_in(from..self.len()))
    }

    fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |previous| self.ends[previous] + 1)
    }

    fn end_line(&mut self) {
        let is_cut = self.partial.len() == LONGEST_LINE;
        let mut clean = Vec::new();
        push_clean(&self.partial, &mut clean);
        let line = clean.trim_ascii_end();
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
        let is_secret = self.is_in_private_key && line.trim_ascii().iter().all(is_base64);
        self.is_in_private_key =
            is_secret || line.ends_with(b"PRIVATE KEY-----") && !line.windows(4).any(|it| it == b"-END");
        self.bytes.extend_from_slice(if is_secret { b"***" } else { line });
        self.bytes
            .extend_from_slice(if is_cut { " [the rest of this line is not shown]" } else { "" }.as_bytes());
        self.ends.push(self.bytes.len());
        self.bytes.push(b'\n');
        self.partial.clear();
    }
}

impl Write for LogText {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + self.ends.len() * size_of::<usize>() > LARGEST_LOG {
            return Err(io::Error::other("it is over 1 GiB, so open it in a pager instead"));
        }
        let end = memchr::memchr(b'\n', bytes);
        let line = &bytes[..end.unwrap_or(bytes.len())];
        self.partial.extend_from_slice(&line[..line.len().min(LONGEST_LINE - self.partial.len())]);
        if end.is_some() {
            self.end_line();
        }
        Ok(end.map_or(bytes.len(), |end| end + 1))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> LogText {
        let mut log = LogText::default();
        text.as_bytes().chunks(7).for_each(|piece| log.write_all(piece).unwrap());
        log.finish()
    }

    fn lines(text: &str) -> Vec<String> {
        let log = read(text);
        (0..log.len()).map(|index| log.line(index)).collect()
    }

    #[test]
    fn framing_goes_and_line_numbers_stay() {
        let text = "\u{feff}2026-01-02T03:04:05.0000000Z \x1b[31mone\x1b[0m\r\n\n\x1b]0;title\x07three";
        assert_eq!(lines(text), ["one", "", "three"]);
        assert_eq!(lines("^[[1;31mred^[[0m ^[[:alpha:]]"), ["red ^[[:alpha:]]"]);
    }

    #[test]
    fn a_private_key_is_masked_on_all_its_lines() {
        let key = lines("-----BEGIN PRIVATE KEY-----\nMIIE\nvQ==\n-----END PRIVATE KEY-----\nnext");
        assert_eq!(key[1..], ["***", "***", "-----END PRIVATE KEY-----", "next"]);
    }

    #[test]
    fn an_endless_line_is_cut_and_says_so() {
        let lines = lines(&format!("{}\nnext", "x".repeat(3 * LONGEST_LINE)));
        assert!(lines[0].len() < LONGEST_LINE + 50 && lines[0].ends_with("not shown]"));
        assert_eq!(lines[1], "next");
    }

    #[test]
    fn a_search_goes_round_in_both_directions() {
        let log = read(&format!("a\nhit\n{}hit\nb\n", "a\n".repeat(9000)));
        let find = |pattern, from, is_forward| log.find(&Regex::new(pattern).unwrap(), from, is_forward);
        assert_eq!([0, 1, 9002, 9003].map(|from| find("hit", from, true)), [1, 9002, 1, 1].map(Some));
        assert_eq!([0, 1, 9002, 9003].map(|from| find("hit", from, false)), [9002, 9002, 1, 9002].map(Some));
        assert_eq!([true, false].map(|is_forward| find("miss", 5, is_forward)), [None, None]);
    }
}
