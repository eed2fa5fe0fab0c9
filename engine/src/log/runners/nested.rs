//! A runner's session inside one test of another, as googletest's is inside CTest's.

use firstfault_report::Status;

use super::{
    crash::cause_of_death,
    recorder::{Parked, Recorder},
    runner::{Claim, Opener, Runner},
};
use crate::log::{facts::Error, line::Line};

/// The first session in a test's output.
#[derive(Default)]
pub(super) struct Nested {
    runner: Option<Box<dyn Runner>>,
    has_ended: bool,
    parked: Parked,
}

impl Nested {
    pub fn read(&mut self, line: &Line<'_>, opened_by: Opener, recorder: &mut Recorder<'_>) {
        if self.runner.is_none() {
            // Without this exception, sessions could nest without end.
            let Some((name, runner)) = opened_by(line.text).filter(|&(name, _)| name != "ctest") else {
                return;
            };
            self.runner = Some(runner);
            self.parked = Parked::of(recorder.session.process.as_deref().unwrap_or_default());
            recorder.resume(&mut self.parked, |recorder| recorder.begin_session(name, line.number));
        }
        if let Some(runner) = self.runner.as_mut().filter(|_| !self.has_ended) {
            let claim = recorder.resume(&mut self.parked, |recorder| {
                recorder.session.end_line = line.number;
                runner.read(line, recorder)
            });
            self.has_ended = matches!(claim, Claim::Last | Claim::Over);
        }
    }

    /// Records the session and gives its first error. `crash` is what the outer runner says struck the process.
    pub fn finish(mut self, crash: Option<&Error>, recorder: &mut Recorder<'_>) -> Option<Error> {
        let runner = self.runner.take()?;
        recorder.resume(&mut self.parked, |recorder| {
            runner.finish(recorder);
            let results = &mut recorder.session.results;
            for result in results.iter_mut().filter(|result| result.status == Status::Died && crash.is_some())
            {
                result.error = cause_of_death(crash.cloned(), result.error.take());
            }
            let error = results
                .iter()
                .filter(|result| result.status.is_failure())
                .find_map(|result| result.error.clone());
            // A process that runs one test adds nothing to the outer runner's result for it.
            if recorder.reached > 1 {
                recorder.end_session();
            }
            error
        })
    }
}
