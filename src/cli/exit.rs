//! The exit status.

/// How a command that ran to its end turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Exit {
    /// It ran, whatever it found.
    Done = 0,
    /// A gate found something.
    GateFailed = 1,
    /// An input could not be read, or the command was misused.
    BadInput = 2,
}
