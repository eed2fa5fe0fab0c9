//! Finds any of a thousand keywords, in either case, at a few instructions a byte.
//!
//! Aho-Corasick's SIMD searcher takes some dozens of patterns. Beyond that it walks an automaton, where each
//! byte waits for the one before, and which takes longer to build than a log takes to read.
//!
//! This looks at a *window* of eight bytes at every fourth position, and asks a Bloom filter about a hash of it.
//! A word is entered under four neighbouring windows, so that one of them is looked at wherever the word lies.

use std::{array, iter::successors, mem, ops::Range};

use aho_corasick::AhoCorasick;

const WINDOW: usize = 8;
const STRIDE: usize = 4;
/// The shortest word that covers the middle two bytes of four neighbouring windows.
pub(crate) const FULL_SPEED: usize = STRIDE + 1;
/// The bits of a window that are hashed. None tells a letter's case. A window that sticks out of a short word
/// is entered with every value of the bits outside it, so the outer bytes give few.
const HASHED: u64 = 0x03_03_07_5f_5f_07_03_03;
/// Makes ASCII letters lower-case. It also confuses some other bytes, which the last comparison sorts out.
const FOLD: u64 = 0x20_20_20_20_20_20_20_20;
/// With more, the filter would drive the text out of the processor's cache.
const BUCKETS: usize = 1 << 14;
/// The bytes whose windows are put to the filter together, without a branch.
const RUN: usize = u32::BITS as usize * STRIDE;
const NO_LINK: u32 = u32::MAX;

/// The three bits that a hash takes in its bucket of the filter, by its lowest byte.
static BITS: [u32; 256] = {
    let (mut table, mut byte) = ([0; 256], 0);
    while byte < table.len() {
        table[byte] = 1 << (byte % 32) | 1 << (byte / 8) | 1 << (byte * 37 / 4 % 32);
        byte += 1;
    }
    table
};

#[derive(Debug)]
pub(super) struct Keywords {
    words: Vec<Box<[u8]>>,
    entries: Vec<Entry>,
    /// In each bucket, the bits that no hash has taken.
    filter: Box<[u32; BUCKETS]>,
    /// Each bucket's latest link.
    heads: Box<[u32; BUCKETS]>,
    links: Vec<Link>,
    /// Words that are too short for the windows, which only a user's rules have, and their indices.
    short: Option<(AhoCorasick, Vec<usize>)>,
}

/// A window on a word.
#[derive(Debug)]
struct Entry {
    /// Its folded bytes, with zeros where it sticks out.
    bytes: u64,
    /// The bytes that lie inside the word.
    inside: u64,
    word: u32,
    /// How far into the word it starts.
    offset: i32,
}

/// One of an entry's hashes, in its bucket's list.
#[derive(Clone, Copy, Debug)]
struct Link {
    hash: Hash,
    entry: u32,
    earlier: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Hash(u32);

impl Hash {
    #[inline]
    fn of(window: u64) -> Self {
        Self(((window & HASHED).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> u32::BITS) as u32)
    }

    #[inline]
    fn bucket(self) -> usize {
        (self.0 >> (u32::BITS - BUCKETS.ilog2())) as usize
    }

    #[inline]
    fn bits(self) -> u32 {
        BITS[usize::from(self.0 as u8)]
    }
}

impl Keywords {
    pub fn new(words: &[&str]) -> Self {
        let (short, long): (Vec<_>, Vec<_>) = (0..words.len()).partition(|&at| words[at].len() < FULL_SPEED);
        let automaton = || {
            let built =
                AhoCorasick::builder().ascii_case_insensitive(true).build(short.iter().map(|&at| words[at]));
            built.expect("words of four bytes are within its limits")
        };
        let mut keywords = Self {
            words: words.iter().map(|word| word.as_bytes().into()).collect(),
            entries: Vec::with_capacity(STRIDE * long.len()),
            filter: Box::new([u32::MAX; BUCKETS]),
            heads: Box::new([NO_LINK; BUCKETS]),
            links: Vec::with_capacity(BUCKETS),
            short: (!short.is_empty()).then(automaton).map(|automaton| (automaton, short)),
        };
        for index in long {
            let word = words[index].as_bytes();
            let first = rarest_offset(word);
            (first..first + STRIDE as isize).for_each(|offset| keywords.enter(index, word, offset));
        }
        keywords
    }

    fn enter(&mut self, index: usize, word: &[u8], offset: isize) {
        let byte = |step: usize| word.get(step.wrapping_add_signed(offset)).copied();
        let inside = u64::from_le_bytes(array::from_fn(|step| byte(step).map_or(0, |_| u8::MAX)));
        let bytes = u64::from_le_bytes(array::from_fn(|step| byte(step).unwrap_or(0)));
        for hash in subsets(HASHED & !inside).map(|outside| Hash::of(bytes | outside)) {
            self.filter[hash.bucket()] &= !hash.bits();
            let earlier = mem::replace(&mut self.heads[hash.bucket()], self.links.len() as u32);
            self.links.push(Link { hash, entry: self.entries.len() as u32, earlier });
        }
        self.entries.push(Entry {
            bytes: (bytes | FOLD) & inside,
            inside,
            word: index as u32,
            offset: offset as i32,
        });
    }

    pub fn are_all_long(&self) -> bool {
        self.short.is_none()
    }

