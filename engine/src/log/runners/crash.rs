//! The result of a test whose process died.

use firstfault_report::{Category, Kind, Status};

use super::{recorder::Recorder, test_output::is_gpu};
use crate::log::{
    facts::{Error, TestResult},
    line::Line,
};

/// Records that the process ended in `test`, which is empty if the log does not show which it was.
pub(super) fn record_death<'r>(
    test: &str,
    line: u64,
    recorder: &'r mut Recorder<'_>,
) -> Option<&'r mut TestResult> {
    let death = recorder.session_death().map(Error::from);
    if test.is_empty() && death.is_none() {
        return None;
    }
    let number = death.as_ref().map_or(line, |death| death.line);
    // The runner never said that it failed.
    let counts = recorder.session.counts;
    recorder.result(Status::Died, test, "", &Line { number, text: test, flagged: false })?.error = death;
    recorder.session.counts = counts;
    recorder.session.results.last_mut()
}

/// A GPU error that a test printed explains its death better than the signal does. Other text is mere last words.
pub(super) fn cause_of_death(signal: Option<Error>, printed: Option<Error>) -> Option<Error> {
    match printed {
        Some(printed) if is_gpu(printed.kind) && signal.as_ref().is_none_or(|it| it.kind == Kind::Crash) => {
            Some(printed)
        }
        printed => signal.or(printed.filter(|error| matches!(error.kind, Kind::Crash | Kind::Timeout))),
    }
}

/// The error for a runner's own word that a test's process was struck down.
pub(super) fn crash_error(category: Category, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Error {
    let kind = if category == Category::Timeout { Kind::Timeout } else { Kind::Crash };
    Error { kind, category: Some(category), ..recorder.error_by(None, line.number, line.text) }
}
