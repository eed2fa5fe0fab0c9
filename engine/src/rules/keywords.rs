//! Finds any of a thousand keywords, in either case, at about one cycle a byte.
//!
//! Aho-Corasick's SIMD searcher takes some dozens of patterns. Beyond that it walks an automaton, where each
//! byte waits for the one before, and which takes longer to build than a log takes to read. This hashes four
//! bytes at every second position into a table that fits the processor's cache, and compares only on a hit.

use std::ops::Range;

use rustc_hash::FxHashMap;

/// The keyword length from which every second position can be passed over.
pub(super) const FULL_SPEED: usize = GRAM + 1;
const GRAM: usize = 4;
const FILTER_BITS: u32 = 18;
/// The bytes that are ruled out together.
const RUN: usize = 16;
/// The runs with a hit that are gathered before any is looked at.
const BATCH: usize = 64;
const NEIGHBOUR_SLOTS: usize = 1 << 13;
/// Makes ASCII letters lower-case. It also confuses some other bytes, which the comparison sorts out.
const FOLD: u32 = 0x2020_2020;
const WIDE_FOLD: u64 = 0x2020_2020_2020_2020;

#[derive(Debug)]
pub(super) struct Keywords {
    words: Vec<Box<[u8]>>,
    filter: Box<[bool; 1 << FILTER_BITS]>,
    /// For each gram, the bytes that some word has next to it.
    neighbours: Vec<u64>,
    /// For each gram, the words that are known by it.
    places: FxHashMap<u32, Vec<Place>>,
    /// The bytes of a gram that count.
    mask: u32,
    stride: usize,
}

/// Where a word has a gram. With the bytes around it, most false hits are dismissed without a look at the word.
#[derive(Debug)]
struct Place {
    word: u32,
    offset: u32,
    context: u64,
    /// The bytes of the context that lie inside the word.
    mask: u64,
}

impl Place {
    fn new(index: usize, word: &[u8], offset: usize) -> Self {
        let mask = context(&vec![u8::MAX; word.len()], offset);
        Self {
            word: index as u32,
            offset: offset as u32,
            context: (context(word, offset) | WIDE_FOLD) & mask,
            mask,
        }
    }
}

impl Keywords {
    pub fn new(words: &[&str]) -> Self {
        let window = words.iter().map(|word| word.len()).min().unwrap_or(0).clamp(1, FULL_SPEED);
        let width = window.min(GRAM);
        let mut keywords = Self {
            words: words.iter().map(|word| word.to_ascii_lowercase().into_bytes().into()).collect(),
            filter: vec![false; 1 << FILTER_BITS].try_into().expect("the lengths are the same"),
            neighbours: vec![0; NEIGHBOUR_SLOTS],
            places: FxHashMap::default(),
            mask: u32::MAX >> (8 * (GRAM - width)),
            stride: window - width + 1,
        };
        for (index, word) in words.iter().map(|word| word.as_bytes()).enumerate() {
            let rarest = word.windows(window).enumerate().min_by_key(|(_, bytes)| commonness(bytes));
            let Some((start, _)) = rarest else { continue };
            for offset in start..start + keywords.stride {
                let gram = keywords.gram(&word[offset..]);
                keywords.filter[slot(gram)] = true;
                let place = Place::new(index, word, offset);
                keywords.neighbours[slot(gram) % NEIGHBOUR_SLOTS] |= neighbours(place.context, place.mask);
                keywords.places.entry(gram).or_default().push(place);
            }
        }
        keywords
    }

    /// Calls `found` for each occurrence of a keyword, with its index and its bytes.
    pub fn each(&self, text: &[u8], mut found: impl FnMut(usize, Range<usize>)) {
        let mut at = 0;
        while self.stride == 2 && text.len() - at >= RUN + GRAM {
            // Hits come at random, so they are gathered without a branch, and most fall at their neighbours.
            let (mut runs, mut count) = ([(0, 0); BATCH + 1], 0);
            while let Some(run) = text[at..].first_chunk().filter(|_| count < BATCH) {
                runs[count] = (at, self.hits_in(run));
                count += usize::from(runs[count].1 != 0);
                at += RUN;
            }
            for &(start, mut hits) in &runs[..count] {
                while hits != 0 {
                    let at = start + 2 * hits.trailing_zeros() as usize;
                    let around = context(text, at) | WIDE_FOLD;
                    let wanted = neighbours(around, u64::MAX);
                    if self.neighbours[slot((around >> 16) as u32) % NEIGHBOUR_SLOTS] & wanted == wanted {
                        self.compare(text, at, &mut found);
                    }
                    hits &= hits - 1;
                }
            }
        }
        for at in (at..text.len()).step_by(self.stride) {
            if self.filter[slot(self.gram(&text[at..]))] {
                self.compare(text, at, &mut found);
            }
        }
    }

