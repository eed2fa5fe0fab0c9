//! Finds any of a thousand keywords, in either case, at about one cycle a byte.
//!
//! Aho-Corasick's SIMD searcher takes some dozens of patterns. Beyond that it walks an automaton, where each
//! byte waits for the one before, and which takes longer to build than a log takes to read. This hashes four
//! bytes at every second position into a table that fits the processor's cache, and compares only on a hit.

use rustc_hash::FxHashMap;

/// The keyword length from which every second position can be passed over.
pub(super) const FULL_SPEED: usize = GRAM + 1;
const GRAM: usize = 4;
const FILTER_BITS: u32 = 18;
/// The bytes that are ruled out together.
const RUN: usize = 16;
/// Makes ASCII letters lower-case. It also confuses some other bytes, which the comparison sorts out.
const FOLD: u32 = 0x2020_2020;
const WIDE_FOLD: u64 = 0x2020_2020_2020_2020;

#[derive(Debug)]
pub(super) struct Keywords {
    words: Vec<Box<[u8]>>,
    filter: Box<[bool; 1 << FILTER_BITS]>,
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
                keywords.places.entry(gram).or_default().push(Place::new(index, word, offset));
            }
        }
        keywords
    }

    /// Calls `found` for each occurrence of a keyword, with its index and a position inside it.
    pub fn each(&self, text: &[u8], mut found: impl FnMut(usize, usize)) {
        let mut at = 0;
        if self.stride == 2 {
            // The hot loop. With a run of a known length it is unrolled, and needs no bounds checks.
            let filter = &*self.filter;
            while let Some(run) = text[at..].first_chunk::<{ RUN + GRAM }>() {
                let gram = |step: usize| u32::from_le_bytes(padded(&run[step..])) | FOLD;
                let hits: [bool; RUN / 2] = std::array::from_fn(|half| filter[slot(gram(2 * half))]);
                if hits.iter().fold(false, |any, hit| any | hit) {
                    let steps = (0..RUN / 2).filter(|&half| hits[half]).map(|half| 2 * half);
                    steps.for_each(|step| self.compare(text, at + step, &mut found));
                }
                at += RUN;
            }
        }
        for at in (at..text.len()).step_by(self.stride) {
            if self.filter[slot(self.gram(&text[at..]))] {
                self.compare(text, at, &mut found);
            }
        }
    }

    #[inline(never)]
    fn compare(&self, text: &[u8], at: usize, found: &mut impl FnMut(usize, usize)) {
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
                found(word, at);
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
