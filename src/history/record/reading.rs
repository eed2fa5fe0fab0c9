//! Reads a history's logs, and learns from them what is normal on each row.

use firstfault_engine::{
    Rules,
    classify::{Baseline, test_function},
    log::{Facts, Session, TestResult},
};
use firstfault_report::{Outcome, Status};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Dictionary,
    cache::{Cache, Digest, Orders},
};
use crate::{
    history::Logs,
    store::{self, Attempt, Execution},
};

/// How many green logs from before the window stand in for a row's baseline.
const OLDER_GREEN_LOGS: usize = 3;

/// How many of a test's errors on other rows are enough to know how it fails.
const BORROWED_ERRORS: usize = 12;

/// A job of the history, before it is diagnosed.
#[derive(Clone, Copy)]
pub struct Listed<'a> {
    pub attempt: &'a Attempt,
    pub job: &'a Execution,
    pub name: usize,
    pub row: usize,
}

impl Listed<'_> {
    fn is_green(&self) -> bool {
        self.job.outcome == Outcome::Passed
    }
}

/// What a job's log says. `None` if it has none.
pub type Read = Option<store::Result<Box<Digest>>>;

pub struct Reader<'a> {
    pub logs: &'a dyn Logs,
    pub rules: &'a Rules,
    pub orders: Orders,
}

impl Reader<'_> {
    /// Reads each listed job's log. Also gives the dictionaries of the tests and of the packages.
    pub fn read(&self, listed: &[Listed<'_>]) -> (Vec<Read>, (Dictionary, Dictionary)) {
        let with_logs: Vec<_> = listed.iter().filter(|it| self.has_log(it)).map(|it| it.job.id).collect();
        let (mut cache, mut errors) = Cache::covering(&with_logs, self.logs, self.rules, self.orders);
        let read = |it: &Listed<'_>| {
            cache.digests.remove(&it.job.id).map(Ok).or_else(|| errors.remove(&it.job.id).map(Err))
        };
        (listed.iter().map(read).collect(), cache.numbering.finish())
    }

    /// Learns each row's baseline. `older` are the jobs before the window.
    pub fn baselines(
        &self,
        (listed, older): (&[Listed<'_>], &[Listed<'_>]),
        read: &[Read],
        tests: &Dictionary,
        rows: usize,
    ) -> Vec<Baseline> {
        let mut baselines = vec![Baseline::default(); rows];
        let mut has_green = vec![None; rows];
        for (it, read) in listed.iter().zip(read) {
            let Some(Ok(digest)) = read else { continue };
            let baseline = &mut baselines[it.row];
            *has_green[it.row].get_or_insert(false) |= it.is_green();
            if !it.is_green() {
                baseline.learn_sibling(&digest.facts);
                continue;
            }
            baseline.learn_healthy(&digest.facts);
            let results = digest.facts.sessions.iter().flat_map(|session| &session.results);
            let xpassed: FxHashSet<_> = results
                .filter(|it| it.status == Status::Xpassed)
                .filter_map(|it| it.test.as_deref())
                .collect();
            let passed = digest.trail.passed.ones().map(|test| tests.name(test as u32));
            passed.filter(|test| !xpassed.contains(test)).for_each(|test| baseline.learn_pass(test));
        }
        for row in (0..rows).filter(|&row| has_green[row] == Some(false)) {
            let greens = older.iter().rev().filter(|it| it.row == row && it.is_green() && self.has_log(it));
            let greens = greens.filter_map(|it| self.logs.facts(it.job.id, self.rules).ok());
            greens.take(OLDER_GREEN_LOGS).for_each(|facts| baselines[row].learn_healthy(&facts));
        }
        lend_errors(listed, read, &mut baselines);
        baselines
    }

    fn has_log(&self, it: &Listed<'_>) -> bool {
        self.logs.state(it.job.id).was_read()
    }
}

/// Where a crash took a test's error and its row has never shown it, other rows' logs may have.
fn lend_errors(listed: &[Listed<'_>], read: &[Read], baselines: &mut [Baseline]) {
    let mut errors = FxHashMap::<&str, Vec<&TestResult>>::default();
    let (mut lost, mut shown) = (FxHashSet::default(), FxHashSet::default());
    for (it, read) in listed.iter().zip(read).rev() {
        let Some(Ok(digest)) = read else { continue };
        for result in digest.facts.sessions.iter().flat_map(|session| &session.results) {
            let Some(test) = result.test.as_deref().filter(|_| result.status.is_failure()) else { continue };
            let test = test_function(test);
            if result.error.is_some() {
                shown.insert((it.row, test));
                errors.entry(test).or_default().push(result);
            } else {
                lost.insert((it.row, test));
            }
        }
    }
    for (row, test) in lost.difference(&shown) {
        let results =
            errors.get(test).into_iter().flatten().take(BORROWED_ERRORS).map(|&result| result.clone());
        let session = Session { results: results.collect(), ..Session::default() };
        baselines[*row].learn_sibling(&Facts { sessions: vec![session], ..Facts::default() });
    }
}
