//! The kind of job in which memory ran out.

use firstfault_report::Status;

use crate::{classify::events::Observed, log::Facts};

/// What was running when memory ran out.
#[derive(Clone, Copy, PartialEq)]
pub enum Workload {
    Pytest,
    OtherTests,
    Program,
}

/// What a job shows besides its figures.
#[derive(Clone, Copy)]
pub struct Setting {
    pub workload: Workload,
    /// Whether the session has several workers on the device.
    pub has_workers: bool,
    /// Whether the test, or the one before it, had just been run again.
    pub follows_reruns: bool,
}

impl Setting {
    pub fn of(subject: &Observed<'_>, facts: &Facts) -> Self {
        let session = subject.event.session.map(|index| &facts.sessions[index as usize]);
        let workload = match (session, subject.result) {
            (Some(session), Some(_)) if session.runner == "pytest" => Workload::Pytest,
            (_, Some(_)) => Workload::OtherTests,
            // The error is a child process's, which no plugin sees.
            (_, None) => Workload::Program,
        };
        let results = session.map_or(&[][..], |session| &session.results);
        let position = subject.result.map(|result| result.position);
        let is_just_before = |at: u32| position.is_some_and(|own| (at + 1..=at + 2).contains(&own));
        Self {
            workload,
            has_workers: subject.event.worker.is_some(),
            follows_reruns: results
                .iter()
                .any(|it| it.status == Status::Rerun && is_just_before(it.position)),
        }
    }
}
