//! A clean line of a log, and the lines that follow it.

use std::mem;

use firstfault_report::Quote;

use super::limits::excerpt;
use crate::rules::{Cue, Hit, Listener};

/// How many of the next lines can be seen from each.
pub const LOOKAHEAD: usize = 32;

/// A line, or the part of one between carriage returns.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// Counted from 1, by line feeds.
    pub number: u64,
    pub text: &'a str,
    /// Whether it has a keyword that matters to whoever is given it. Most lines have none.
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

/// A line, with what the search of its block has found in it.
#[derive(Clone, Copy)]
pub struct Searched<'a> {
    pub number: u64,
    pub text: &'a str,
    /// Its keywords, placed from its start.
    pub hits: &'a [Hit],
    pub ahead: Ahead<'a>,
}

impl<'a> Searched<'a> {
    pub fn has_marker(&self) -> bool {
        self.hits.iter().any(Hit::is_marker)
    }

    /// The line, flagged if it has one of this listener's markers.
    #[inline]
    pub fn for_listener(&self, listener: Listener) -> Line<'a> {
        Line { number: self.number, text: self.text, flagged: Cue::Marker(listener).is_among(self.hits) }
    }

    /// The line, flagged if it has a marker or a rule's keyword.
    #[inline]
    pub fn by_any_keyword(&self) -> Line<'a> {
        Line { number: self.number, text: self.text, flagged: self.hits.iter().any(Hit::flags) }
    }
}

/// The text after a line, in which each line ends in a line feed.
#[derive(Clone, Copy)]
pub struct Ahead<'a>(pub &'a str);

impl<'a> Ahead<'a> {
    /// The next lines. There are as many wherever the log's blocks happen to end.
    pub fn lines(self) -> impl Iterator<Item = &'a str> {
        let mut start = 0;
        let ends = memchr::memchr_iter(b'\n', self.0.as_bytes()).take(LOOKAHEAD);
        ends.map(move |end| &self.0[mem::replace(&mut start, end + 1)..end])
    }

    pub fn first_byte(self) -> Option<u8> {
        self.0.bytes().next()
    }
}
