//! Finds any of a thousand keywords, in either case, at a few instructions a byte.
//!
//! Aho-Corasick's SIMD searcher takes some dozens of patterns. Beyond that it walks an automaton, where each
//! byte waits for the one before, and which takes longer to build than a log takes to read.
//!
//! This looks at a *window* of eight bytes at every fourth position, and asks a Bloom filter about a hash of it.
//! A word is entered under four neighbouring windows, so that one of them is looked at wherever the word lies.

use std::{array, iter::successors, ops::Range};

use aho_corasick::AhoCorasick;
use fearless_simd::{Level, dispatch, prelude::*, u32x8};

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
/// How many windows are put to the filter together, without a branch.
const RUN: usize = u64::BITS as usize;
/// How many of them one SIMD instruction takes.
const LANES: usize = 8;

#[derive(Debug)]
pub(super) struct Keywords {
    words: Vec<Box<[u8]>>,
    entries: Vec<Entry>,
    /// In each bucket, the bits that no hash has taken.
    filter: Box<[u32; BUCKETS]>,
    /// The indices of the entries, bucket by bucket.
    listed: Vec<u32>,
    /// Where each bucket's begin, and where the last one's end.
    starts: Box<[u32; BUCKETS + 1]>,
    /// Words that are too short for the windows, which only a user's rules have, and their indices.
    short: Option<(AhoCorasick, Vec<usize>)>,
    level: Level,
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
    /// Many words share a window, and few of those their far ends. This is how far from the window's start the
    /// word's far end is, and its folded bytes.
    far_end: (i32, u32),
}

impl Entry {
    fn new(index: usize, word: &[u8], offset: isize) -> Self {
        let byte = |step: usize| word.get(step.wrapping_add_signed(offset)).copied();
        let inside = u64::from_le_bytes(array::from_fn(|step| byte(step).map_or(0, |_| u8::MAX)));
        let bytes = u64::from_le_bytes(array::from_fn(|step| byte(step).unwrap_or(0)));
        let is_in_first_half = 2 * offset + (WINDOW as isize) < word.len() as isize;
        let far_end = if is_in_first_half { word.len() - size_of::<u32>() } else { 0 };
        Self {
            bytes: (bytes | FOLD) & inside,
            inside,
            word: index as u32,
            offset: offset as i32,
            far_end: ((far_end as isize - offset) as i32, (window_at(word, far_end) | FOLD) as u32),
        }
    }

    fn hashes(&self) -> impl Iterator<Item = Hash> {
        subsets(HASHED & !self.inside).map(|outside| Hash::of(self.bytes | outside))
    }

    /// Whether the text may have the word around the window at `at`.
    #[inline(always)]
    fn fits(&self, text: &[u8], at: usize, window: u64) -> bool {
        let (distance, far_end) = self.far_end;
        let there = text.get(at.wrapping_add_signed(distance as isize)..).and_then(<[u8]>::first_chunk);
        ((window | FOLD) & self.inside == self.bytes)
            & there.is_some_and(|&there| u32::from_le_bytes(there) | FOLD as u32 == far_end)
    }
}

#[derive(Clone, Copy)]
struct Hash(u32);

impl Hash {
    #[inline(always)]
    fn of(window: u64) -> Self {
        Self::of_halves(window as u32, (window >> u32::BITS) as u32)
    }

    /// SIMD multiplies no more than 32 bits.
    #[inline(always)]
    fn of_halves(low: u32, high: u32) -> Self {
        let (low, high) = (low & HASHED as u32, high & (HASHED >> u32::BITS) as u32);
        Self(low.wrapping_mul(0x9e37_79b1).wrapping_add(high.wrapping_mul(0x85eb_ca6b)))
    }

    #[inline(always)]
    fn bucket(self) -> usize {
        (self.0 >> (u32::BITS - BUCKETS.ilog2())) as usize
    }

    /// The two bits that it takes in its bucket of the filter.
    #[inline(always)]
    fn bits(self) -> u32 {
        1_u32.wrapping_shl(self.0 >> 13) | 1_u32.wrapping_shl(self.0 >> 8)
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
        let windows_on = |index: usize| {
            let word = words[index].as_bytes();
            (rarest_offset(word)..).take(STRIDE).map(move |offset| Entry::new(index, word, offset))
        };
        let mut keywords = Self {
            words: words.iter().map(|word| word.as_bytes().into()).collect(),
            entries: long.into_iter().flat_map(windows_on).collect(),
            filter: Box::new([u32::MAX; BUCKETS]),
            listed: Vec::new(),
            starts: Box::new([0; BUCKETS + 1]),
            short: (!short.is_empty()).then(automaton).map(|automaton| (automaton, short)),
            level: Level::new(),
        };
        keywords.fill_buckets();
        keywords
    }

