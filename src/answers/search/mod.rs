//! Searches many logs at once, and sums the hits up.

mod rule;
mod scan;

use std::cmp::Reverse;

use anyhow::{Result, anyhow};
use firstfault_report::{
    LogState, Outcome, SCHEMA,
    answer::{Found, JobRef, Search, Share},
};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub(crate) use self::rule::rule;
use self::scan::Scanner;
use super::{Archive, filled};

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
    fn expression(&self) -> String {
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

    fn matcher(&self) -> Result<RegexMatcher> {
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

/// Searches the logs of these jobs, which come oldest first.
pub(crate) fn search(query: &Query, jobs: &[JobRef], archive: &dyn Archive) -> Result<Search> {
    let matcher = query.matcher()?;
    let locator =
        regex::RegexBuilder::new(&query.expression()).case_insensitive(query.ignores_case).build().ok();
    let mut search = filled!(Search { schema: SCHEMA, patterns: query.patterns.clone() });
    let mut readable = Vec::new();
    for job in jobs.iter().rev() {
        match job.log {
            LogState::Read => readable.push(job),
            LogState::Pruned => search.unsearched.pruned += 1,
            LogState::Unavailable => search.unsearched.unavailable += 1,
            LogState::NotFetched if job.outcome == Outcome::Passed => {
                search.unsearched.green_not_fetched += 1
            }
            LogState::NotFetched => search.unsearched.not_fetched += 1,
        }
    }
    let scanner = || Scanner::new(query, matcher.clone(), locator.as_ref());
    let results: Vec<_> =
        readable.par_iter().map_init(scanner, |scanner, job| scanner.scan(archive.open(job)?)).collect();
    let mut searched = Vec::new();
    for (job, result) in readable.into_iter().zip(results) {
        match result {
            Ok((0, _)) => searched.push((job, false)),
            Ok((matches, lines)) => {
                searched.push((job, true));
                search.jobs.push(filled!(Found { job: job.clone(), matches, lines }));
            }
            Err(error) => {
                search.unsearched.unreadable.push(format!("job {}: {error:#}", job.id.unwrap_or(0)))
            }
        }
    }
    search.searched = searched.len() as u32;
    search.outcomes = shares(&searched, |job| Some(job.outcome.as_str()));
    [search.rows, search.runners, search.branches] = [
        shares(&searched, |job| Some(&job.row)),
        shares(&searched, |job| job.runner.as_deref()),
        shares(&searched, |job| job.branch.as_deref()),
    ]
    .map(|shares| shares.into_iter().filter(|share| share.hits > 0).collect());
    Ok(search)
}

/// The logs with a hit, out of those searched, for each value of a field. The most hits come first.
fn shares(searched: &[(&JobRef, bool)], field: fn(&JobRef) -> Option<&str>) -> Vec<Share> {
    let mut counts = FxHashMap::<&str, (u32, u32)>::default();
    for (name, is_hit) in searched.iter().filter_map(|&(job, is_hit)| Some((field(job)?, is_hit))) {
        let (hits, of) = counts.entry(name).or_default();
        (*hits, *of) = (*hits + u32::from(is_hit), *of + 1);
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(name, (hits, of))| (Reverse(hits), of, name));
    counts.into_iter().map(|(name, (hits, of))| filled!(Share { name: name.to_owned(), hits, of })).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_like_error_has_the_same_words_and_any_numbers() {
        let like = regex::Regex::new(&Query::like("E   assert 241 <  100 (ms)", 1).expression()).unwrap();
        assert!(
            like.is_match("FAILED t.py - assert 9.5 <  7 (ms)") && !like.is_match("assert 241 == 100 (ms)")
        );
    }
}
