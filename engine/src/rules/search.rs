//! Finds the keywords of a text's lines, as each is asked for.

use std::ops::Range;

use super::{
    hit::{Cue, Hit},
    keywords::Keywords,
};

/// A search that goes forwards through a text, and passes over the lines that nobody asks about.
pub(crate) struct Search<'a> {
    keywords: &'a Keywords,
    /// What each keyword stands for.
    cues: &'a [Cue],
    text: &'a [u8],
    /// How far the text has been looked at, which is often some lines ahead.
    reached: usize,
    hits: Vec<Hit>,
    /// How many of them are of lines that have gone by.
    past: usize,
    /// A line that ends by here is known to have no keyword.
    clear_until: usize,
}

impl<'a> Search<'a> {
    pub(super) fn new(keywords: &'a Keywords, cues: &'a [Cue], text: &'a str) -> Self {
        Self { keywords, cues, text: text.as_bytes(), reached: 0, hits: Vec::new(), past: 0, clear_until: 0 }
    }

    /// The keywords of a line, placed from its start. It must come after those that were asked about before.
    #[inline(always)]
    pub fn hits_in(&mut self, line: Range<usize>) -> &[Hit] {
        if line.end <= self.clear_until { &[] } else { self.look_at(line) }
    }

    fn look_at(&mut self, line: Range<usize>) -> &[Hit] {
        if self.past == self.hits.len() {
            self.hits.clear();
            self.past = 0;
        }
        let hit = |word: usize, Range { start, end }| Hit { start, end, cue: self.cues[word] };
        if self.reached < line.end {
            let rest = self.reached.max(line.start)..line.end;
            self.reached = self.keywords.each_long(self.text, rest, |word, at| self.hits.push(hit(word, at)));
        }
        let count_before = |hits: &[Hit], end: usize| hits.iter().take_while(|it| it.start < end).count();
        let first = self.past + count_before(&self.hits[self.past..], line.start);
        self.past = first + count_before(&self.hits[first..], line.end);
        for own in &mut self.hits[first..self.past] {
            (own.start, own.end) = (own.start - line.start, own.end - line.start);
        }
        if self.keywords.are_all_long() {
            self.clear_until = self.hits.get(self.past).map_or(self.reached, |next| next.start);
        }
        self.keywords.each_short(&self.text[line], |word, at| {
            self.hits.insert(self.past, hit(word, at));
            self.past += 1;
        });
        &self.hits[first..self.past]
    }
}
