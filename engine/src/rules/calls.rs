//! The words by which a request to the GPU's driver is known.

use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use firstfault_report::Operation;
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Call {
    operation: Operation,
    contains: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Calls {
    /// In order of precedence.
    words: Vec<(String, Operation)>,
    /// Only a log with an OOM or a traceback needs it.
    searcher: OnceLock<AhoCorasick>,
}

impl Calls {
    pub fn new(calls: Vec<Call>) -> Self {
        let words_of = |call: Call| call.contains.into_iter().map(move |word| (word, call.operation));
        Self { words: calls.into_iter().flat_map(words_of).collect(), searcher: OnceLock::new() }
    }

    pub fn find(&self, text: &str) -> Option<Operation> {
        let searcher = self.searcher.get_or_init(|| {
            AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .kind(Some(AhoCorasickKind::DFA))
                .build(self.words.iter().map(|(word, _)| word))
                .expect("a few dozen words are within its limits")
        });
        let first = searcher.find_overlapping_iter(text).map(|found| found.pattern()).min()?;
        Some(self.words[first].1)
    }
}
