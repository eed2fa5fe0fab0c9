//! Tests that a job ran again after they had failed.

use rustc_hash::FxHashMap;

use super::{facts::Facts, test_order::Turnout};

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
