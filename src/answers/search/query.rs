//! What to search for.

use anyhow::{Result, anyhow};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};

/// What to search for. A line matches if any pattern does.
#[derive(Clone, Debug, Default)]
pub(crate) struct Query {
    pub patterns: Vec<String>,
    pub is_literal: bool,
    pub ignores_case: bool,
    pub whole_words: bool,
    pub whole_lines: bool,
    pub is_inverted: bool,
    pub lines_before: usize,
    pub lines_after: usize,
    /// After how many matches a log is left.
    pub most_matches: Option<u64>,
    /// How many of a log's matches are quoted.
    pub quoted_matches: u64,
}

impl Query {
    /// For other logs with an error like this one, whatever its numbers and addresses.
    pub fn like(error: &str, quoted_matches: u64) -> Self {
        const WORDS: usize = 12;
        const ANY_WORD: &str = r"\S+";
        let word = |word: &str| match word.contains(|c: char| c.is_ascii_digit()) || word.contains("***") {
            true if !word.contains(char::is_whitespace) => ANY_WORD.to_owned(),
            _ => regex::escape(word),
        };
        let error = error.trim().trim_start_matches("##[error]").trim_start_matches("E ").trim_start();
        let words: Vec<_> = error.split(' ').take(WORDS).map(word).skip_while(|it| it == ANY_WORD).collect();
        let pattern = if words.is_empty() { regex::escape(error) } else { words.join(" ") };
        Self { patterns: vec![pattern], quoted_matches, ..Self::default() }
    }

    /// All the patterns as one regular expression, without the flag for case.
    pub(super) fn expression(&self) -> String {
        let patterns =
            self.patterns.iter().map(|it| if self.is_literal { regex::escape(it) } else { it.clone() });
        let any = match self.patterns.len() {
            1 => patterns.collect(),
            _ => patterns.map(|pattern| format!("(?:{pattern})")).collect::<Vec<_>>().join("|"),
        };
        match self {
            Self { whole_lines: true, .. } => format!("^(?:{any})$"),
            Self { whole_words: true, .. } => format!(r"\b{{start-half}}(?:{any})\b{{end-half}}"),
            _ => any,
        }
    }

    pub(super) fn matcher(&self) -> Result<RegexMatcher> {
        for pattern in self.patterns.iter().filter(|_| !self.is_literal) {
            if let Err(regex_syntax::Error::Parse(error)) = regex_syntax::parse(pattern) {
                let fault = error.kind();
                return Err(anyhow!(
                    "`{pattern}` is not a regular expression: {fault}; -F searches for it as text"
                ));
            }
        }
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(self.ignores_case).multi_line(true).line_terminator(Some(b'\n'));
        builder.build(&self.expression()).map_err(|error| anyhow!("cannot search for that: {error}"))
    }
}