    /// A bit for every second position of a run. With a known length this is unrolled, and has no bounds checks.
    #[inline]
    fn hits_in(&self, run: &[u8; RUN + GRAM]) -> u8 {
        let hit = |half: usize| self.filter[slot(u32::from_le_bytes(padded(&run[2 * half..])) | FOLD)];
        (0..RUN / 2).rev().fold(0, |hits, half| 2 * hits + u8::from(hit(half)))
    }

    #[inline(never)]
    fn compare(&self, text: &[u8], at: usize, found: &mut impl FnMut(usize, Range<usize>)) {
        let Some(places) = self.places.get(&self.gram(&text[at..])) else { return };
        let around = context(text, at) | WIDE_FOLD;
        for place in places.iter().filter(|place| around & place.mask == place.context) {
            let (word, offset) = (place.word as usize, place.offset as usize);
            let bytes = &*self.words[word];
            let Some(there) = at.checked_sub(offset).and_then(|start| text.get(start..start + bytes.len()))
            else {
                continue;
            };
            if there.iter().zip(bytes).all(|(byte, wanted)| byte.to_ascii_lowercase() == *wanted) {
                found(word, at - offset..at - offset + bytes.len());
            }
        }
    }

    #[inline]
    fn gram(&self, bytes: &[u8]) -> u32 {
        (u32::from_le_bytes(padded(bytes)) | FOLD) & self.mask
    }
}

#[inline]
fn slot(gram: u32) -> usize {
    (gram.wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS)) as usize
}

/// A bit for the byte before a gram and one for the byte after it, or every bit where `known` has no such byte.
#[inline]
fn neighbours(context: u64, known: u64) -> u64 {
    let bits = |shift: u32| if (known >> shift) as u8 == 0 { u32::MAX } else { 1 << (context >> shift & 31) };
    u64::from(bits(8)) << 32 | u64::from(bits(48))
}

/// The gram at `at`, with two bytes on either side, and zeros where the text has none.
#[inline]
fn context(text: &[u8], at: usize) -> u64 {
    let inside = text.get(at.wrapping_sub(2)..).and_then(<[u8]>::first_chunk).copied();
    let byte = |step: usize| *text.get((at + step).wrapping_sub(2)).unwrap_or(&0);
    u64::from_le_bytes(inside.unwrap_or_else(|| std::array::from_fn(byte)))
}

#[inline]
fn padded(bytes: &[u8]) -> [u8; GRAM] {
    bytes.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| *bytes.get(at).unwrap_or(&0)))
}

/// A guess at how often these bytes occur in logs. The ends of two words together are rarer than a part of one.
fn commonness(bytes: &[u8]) -> usize {
    /// From `a` to `z`.
    const LETTERS: [usize; 26] =
        [22, 8, 17, 17, 26, 9, 10, 11, 22, 2, 6, 19, 13, 22, 22, 16, 1, 22, 23, 25, 14, 5, 7, 4, 7, 1];
    let share = |byte: &u8| match byte.to_ascii_lowercase() {
        letter @ b'a'..=b'z' => LETTERS[usize::from(letter - b'a')],
        b' ' | b'.' | b'-' | b'=' | b'/' => 20,
        _ => 10,
    };
    let is_rule = |run: &[u8]| run[0] == run[1] && !run[0].is_ascii_alphabetic();
    let spans_words = bytes.get(2).is_some_and(|byte| !byte.is_ascii_alphanumeric());
    let rules = bytes.windows(2).filter(|run| is_rule(run)).count();
    bytes.iter().map(share).sum::<usize>() + 30 * rules + if spans_words { 0 } else { 60 }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    fn texts(lengths: std::ops::Range<usize>) -> impl Strategy<Value = String> {
        vec(prop::sample::select(&['a', 'A', 'b', '@', '`'][..]), lengths).prop_map(String::from_iter)
    }

    proptest! {
        #[test]
        fn it_finds_what_a_plain_search_does(
            words in (3..7_usize).prop_flat_map(|shortest| vec(texts(shortest..shortest + 2), 1..30)),
            text in texts(0..200),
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
