//! What the row's other jobs say about an event.

use firstfault_report::{Kind, Outcome, Role, Status};

use super::persistence::is_failure;
use crate::classify::{baseline::Baseline, events::Observed};

/// Marks the errors that are there when the row is healthy too, and gives known victims their kind.
pub fn mark(observed: &mut [Observed<'_>], baseline: Option<&Baseline>, outcome: Outcome) {
    for it in observed {
        let is_lost = it.event.kind == Kind::Unknown && is_failure(it);
        if is_lost && let Some(kind) = baseline.zip(it.test()).and_then(|(row, test)| row.falls_to(test)) {
            (it.event.kind, it.event.inferred) = (kind, true);
        }
        if is_background(it, baseline.filter(|baseline| baseline.knows_health()), outcome) {
            it.event.role = Role::Background;
        }
    }
}

fn is_background(it: &Observed<'_>, baseline: Option<&Baseline>, outcome: Outcome) -> bool {
    let is_xfail = it.event.status == Status::Xfailed && !it.event.excused;
    match (baseline, it.test()) {
        // A test that loses its xfail fails outright, with the same background error.
        (Some(baseline), Some(test)) => {
            baseline.usually_xfails(test) && (is_xfail || hides_same_error(it, test, baseline))
        }
        _ => is_xfail && outcome == Outcome::Passed,
    }
}

fn hides_same_error(it: &Observed<'_>, test: &str, baseline: &Baseline) -> bool {
    it.event.kind == Kind::Oom && baseline.reason(test, "").is_some_and(|reason| reason.kind == Kind::Oom)
}
