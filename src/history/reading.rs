//! Reads a history's logs, and learns from them what is normal on each row.

use firstfault_engine::{
    Rules,
    classify::{Baseline, test_function},
    log::{Facts, Order, Session, TestResult},
};
use firstfault_report::Outcome;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Logs,
    trail::{Numbering, Trail},
};
use crate::store::{self, Attempt, Execution};

/// How many logs' orders of tests are in memory as text at once.
const BATCH: usize = 256;

/// How many green logs from before the window stand in for a row's baseline.
const OLDER_GREEN_LOGS: usize = 3;

/// How many of a test's errors on other rows are enough to know how it fails.
const BORROWED_ERRORS: usize = 12;

/// A job of the history, before it is diagnosed.
#[derive(Clone, Copy)]
pub(super) struct Listed<'a> {
    pub(super) attempt: &'a Attempt,
    pub(super) job: &'a Execution,
    pub(super) name: usize,
    pub(super) row: usize,
}

impl Listed<'_> {
    fn is_green(&self) -> bool {
        self.job.outcome == Outcome::Passed
    }
}

/// A job's facts, without the order of its tests, and its trail. `None` if it has no log.
pub(super) type Read = Option<store::Result<(Box<Facts>, Box<Trail>)>>;

pub(super) struct Reader<'a> {
    pub(super) logs: &'a dyn Logs,
    pub(super) rules: &'a Rules,
    pub(super) numbering: Numbering,
}

impl Reader<'_> {
    /// Reads each listed job's log, and learns each row's baseline. `older` are the jobs before the window.
    pub(super) fn read(
        &self,
        listed: &[Listed<'_>],
        older: &[Listed<'_>],
        rows: usize,
    ) -> (Vec<Read>, Vec<Baseline>) {
        let mut read: Vec<Read> = listed.iter().map(|_| None).collect();
        let mut baselines = vec![Baseline::default(); rows];
        let mut has_green = vec![None; rows];
        let with_logs: Vec<_> = listed.iter().enumerate().filter(|(_, it)| self.has_log(it)).collect();
        for batch in with_logs.chunks(BATCH) {
            let loaded: Vec<_> = batch.par_iter().map(|(_, it)| self.load(it)).collect();
            for (&(index, it), mut log) in batch.iter().zip(loaded) {
                if let Ok((facts, _)) = &mut log {
                    let learn = if it.is_green() { Baseline::learn_healthy } else { Baseline::learn_sibling };
                    learn(&mut baselines[it.row], facts);
                    drop_order(facts);
                    *has_green[it.row].get_or_insert(false) |= it.is_green();
                }
                read[index] = Some(log);
            }
        }
        for row in (0..rows).filter(|&row| has_green[row] == Some(false)) {
            let greens = older.iter().rev().filter(|it| it.row == row && it.is_green() && self.has_log(it));
            let greens = greens.filter_map(|it| self.logs.facts(it.job.id, self.rules).ok());
            greens.take(OLDER_GREEN_LOGS).for_each(|facts| baselines[row].learn_healthy(&facts));
        }
        lend_errors(listed, &read, &mut baselines);
        (read, baselines)
    }

    fn has_log(&self, it: &Listed<'_>) -> bool {
        self.logs.state(it.job.id).was_read()
    }

    /// A green log keeps its order, for its baseline to learn which tests pass.
    fn load(&self, it: &Listed<'_>) -> store::Result<(Box<Facts>, Box<Trail>)> {
        let mut facts = Box::new(self.logs.facts(it.job.id, self.rules)?);
        let trail = Box::new(self.numbering.trail(&facts));
        if !it.is_green() {
            drop_order(&mut facts);
        }
        Ok((facts, trail))
    }
}

fn drop_order(facts: &mut Facts) {
    facts.sessions.iter_mut().for_each(|session| session.order = Order::default());
}

/// Where a crash took a test's error and its row has never shown it, other rows' logs may have.
fn lend_errors(listed: &[Listed<'_>], read: &[Read], baselines: &mut [Baseline]) {
    let mut errors = FxHashMap::<&str, Vec<&TestResult>>::default();
    let (mut lost, mut shown) = (FxHashSet::default(), FxHashSet::default());
    for (it, read) in listed.iter().zip(read).rev() {
        let Some(Ok((facts, _))) = read else { continue };
        for result in facts.sessions.iter().flat_map(|session| &session.results) {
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
