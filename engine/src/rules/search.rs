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

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    const WORDS: [&str; 4] = ["error", "out of memory", "memory pool", "xid"];

    fn lines() -> impl Strategy<Value = Vec<(String, bool)>> {
        let pieces =
            ["ERROR", "out of ", "Memory", " pool", "Xid", " ", "nothing of interest is in these bytes"];
        let line = vec(prop::sample::select(pieces.to_vec()), 0..12).prop_map(|pieces| pieces.concat());
        vec((line, any::<bool>()), 0..30)
    }

    proptest! {
        #[test]
        fn a_line_has_its_own_hits_whichever_others_are_passed_over(lines in lines(), known in 3..=4_usize) {
            let words = &WORDS[..known];
            let (keywords, cues) = (Keywords::new(words), [0, 1, 2, 3].map(Cue::Rule));
            let text: String = lines.iter().map(|(line, _)| format!("{line}\n")).collect();
            let (mut search, mut start) = (Search::new(&keywords, &cues, &text), 0);
            for (line, is_asked_about) in &lines {
                if *is_asked_about {
                    let hits = search.hits_in(start..start + line.len());
                    for (index, word) in words.iter().enumerate() {
                        let own = hits.iter().filter(|hit| hit.cue == Cue::Rule(index));
                        let expected: Vec<_> = line.to_ascii_lowercase().match_indices(word).map(|(at, _)| at).collect();
                        prop_assert_eq!(own.map(|hit| hit.start).collect::<Vec<_>>(), expected);
                    }
                }
                start += line.len() + 1;
            }
        }
    }
}
