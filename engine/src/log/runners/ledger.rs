//! Joins results with errors that a runner prints somewhere else: before them, after them or in a summary.

use std::{mem, sync::Arc};

use firstfault_report::{Category, Kind, Status};
use rustc_hash::FxHashMap;

use super::{
    Recorder,
    account::{Account, Strength, is_gpu},
};
use crate::log::{Error, TestResult, lines::Line};

/// A session's failures and errors, by test.
#[derive(Default)]
pub(super) struct Ledger {
    /// The output of the test that the log is now about.
    pub account: Account,
    subject: String,
    errors: FxHashMap<Arc<str>, (Strength, Error)>,
    /// Where each test's latest failure is among the session's results.
    failures: FxHashMap<Arc<str>, usize>,
}

impl Ledger {
    /// The test that the log is now about, or nothing.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// Says that the lines to come are this test's; or, given nothing, that they are no test's.
    pub fn turn_to(&mut self, test: &str, recorder: &mut Recorder<'_>) {
        // glibc's memcmp stalls on the dangling pointer of an empty string, and most lines are between tests.
        if self.subject.len() == test.len() && (test.is_empty() || self.subject == test) {
            return;
        }
        let account = mem::take(&mut self.account);
        if !self.subject.is_empty()
            && let Some((strength, error)) = account.finish(recorder)
            && self
                .errors
                .get(&*self.subject)
                .is_none_or(|&(known, _)| strength > known || known == Strength::Last)
            && recorder.has_room_for(size_of::<Error>())
        {
            self.errors.insert(recorder.intern(&self.subject), (strength, error));
        }
        test.clone_into(&mut self.subject);
    }

    /// Records a failure, unless this test already has one, and starts on a report whose first line is its error.
    pub fn begin_report(&mut self, status: Status, test: &str, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        self.fail_once(status, test, line, recorder);
        self.turn_to("", recorder);
        self.turn_to(test, recorder);
        self.account = Account::of_report();
    }

    pub fn has_failed(&self, test: &str) -> bool {
        self.failures.contains_key(test)
    }

    /// Records a failure, and returns it to be filled in.
    pub fn fail<'r>(
        &mut self,
        status: Status,
        test: &str,
        line: &Line<'_>,
        recorder: &'r mut Recorder<'_>,
    ) -> Option<&'r mut TestResult> {
        let index = recorder.session.results.len();
        let result = recorder.result(status, test, "", line)?;
        self.failures.extend(result.test.clone().map(|test| (test, index)));
        Some(result)
    }

    pub fn fail_once(&mut self, status: Status, test: &str, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        if !self.has_failed(test) {
            self.fail(status, test, line, recorder);
        }
    }

    /// Says that a test has been run again, so its latest failure, if any, was not its last word.
    pub fn retried(&mut self, test: &str, recorder: &mut Recorder<'_>) {
        let session = &mut recorder.session;
        if let Some(result) = self.failures.remove(test).and_then(|index| session.results.get_mut(index)) {
            let count = if result.status == Status::Error {
                &mut session.counts.errors
            } else {
                &mut session.counts.failed
            };
            *count = count.saturating_sub(1);
            session.counts.rerun = session.counts.rerun.saturating_add(1);
            result.status = Status::Rerun;
        }
    }

    /// Forgets what a test printed, as it did not fail.
    pub fn acquit(&mut self, test: &str) {
        if self.subject == test {
            self.account = Account::default();
            self.subject.clear();
        }
        if !self.errors.is_empty() && !self.has_failed(test) {
            self.errors.remove(test);
        }
    }

    /// Gives each result its error.
    pub fn finish(mut self, recorder: &mut Recorder<'_>) {
        self.turn_to("", recorder);
        for result in &mut recorder.session.results {
            let printed =
                result.test.as_ref().and_then(|test| self.errors.get(test)).map(|(_, error)| error.clone());
            result.error = match result.status {
                Status::Died => cause_of_death(result.error.take(), printed),
                _ => result.error.take().or(printed),
            };
        }
    }
}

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
pub(super) fn struck(category: Category, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Error {
    let kind = if category == Category::Timeout { Kind::Timeout } else { Kind::Crash };
    Error { kind, category: Some(category), ..recorder.error_by(None, line.number, line.text) }
}
