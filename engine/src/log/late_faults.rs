//! A GPU reports a fault at a later call than the one that caused it, which may be in a later test.

use firstfault_report::Kind;

use super::{facts::Facts, test_order::Turnout};

/// Gives each session's first fault the tests that passed just before it.
pub fn note_tests_before(facts: &mut Facts) {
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
