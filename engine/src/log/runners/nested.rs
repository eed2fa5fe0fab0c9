//! A runner's session inside one test of another, as googletest's is inside CTest's.

use std::mem;

use firstfault_report::Status;

use super::{Heard, Recorder, Runner, ledger::cause_of_death, opened_by};
use crate::log::{Error, Session, lines::Line};

/// The first session in a test's output.
#[derive(Default)]
pub(super) struct Nested {
    runner: Option<Box<dyn Runner>>,
    has_ended: bool,
    /// The recorder's own, while it is not this session's turn.
    session: Session,
    reached: u32,
}

impl Nested {
    pub fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        if self.runner.is_none() {
            // Without this exception, sessions could nest without end.
            let Some((name, runner)) = opened_by(line.text).filter(|&(name, _)| name != "ctest") else {
                return;
            };
            self.runner = Some(runner);
            self.session = Session { runner: name.to_owned(), line: line.number, ..Session::default() };
        }
        if !self.has_ended {
            self.session.end_line = line.number;
            self.trade_places(recorder);
            let heard = self.runner.as_mut().map(|runner| runner.read(line, recorder));
            self.has_ended = matches!(heard, Some(Heard::Last | Heard::Over));
            self.trade_places(recorder);
        }
    }

    /// Records the session and gives its first error. `blow` is what the outer runner says struck the process.
    pub fn finish(mut self, blow: Option<&Error>, recorder: &mut Recorder<'_>) -> Option<Error> {
        let runner = self.runner.take()?;
        self.trade_places(recorder);
        runner.finish(recorder);
        let results = &mut recorder.session.results;
        for result in results.iter_mut().filter(|result| result.status == Status::Died && blow.is_some()) {
            result.error = cause_of_death(blow.cloned(), result.error.take());
        }
        let error = results
            .iter()
            .filter(|result| result.status.is_failure())
            .find_map(|result| result.error.clone());
        // A process that runs one test adds nothing to the outer runner's result for it.
        if recorder.reached > 1 {
            recorder.end_session();
        }
        self.trade_places(recorder);
        error
    }

    fn trade_places(&mut self, recorder: &mut Recorder<'_>) {
        mem::swap(&mut self.session, &mut recorder.session);
        mem::swap(&mut self.reached, &mut recorder.reached);
    }
}
