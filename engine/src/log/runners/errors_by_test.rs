//! Joins results with errors that a runner prints somewhere else: before them, after them or in a summary.

use std::{mem, sync::Arc};

use firstfault_report::Status;
use rustc_hash::FxHashMap;

use super::{
    crash::cause_of_death,
    recorder::Recorder,
    test_output::{Strength, TestOutput},
};
use crate::log::{
    facts::{Error, TestResult},
    line::Line,
};

/// A session's failures and errors, by test.
#[derive(Default)]
pub(super) struct ErrorsByTest {
    /// The output of the test that the log is now about.
    pub output: TestOutput,
    current: String,
    errors: FxHashMap<Arc<str>, (Strength, Error)>,
    /// Where each test's latest failure is among the session's results.
    failures: FxHashMap<Arc<str>, usize>,
}

impl ErrorsByTest {
    /// The test that the log is now about, or nothing.
    pub fn current(&self) -> &str {
        &self.current
    }

    /// Says that the lines to come are this test's; or, given nothing, that they are no test's.
    pub fn switch_to(&mut self, test: &str, recorder: &mut Recorder<'_>) {
        // glibc's memcmp stalls on the dangling pointer of an empty string, and most lines are between tests.
        if self.current.len() == test.len() && (test.is_empty() || self.current == test) {
            return;
        }
        let output = mem::take(&mut self.output);
        if !self.current.is_empty()
            && let Some((strength, error)) = output.finish(recorder)
            && self
                .errors
                .get(&*self.current)
                .is_none_or(|&(known, _)| strength > known || known == Strength::Last)
            && recorder.has_room_for(size_of::<Error>())
        {
            self.errors.insert(recorder.intern(&self.current), (strength, error));
        }
        test.clone_into(&mut self.current);
    }

    /// Records a failure, unless this test already has one, and starts on a report whose first line is its error.
    pub fn begin_report(&mut self, status: Status, test: &str, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        self.fail_once(status, test, line, recorder);
        self.switch_to("", recorder);
        self.switch_to(test, recorder);
        self.output = TestOutput::of_report();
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
    pub fn forget(&mut self, test: &str) {
        if self.current == test {
            self.output = TestOutput::default();
            self.current.clear();
        }
        if !self.errors.is_empty() && !self.has_failed(test) {
            self.errors.remove(test);
        }
    }

    /// Gives each result its error.
    pub fn finish(mut self, recorder: &mut Recorder<'_>) {
        self.switch_to("", recorder);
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
