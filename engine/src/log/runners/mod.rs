//! Test runners. Each is one file that implements [`Runner`], and one line in [`opened_by`].

mod account;
mod cargo_test;
mod ctest;
mod draft;
mod go_test;
mod googletest;
mod gradle;
mod jest;
pub(crate) mod junit;
mod ledger;
mod maven;
mod nested;
mod nextest;
mod playwright;
mod pytest;
mod recorder;
#[cfg(test)]
mod tests;
mod totals;
mod unittest;
mod vitest;

pub(crate) use self::{draft::Draft, recorder::Recorder};
use super::lines::Line;
use crate::Rules;

/// The runner whose session a line opens, and its name in reports.
///
/// It sees nearly every line of every log, so each `open` must be quick. Calling them through a table would
/// keep them from being inlined, and take three times as long.
fn opened_by(text: &str) -> Option<(&'static str, Box<dyn Runner>)> {
    let named = |name, runner: Option<_>| runner.map(|runner| (name, runner));
    named("pytest", pytest::open(text))
        .or_else(|| named("googletest", googletest::open(text)))
        .or_else(|| named("ctest", ctest::open(text)))
        .or_else(|| named("cargo test", cargo_test::open(text)))
        .or_else(|| named("nextest", nextest::open(text)))
        .or_else(|| named("go test", go_test::open(text)))
        .or_else(|| named("unittest", unittest::open(text)))
        .or_else(|| named("jest", jest::open(text)))
        .or_else(|| named("vitest", vitest::open(text)))
        .or_else(|| named("playwright", playwright::open(text)))
        .or_else(|| named("maven", maven::open(text)))
        .or_else(|| named("gradle", gradle::open(text)))
}

/// Reads one session of a test runner.
trait Runner {
    /// Takes the session's next line, starting with the one that opened it.
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Heard;

    /// Records whatever is left, once the session or its step has ended.
    fn finish(self: Box<Self>, recorder: &mut Recorder<'_>);

    /// Whether the session may have ended without a closing line, so that another runner's can take over.
    fn may_have_ended(&self, _recorder: &Recorder<'_>) -> bool {
        false
    }
}

/// What a runner made of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Heard {
    /// It is the runner's own, and nothing else should read it.
    Mine,
    /// The same, and the session ends with it.
    Last,
    /// The runner is replaying a test's output, so a fatal signal in it is not this process's.
    Captured,
    /// It is, or ends in, some other program's live output.
    Other,
    /// The session ended before it, and it may open the next.
    Over,
}

/// Hands lines to the session under way, or looks for the start of one.
pub(super) struct Sessions<'a> {
    pub recorder: Recorder<'a>,
    runner: Option<Box<dyn Runner>>,
}

impl<'a> Sessions<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self { recorder: Recorder::new(rules), runner: None }
    }

    pub fn read(&mut self, line: &Line<'_>) -> Heard {
        match self.pass_on(line) {
            Some(Heard::Over) | None => self.open(line).unwrap_or(Heard::Other),
            Some(Heard::Other) if self.is_taken_over(line) => {
                self.close();
                self.open(line).unwrap_or(Heard::Other)
            }
            Some(heard) => heard,
        }
    }

    /// Ends the session under way.
    pub fn close(&mut self) {
        if let Some(runner) = self.runner.take() {
            runner.finish(&mut self.recorder);
            self.recorder.end_session();
        }
    }

    fn is_taken_over(&self, line: &Line<'_>) -> bool {
        self.runner.as_ref().is_some_and(|runner| runner.may_have_ended(&self.recorder))
            && opened_by(line.text).is_some_and(|(name, _)| name != self.recorder.session.runner)
    }

    fn open(&mut self, line: &Line<'_>) -> Option<Heard> {
        let (name, runner) = opened_by(line.text)?;
        self.recorder.begin_session(name, line.number);
        self.runner = Some(runner);
        self.pass_on(line)
    }

    fn pass_on(&mut self, line: &Line<'_>) -> Option<Heard> {
        let heard = self.runner.as_mut()?.read(line, &mut self.recorder);
        if heard != Heard::Over {
            self.recorder.session.end_line = line.number;
        }
        if matches!(heard, Heard::Last | Heard::Over) {
            self.close();
        }
        Some(heard)
    }
}
