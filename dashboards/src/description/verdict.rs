//! Why memory ran out.

use firstfault_report::Verdict;

use super::{Depth::*, Describer, words};
use crate::phrase::{plain, sentence, strong};

impl Describer {
    /// A summary quotes at most `quotes` lines, and never the one at `known`, which the reader has just seen.
    pub(super) fn verdict(&mut self, verdict: &Verdict, quotes: usize, known: Option<u64>) {
        let summary = (!verdict.summary.is_empty()).then(|| plain(". ") + sentence(&verdict.summary));
        self.say(Summary, "mechanism", [strong(words::verdict(verdict)) + summary]);
        let is_full = self.depth == Full;
        let evidence = verdict.evidence.iter().filter(|quote| is_full || Some(quote.line) != known);
        let evidence = evidence.take(self.at_most(quotes));
        self.say(Summary, "evidence", evidence.map(|quote| words::quote(Some(quote.line), &quote.text)));
        self.say(Summary, "remedy", verdict.remedy.iter().map(sentence));
        self.say(Summary, "to settle", verdict.would_settle.iter().map(sentence));
    }
}
