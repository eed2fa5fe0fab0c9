//! What can go wrong before or around a probe. What goes wrong inside one is a result.

use std::io;

use firstfault_report::size;

/// Why a probe command could not do its work.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no GPU to ask. Commands print this as their answer.
    #[error("{0}")]
    Unavailable(String),
    /// The budget would not even hold a context.
    #[error(
        "a budget of {} is too small, since a CUDA context alone takes {} here; choose a larger one",
        size(*budget),
        size(*context)
    )]
    BudgetTooSmall {
        /// The budget.
        budget: u64,
        /// The context's address space.
        context: u64,
    },
    /// There is no OOM to confirm.
    #[error("{0} has no out-of-memory verdict to test")]
    NoVerdict(String),
    /// No family's id has this prefix.
    #[error("no family's id starts with {0:?}; `firstfault report` lists them")]
    NoSuchFamily(String),
    /// Several have.
    #[error("{prefix:?} starts several families' ids ({ids}); give more of it")]
    AmbiguousFamily {
        /// The prefix.
        prefix: String,
        /// The ids that have it.
        ids: String,
    },
    /// A file is not the JSON that was expected.
    #[error("{file} is not {expected}: {problem}")]
    WrongFile {
        /// The file.
        file: String,
        /// What it should be, with the command that writes one.
        expected: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// The traced command never loaded the plugin.
    #[error(
        "no pytest ran ({0}); trace a command that starts one and passes on PYTHONPATH and PYTEST_PLUGINS"
    )]
    NotPytest(String),
    /// The plugin would overwrite another file.
    #[error("{0} exists and is not this plugin; name another file")]
    NotOurFile(String),
    /// A file or a process could not be used.
    #[error("cannot {action}: {cause}")]
    Io {
        /// What was attempted.
        action: String,
        /// What the system said.
        cause: io::Error,
    },
}

impl Error {
    /// The log, the checkout and the command do not fit together, for this reason.
    pub(crate) fn no_replay(reason: String) -> Self {
        let cause = io::Error::new(io::ErrorKind::InvalidInput, reason);
        Self::Io { action: "replay the failure".to_owned(), cause }
    }

    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { action: action.into(), cause }
    }
}
