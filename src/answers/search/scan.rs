//! Searches one log as people read it. In the raw text, `403` would match timestamps, and `^FAILED` nothing.

use std::io::{self, Read};

use anyhow::Result;
use firstfault_report::answer::LogLine;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkContextKind, SinkMatch};
use regex::Regex;

use super::query::Query;
use crate::answers::lines::{Lines, quoted};

pub(super) struct Scanner<'a> {
    searcher: Searcher,
    matcher: RegexMatcher,
    hits: Hits<'a>,
}

struct Hits<'a> {
    query: &'a Query,
    /// Finds where in a long line the match is.
    locator: Option<&'a Regex>,
    count: u64,
    lines: Vec<LogLine>,
}

impl<'a> Scanner<'a> {
    pub fn new(query: &'a Query, matcher: RegexMatcher, locator: Option<&'a Regex>) -> Self {
        let searcher = SearcherBuilder::new()
            .bom_sniffing(false)
            .invert_match(query.is_inverted)
            .before_context(query.lines_before)
            .after_context(query.lines_after)
            .max_matches(query.most_matches)
            .build();
        Self { searcher, matcher, hits: Hits { query, locator, count: 0, lines: Vec::new() } }
    }

    /// How many lines match, and the first few with their context.
    pub fn scan(&mut self, log: impl Read) -> Result<(u64, Vec<LogLine>)> {
        (self.hits.count, self.hits.lines) = (0, Vec::new());
        let clean = Clean { lines: Lines::new(log), ready: io::Cursor::default() };
        self.searcher.search_reader(&self.matcher, clean, &mut self.hits)?;
        Ok((self.hits.count, std::mem::take(&mut self.hits.lines)))
    }
}

impl Hits<'_> {
    /// Keeps a line that belongs to the `nth` match, from 1.
    fn keep(&mut self, nth: u64, number: Option<u64>, text: &[u8], is_match: bool) {
        if nth <= self.query.quoted_matches {
            let locate = |text: &str| Some(self.locator?.find(text)?.start());
            let text = String::from_utf8_lossy(text);
            let mut line = quoted(number.unwrap_or(0), &text, if is_match { Some(&locate) } else { None });
            line.rank = nth.saturating_sub(1) as u32;
            self.lines.push(line);
        }
    }
}

impl Sink for Hits<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        self.count += 1;
        self.keep(self.count, line.line_number(), line.bytes(), true);
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        let nth = self.count + u64::from(*line.kind() == SinkContextKind::Before);
        self.keep(nth, line.line_number(), line.bytes(), false);
        Ok(true)
    }
}

/// A log without its timestamps and colours.
struct Clean<R> {
    lines: Lines<R>,
    ready: io::Cursor<Vec<u8>>,
}

impl<R: Read> Read for Clean<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.position() >= self.ready.get_ref().len() as u64 {
            self.ready.set_position(0);
            let ready = self.ready.get_mut();
            ready.clear();
            while ready.len() < buffer.len() / 2 + 1
                && let Some(line) = self.lines.next_line()?
            {
                line.push_clean(ready);
                ready.push(b'\n');
            }
        }
        self.ready.read(buffer)
    }
}
