//! Follows one process's output from session to session.

use super::{
    recorder::Recorder,
    registry::{may_open, opened_by},
    runner::{Claim, Runner},
};
use crate::log::line::Line;

/// One process's output. Hands its lines to the session under way, or looks for the start of one.
#[derive(Default)]
pub struct Stream(Option<Box<dyn Runner>>);

impl Stream {
    #[inline(always)]
    pub fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        match self.pass_on(line, recorder) {
            Some(Claim::Over) | None if may_open(line.text) => self.open(line, recorder),
            Some(Claim::Over) | None => Claim::Other,
            Some(Claim::Other) if may_open(line.text) && self.is_taken_over(line, recorder) => {
                self.close(recorder);
                self.open(line, recorder)
            }
            Some(claim) => claim,
        }
    }

    /// Whether a line is [routine](Runner::is_routine) for the session under way.
    #[inline(always)]
    pub fn is_routine(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|runner| runner.is_routine(text))
    }

    /// Ends the session under way.
    pub fn close(&mut self, recorder: &mut Recorder<'_>) {
        if let Some(runner) = self.0.take() {
            runner.finish(recorder);
            recorder.end_session();
        }
    }

    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }

    pub fn is_quoting(&self) -> bool {
        self.0.as_ref().is_some_and(|runner| runner.is_quoting())
    }

    fn is_taken_over(&self, line: &Line<'_>, recorder: &Recorder<'_>) -> bool {
        self.0.as_ref().is_some_and(|runner| runner.may_have_ended(recorder))
            && opened_by(line.text).is_some_and(|(name, _)| name != recorder.session.runner)
    }

    fn open(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let Some((name, runner)) = opened_by(line.text) else { return Claim::Other };
        recorder.begin_session(name, line.number);
        self.0 = Some(runner);
        self.pass_on(line, recorder).unwrap_or(Claim::Other)
    }

    #[inline(always)]
    fn pass_on(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Option<Claim> {
        let claim = self.0.as_mut()?.read(line, recorder);
        if claim != Claim::Over {
            recorder.session.end_line = line.number;
        }
        if matches!(claim, Claim::Last | Claim::Over) {
            self.close(recorder);
        }
        Some(claim)
    }
}
