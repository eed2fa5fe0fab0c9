//! What can be said of a test result only once the whole log has been read.

use firstfault_report::{Category, Kind, Phase};
use rustc_hash::FxHashMap;

use super::{Facts, Turnout};
use crate::{Rules, Scope};

/// Marks the failures of tests whose last run, in a later session, passed.
pub fn mark_retries(facts: &mut Facts) {
    let Some(first) = facts.sessions.iter().position(|it| it.results.iter().any(|it| it.status.is_failure()))
    else {
        return;
    };
    let sessions = &mut facts.sessions[first..];
    let failures = sessions.iter().flat_map(|session| &session.results).filter(|it| it.status.is_failure());
    let names: Vec<_> = failures.filter_map(|result| result.test.clone()).collect();
    // For each failing test, whether it passed in the last session that reached it, counting from the end.
    let mut last_run: FxHashMap<&str, Option<bool>> = names.iter().map(|name| (&**name, None)).collect();
    let mut next_all_passed = None;
    for (index, session) in sessions.iter_mut().enumerate().rev() {
        // Letter output names no passes, but a retry runs as many tests as had failed.
        let failed = session.counts.failed.saturating_add(session.counts.errors);
        let was_retried = next_all_passed == Some(failed);
        for result in session.results.iter_mut().filter(|it| it.status.is_failure()) {
            let last = result.test.as_deref().and_then(|test| last_run.get_mut(test));
            result.passed_later = last.map_or(was_retried, |last| *last.get_or_insert(was_retried));
        }
        for reached in session.order.iter().filter(|it| index > 0 && it.turnout == Turnout::Passed) {
            if let Some(last) = last_run.get_mut(reached.test) {
                last.get_or_insert(true);
            }
        }
        let is_unnamed_pass = session.finished && session.results.is_empty() && session.order.is_empty();
        next_all_passed = is_unnamed_pass.then_some(session.counts.passed);
    }
}

/// A file that cannot even be imported, for want of a package or for its syntax, is no test's failure.
pub fn sort_collection_errors(facts: &mut Facts, rules: &Rules) {
    let results = facts.sessions.iter_mut().flat_map(|session| &mut session.results);
    let errors = results.filter(|it| it.phase == Some(Phase::Collect)).filter_map(|it| it.error.as_mut());
    for error in errors.filter(|error| error.rule.is_none()) {
        if let Some(rule) = rules.find(&error.text, Scope::Output)
            && matches!(rule.category, Category::Build | Category::Dependency | Category::Network)
        {
            (error.rule, error.category) = (Some(rule.name.clone()), Some(rule.category));
        }
    }
}

/// A GPU reports a fault at a later call than the one that caused it, which may be in a later test.
pub fn note_tests_before_faults(facts: &mut Facts) {
    const TESTS: usize = 3;
    for session in &mut facts.sessions {
        let mut results = session.results.iter_mut();
        let Some(fault) = results.find(|it| it.error.as_ref().is_some_and(|it| it.kind == Kind::GpuFault))
        else {
            continue;
        };
        let (test, worker) = (fault.test.as_deref(), fault.worker.as_deref().unwrap_or_default());
        let before = session.order.iter().take_while(|it| Some(it.test) != test);
        let passed: Vec<_> =
            before.filter(|it| it.worker == worker && it.turnout == Turnout::Passed).collect();
        if test.is_some() && !session.process_per_test {
            fault.passed_before = passed.iter().rev().take(TESTS).map(|it| it.test.into()).collect();
        }
    }
}
