//! Searches many logs at once, and sums the hits up.

mod query;
mod rule;
mod scan;

use std::cmp::Reverse;

use anyhow::Result;
use firstfault_report::{
    LogState, Outcome, SCHEMA,
    answer::{Found, JobRef, Search, Share},
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::scan::Scanner;
pub(crate) use self::{query::Query, rule::rule};
use super::Archive;
use crate::filled::filled;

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
