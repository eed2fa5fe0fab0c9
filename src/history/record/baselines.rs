//! Learns what is normal on each row, from a history or from files.

use firstfault_engine::{
    classify::{Baseline, test_function},
    log::{Facts, Session, TestResult},
};
use firstfault_report::Status;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    dictionary::Dictionary,
    reading::{Listed, Read, Reader},
};

/// How many green logs from before the window stand in for a row's baseline.
const OLDER_GREEN_LOGS: usize = 3;

/// How many of a test's errors on other rows are enough to know how it fails.
const BORROWED_ERRORS: usize = 12;

/// A log that belongs to no history, to learn from.
#[derive(Clone, Copy)]
pub struct Example<'a> {
    /// Its job's name, or empty.
    pub name: &'a str,
    /// `None` if the job has no log.
    pub facts: Option<&'a Facts>,
    pub is_green: bool,
}

/// The baselines of logs that belong to no history. Those of one job name are a row, and learn from each other.
pub struct FileBaselines {
    given: Option<Baseline>,
    by_name: FxHashMap<String, Baseline>,
}

impl FileBaselines {
    /// Every row also learns from the `given` logs.
    pub fn learn<'a>(
        given: impl Iterator<Item = Example<'a>>,
        logs: impl Iterator<Item = Example<'a>>,
    ) -> Self {
        let taught = |mut baseline: Baseline, log: Example<'_>| {
            log.facts.into_iter().for_each(|facts| learn(&mut baseline, facts, log.is_green));
            baseline
        };
        let given =
            given.fold(None, |baseline: Option<_>, log| Some(taught(baseline.unwrap_or_default(), log)));
        let mut rows = FxHashMap::<_, Vec<_>>::default();
        logs.filter(|log| !log.name.is_empty()).for_each(|log| rows.entry(log.name).or_default().push(log));
        rows.retain(|_, logs| logs.len() > 1);
        let row = |(name, logs): (&str, Vec<_>)| {
            (name.to_owned(), logs.into_iter().fold(given.clone().unwrap_or_default(), taught))
        };
        Self { by_name: rows.into_par_iter().map(row).collect(), given }
    }

    pub fn of(&self, name: &str) -> Option<&Baseline> {
        self.by_name.get(name).or(self.given.as_ref())
    }
}

impl Reader<'_> {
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
            learn(baseline, &digest.facts, it.is_green());
            if !it.is_green() {
                continue;
            }
            let results = digest.facts.sessions.iter().flat_map(|session| &session.results);
            let xpassed: FxHashSet<_> = results
                .filter(|it| it.status == Status::Xpassed)
                .filter_map(|it| it.test.as_deref())
                .collect();
            let passed = digest.inventory.passed.ones().map(|test| tests.name(test as u32));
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
}

fn learn(baseline: &mut Baseline, facts: &Facts, is_green: bool) {
    if is_green { baseline.learn_healthy(facts) } else { baseline.learn_sibling(facts) }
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