    /// A counting sort, as this is done at every start.
    fn fill_buckets(&mut self) {
        for hash in self.entries.iter().flat_map(Entry::hashes) {
            self.filter[hash.bucket()] &= !hash.bits();
            self.starts[hash.bucket()] += 1;
        }
        (1..=BUCKETS).for_each(|bucket| self.starts[bucket] += self.starts[bucket - 1]);
        self.listed = vec![0; self.starts[BUCKETS] as usize];
        for (entry, index) in self.entries.iter().zip(0..) {
            for bucket in entry.hashes().map(Hash::bucket) {
                self.starts[bucket] -= 1;
                self.listed[self.starts[bucket] as usize] = index;
            }
        }
    }

    pub fn are_all_long(&self) -> bool {
        self.short.is_none()
    }

    /// Calls `found` for each long keyword in a part of a text, with its index and its bytes.
    ///
    /// It may look further, and gives the place from which a later call can go on, to find none of those again.
    /// The words of one line come before those of the next.
    pub fn each_long(
        &self,
        text: &[u8],
        part: Range<usize>,
        mut found: impl FnMut(usize, Range<usize>),
    ) -> usize {
        dispatch!(self.level, simd => {
            let mut start = part.start;
            while start < part.end {
                let (rest, mut padded) = (&text[start..], None);
                let run = rest.first_chunk().unwrap_or_else(|| padded.insert(with_zeros(rest)));
                let in_text = u64::MAX >> RUN.saturating_sub(rest.len().div_ceil(STRIDE));
                let mut passed = self.windows_passed(simd, run) & in_text;
                while passed != 0 {
                    self.compare(text, start + STRIDE * passed.trailing_zeros() as usize, &mut found);
                    passed &= passed - 1;
                }
                start += RUN * STRIDE;
            }
            start
        })
    }

    /// The same for the short keywords in all of a text.
    pub fn each_short(&self, text: &[u8], mut found: impl FnMut(usize, Range<usize>)) {
        if let Some((automaton, indices)) = &self.short {
            automaton.find_overlapping_iter(text).for_each(|it| found(indices[it.pattern()], it.range()));
        }
    }

    /// A bit for each window of a run, which is set if the window may be an entry's.
    #[inline(always)]
    fn windows_passed(&self, simd: impl Simd, run: &[u8; (RUN + 1) * STRIDE]) -> u64 {
        let half = |at: usize| u32::from_le_bytes(run.as_chunks().0[at]);
        let (mut buckets, mut bits) = ([0; RUN], [0; RUN]);
        for at in 0..RUN {
            let hash = Hash::of_halves(half(at), half(at + 1));
            (buckets[at], bits[at]) = (hash.bucket() as u32, hash.bits());
        }
        let mut passed = 0;
        for first in (0..RUN / LANES).map(|part| part * LANES) {
            let free = u32x8::from_fn(simd, |lane| self.filter[buckets[first + lane] as usize % BUCKETS]);
            passed |=
                (free & u32x8::from_slice(simd, &bits[first..][..LANES])).simd_eq(0).to_bitmask() << first;
        }
        passed
    }

    /// Finds the words that have the window at `at`.
    #[inline(always)]
    fn compare(&self, text: &[u8], at: usize, found: &mut impl FnMut(usize, Range<usize>)) {
        let window = window_at(text, at);
        let bucket = Hash::of(window).bucket();
        for &index in &self.listed[self.starts[bucket] as usize..self.starts[bucket + 1] as usize] {
            let entry = &self.entries[index as usize];
            if entry.fits(text, at, window)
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
        let bytes = start..start + word.len();
        text.get(bytes.clone())?.eq_ignore_ascii_case(word).then_some(bytes)
    }
}

#[inline(always)]
fn window_at(text: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(text[at..].first_chunk().copied().unwrap_or_else(|| with_zeros(&text[at..])))
}

/// The end of a text, filled up.
#[cold]
fn with_zeros<const LENGTH: usize>(end: &[u8]) -> [u8; LENGTH] {
    let mut padded = [0; LENGTH];
    padded[..end.len()].copy_from_slice(end);
    padded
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
            text in texts(0..700),
            pause in 0..700_usize,
        ) {
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            let mut counts = vec![0; words.len()];
            let (keywords, mut count) = (Keywords::new(&words), |word: usize, _| counts[word] += 1);
            let reached = keywords.each_long(text.as_bytes(), 0..pause.min(text.len()), &mut count);
            keywords.each_long(text.as_bytes(), reached..text.len(), &mut count);
            keywords.each_short(text.as_bytes(), &mut count);
            let plainly = |word: &&str| {
                text.as_bytes().windows(word.len()).filter(|it| it.eq_ignore_ascii_case(word.as_bytes())).count()
            };
            prop_assert_eq!(counts, words.iter().map(plainly).collect::<Vec<_>>());
        }
    }
}
