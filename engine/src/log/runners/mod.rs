//! Test runners. Each is one file that implements [`Runner`], and one line in [`opened_by`].

mod account;
mod cargo_test;
mod ctest;
mod draft;
mod go_json;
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

pub(crate) use self::{draft::Draft, pytest::outside_brackets, recorder::Recorder};
pub(super) use self::{go_json::Event as GoEvent, pytest::InnerSession, recorder::Parked};
use super::lines::Line;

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

/// Words of the lines that open sessions, in any case and of five bytes or more. Only a line with one of them
/// is looked at for a launcher's prefix.
pub(super) fn openings() -> impl Iterator<Item = &'static str> {
    let all = [
        pytest::OPENINGS,
        googletest::OPENINGS,
        ctest::OPENINGS,
        cargo_test::OPENINGS,
        nextest::OPENINGS,
        go_test::OPENINGS,
        unittest::OPENINGS,
        jest::OPENINGS,
        vitest::OPENINGS,
        playwright::OPENINGS,
        maven::OPENINGS,
        gradle::OPENINGS,
    ];
    all.into_iter().flatten().copied()
}

pub(super) fn opens_session(text: &str) -> bool {
    opened_by(text).is_some()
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

    /// Whether the next line may be a test's output as the runner repeats it, and so is no other process's.
    fn is_quoting(&self) -> bool {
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

impl Heard {
    pub fn is_claimed(self) -> bool {
        matches!(self, Self::Mine | Self::Last)
    }
}

/// One process's output. Hands its lines to the session under way, or looks for the start of one.
#[derive(Default)]
pub(super) struct Stream(Option<Box<dyn Runner>>);

impl Stream {
    #[inline]
    pub fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Heard {
        match self.pass_on(line, recorder) {
            Some(Heard::Over) | None => self.open(line, recorder).unwrap_or(Heard::Other),
            Some(Heard::Other) if self.is_taken_over(line, recorder) => {
                self.close(recorder);
                self.open(line, recorder).unwrap_or(Heard::Other)
            }
            Some(heard) => heard,
        }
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

    fn open(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Option<Heard> {
        let (name, runner) = opened_by(line.text)?;
        recorder.begin_session(name, line.number);
        self.0 = Some(runner);
        self.pass_on(line, recorder)
    }

    fn pass_on(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Option<Heard> {
        let heard = self.0.as_mut()?.read(line, recorder);
        if heard != Heard::Over {
            recorder.session.end_line = line.number;
        }
        if matches!(heard, Heard::Last | Heard::Over) {
            self.close(recorder);
        }
        Some(heard)
    }
}
