//! Finds any of a thousand keywords, in either case, at about one cycle a byte.
//!
//! Aho-Corasick's SIMD searcher takes some dozens of patterns. Beyond that it walks an automaton, where each
//! byte waits for the one before, and which takes longer to build than a log takes to read. This hashes four
//! bytes at every second position into a bit set that fits the first-level cache, and compares only on a hit.

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;

/// The keyword length from which every second position can be passed over.
pub(super) const FULL_SPEED: usize = GRAM + 1;
const GRAM: usize = 4;
const FILTER_BITS: u32 = 18;
const FILTER_WORDS: usize = 1 << (FILTER_BITS - 6);
/// Makes ASCII letters lower-case. It also confuses some other bytes, which the comparison sorts out.
const FOLD: u32 = 0x2020_2020;

#[derive(Debug)]
pub(super) struct Keywords {
    words: Vec<Box<[u8]>>,
    filter: Box<[u64; FILTER_WORDS]>,
    /// For each gram, the words that are known by it, and where they have it.
    places: FxHashMap<u32, Vec<(usize, usize)>>,
    /// The bytes of a gram that count.
    mask: u32,
    stride: usize,
}

impl Keywords {
    pub fn new(words: &[&str]) -> Self {
        let window = words.iter().map(|word| word.len()).min().unwrap_or(0).clamp(1, FULL_SPEED);
        let width = window.min(GRAM);
        let mut keywords = Self {
            words: words.iter().map(|word| word.as_bytes().into()).collect(),
            filter: Box::new([0; FILTER_WORDS]),
            places: FxHashMap::default(),
            mask: u32::MAX >> (8 * (GRAM - width)),
            stride: window - width + 1,
        };
        for (index, word) in words.iter().map(|word| word.as_bytes()).enumerate() {
            let rarest = word.windows(window).enumerate().min_by_key(|(_, bytes)| commonness(bytes));
            let Some((start, _)) = rarest else { continue };
            for offset in start..start + keywords.stride {
                let gram = keywords.gram(padded(&word[offset..]));
                let (word, bit) = slot(gram);
                keywords.filter[word] |= bit;
                keywords.places.entry(gram).or_default().push((index, offset));
            }
        }
        keywords
    }

    /// A position inside a keyword, with no whole keyword before it.
    pub fn first(&self, text: &[u8]) -> Option<usize> {
        self.scan(text, |_, at| ControlFlow::Break(at)).break_value()
    }

    /// Calls `found` with the index of the keyword, for each occurrence of one.
    pub fn each(&self, text: &[u8], mut found: impl FnMut(usize)) {
        let _ = self.scan(text, |word, _| {
            found(word);
            ControlFlow::Continue(())
        });
    }

    fn scan(
        &self,
        text: &[u8],
        mut found: impl FnMut(usize, usize) -> ControlFlow<usize>,
    ) -> ControlFlow<usize> {
        let mut at = 0;
        while at < text.len() {
            at = self.skip(text, at);
            let gram = self.gram(padded(&text[at..]));
            if self.may_be_known(gram) {
                for &(word, offset) in self.places.get(&gram).into_iter().flatten() {
                    let bytes = &*self.words[word];
                    let there = at.checked_sub(offset).and_then(|start| text.get(start..start + bytes.len()));
                    if there.is_some_and(|there| there.eq_ignore_ascii_case(bytes)) {
                        found(word, at)?;
                    }
                }
            }
            at += self.stride;
        }
        ControlFlow::Continue(())
    }

    /// The next position from `at` that the filter does not rule out, or one near the end.
    #[inline]
    fn skip(&self, text: &[u8], mut at: usize) -> usize {
        const RUN: usize = 16;
        while self.stride == 2
            && let Some(run) = text[at..].first_chunk::<{ RUN + GRAM }>()
        {
            for step in (0..RUN).step_by(2) {
                let bytes = [run[step], run[step + 1], run[step + 2], run[step + 3]];
                if self.may_be_known(u32::from_le_bytes(bytes) | FOLD) {
                    return at + step;
                }
            }
            at += RUN;
        }
        at
    }

    fn gram(&self, bytes: [u8; GRAM]) -> u32 {
        (u32::from_le_bytes(bytes) | FOLD) & self.mask
    }

    fn may_be_known(&self, gram: u32) -> bool {
        let (word, bit) = slot(gram);
        self.filter[word] & bit != 0
    }
}

fn slot(gram: u32) -> (usize, u64) {
    let hash = gram.wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS);
    (hash as usize / 64, 1 << (hash % 64))
}

fn padded(bytes: &[u8]) -> [u8; GRAM] {
    bytes.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| *bytes.get(at).unwrap_or(&0)))
}

/// A guess at how often these bytes occur in logs. The ends of two words together are rarer than a part of one.
fn commonness(bytes: &[u8]) -> usize {
    const RAREST_FIRST: &[u8] = b"zqjxvkwybfghmpudclrnisaot e";
    let rank = |byte: &u8| RAREST_FIRST.iter().position(|known| *known == byte.to_ascii_lowercase());
    let spans_words = bytes.get(2).is_some_and(|byte| !byte.is_ascii_alphanumeric());
    bytes.iter().map(|byte| rank(byte).unwrap_or(12)).sum::<usize>() + if spans_words { 0 } else { 40 }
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
            Keywords::new(&words).each(text.as_bytes(), |word| counts[word] += 1);
            let plainly = |word: &&str| {
                text.as_bytes().windows(word.len()).filter(|it| it.eq_ignore_ascii_case(word.as_bytes())).count()
            };
            prop_assert_eq!(counts, words.iter().map(plainly).collect::<Vec<_>>());
        }
    }
}
