//! What the reader of each test runner implements.

use super::recorder::Recorder;
use crate::log::line::Line;

/// Gives the runner whose session a line opens, and its name in reports.
pub(super) type Opener = fn(&str) -> Option<(&'static str, Box<dyn Runner>)>;

/// Reads one session of a test runner.
pub(super) trait Runner {
    /// Takes the session's next line, starting with the one that opened it.
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim;

    /// Records whatever is left, once the session or its step has ended.
    fn finish(self: Box<Self>, recorder: &mut Recorder<'_>);

    /// Whether the session may have ended without a closing line, so that another runner's can take over.
    fn may_have_ended(&self, _recorder: &Recorder<'_>) -> bool {
        false
    }

    /// Whether a line's form shows that no keyword in it can matter, as a pass's does. It then comes straight to
    /// [`read`](Self::read), unflagged, and is searched only if it is not claimed. That saves time.
    fn is_routine(&self, _text: &str) -> bool {
        false
    }

    /// Whether the next line may be a test's output as the runner repeats it, and so is no other process's.
    fn is_quoting(&self) -> bool {
        false
    }
}

/// What a runner made of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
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

impl Claim {
    pub fn is_exclusive(self) -> bool {
        matches!(self, Self::Mine | Self::Last)
    }
}