    /// Calls `found` for each occurrence of a keyword, with its index and its bytes.
    ///
    /// Those of one line come before those of the next, if the words [are all long](Self::are_all_long).
    pub fn each(&self, text: &[u8], mut found: impl FnMut(usize, Range<usize>)) {
        let mut start = 0;
        while let Some(run) = text[start..].first_chunk::<{ RUN + WINDOW }>() {
            let mut passed = self.windows_passed(run);
            while passed != 0 {
                self.compare(text, start + STRIDE * passed.trailing_zeros() as usize, &mut found);
                passed &= passed - 1;
            }
            start += RUN;
        }
        for at in (start..text.len()).step_by(STRIDE).filter(|&at| self.may_have(window_at(text, at))) {
            self.compare(text, at, &mut found);
        }
        if let Some((automaton, indices)) = &self.short {
            automaton.find_overlapping_iter(text).for_each(|it| found(indices[it.pattern()], it.range()));
        }
    }

    /// A bit for each window of a run.
    #[inline]
    fn windows_passed(&self, run: &[u8; RUN + WINDOW]) -> u32 {
        let eight =
            |part: usize| run[part * 8 * STRIDE..].first_chunk().map_or(0, |it| self.eight_passed(it));
        u32::from_le_bytes([eight(0), eight(1), eight(2), eight(3)])
    }

    /// This much is unrolled, has no bounds checks, and fits the registers.
    #[inline(never)]
    fn eight_passed(&self, bytes: &[u8; 8 * STRIDE + WINDOW]) -> u8 {
        (0..8).rev().fold(0, |bits, step| 2 * bits + u8::from(self.may_have(window_at(bytes, STRIDE * step))))
    }

    #[inline(always)]
    fn may_have(&self, window: u64) -> bool {
        let hash = Hash::of(window);
        hash.bits() & self.filter[hash.bucket()] == 0
    }

    /// Finds the words that have the window at `at`.
    #[inline(always)]
    fn compare(&self, text: &[u8], at: usize, found: &mut impl FnMut(usize, Range<usize>)) {
        let window = window_at(text, at);
        let (hash, link) = (Hash::of(window), |index: u32| self.links.get(index as usize));
        for link in
            successors(link(self.heads[hash.bucket()]), |it| link(it.earlier)).filter(|it| it.hash == hash)
        {
            let entry = &self.entries[link.entry as usize];
            if (window | FOLD) & entry.inside == entry.bytes
                && let Some(bytes) = self.place_of(entry, text, at)
            {
                found(entry.word as usize, bytes);
            }
        }
    }

    /// The bytes of an entry's word, if the text has it around the window at `at`.
    #[inline(never)]
    fn place_of(&self, entry: &Entry, text: &[u8], at: usize) -> Option<Range<usize>> {
        let word = &self.words[entry.word as usize];
        let start = at.checked_add_signed(-entry.offset as isize)?;
        let there = text.get(start..start + word.len())?;
        // Many words share a window, and few of those their ends.
        let is_like = |at: usize| there[at] | FOLD as u8 == word[at] | FOLD as u8;
        (is_like(0) && is_like(word.len() - 1) && there.eq_ignore_ascii_case(word))
            .then(|| start..start + word.len())
    }
}

/// Zeros follow the text's end.
#[inline(always)]
fn window_at(text: &[u8], at: usize) -> u64 {
    let padded = || array::from_fn(|step| text.get(at + step).copied().unwrap_or(0));
    u64::from_le_bytes(text[at..].first_chunk().copied().unwrap_or_else(padded))
}

/// Every number whose bits are among these.
fn subsets(bits: u64) -> impl Iterator<Item = u64> {
    successors(Some(bits), move |subset| Some(subset.checked_sub(1)? & bits))
}

/// Where the first of a word's four windows starts, so that they stick out least and are rarest in logs.
fn rarest_offset(word: &[u8]) -> isize {
    let span = WINDOW + STRIDE - 1;
    match word.windows(span).enumerate().min_by_key(|(_, bytes)| commonness(bytes)) {
        Some((offset, _)) => offset as isize,
        None => -(((span - word.len()) / 2) as isize),
    }
}

/// A guess at how often the windows on these bytes occur in logs.
fn commonness(span: &[u8]) -> usize {
    let common_words = span.windows(3).filter(|part| matches!(*part, b"rro" | b"ail" | b"est")).count();
    let rails = span.windows(2).filter(|pair| pair[0] == pair[1] && !pair[0].is_ascii_alphabetic()).count();
    // The ends of two words together are rarer than a part of one.
    let is_one_word = span[STRIDE - 1..WINDOW].iter().all(u8::is_ascii_alphanumeric);
    2 * common_words + rails + usize::from(is_one_word)
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    fn texts(lengths: std::ops::Range<usize>) -> impl Strategy<Value = String> {
        vec(prop::sample::select(&['a', 'A', 'a', 'A', 'a', 'A', 'e', '@', '`'][..]), lengths)
            .prop_map(String::from_iter)
    }

    proptest! {
        #[test]
        fn it_finds_what_a_plain_search_does(
            words in (3..13_usize).prop_flat_map(|shortest| vec(texts(shortest..shortest + 2), 1..30)),
            text in texts(0..400),
        ) {
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            let mut counts = vec![0; words.len()];
            Keywords::new(&words).each(text.as_bytes(), |word, _| counts[word] += 1);
            let plainly = |word: &&str| {
                text.as_bytes().windows(word.len()).filter(|it| it.eq_ignore_ascii_case(word.as_bytes())).count()
            };
            prop_assert_eq!(counts, words.iter().map(plainly).collect::<Vec<_>>());
        }
    }
}
