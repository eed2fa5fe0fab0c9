//! What a fetch tells its user as it goes.

use std::{fmt, sync::Arc};

use firstfault_report::plural;

/// Receives a fetch's progress, on the thread that fetches.
pub type Listener = Arc<dyn Fn(Progress) + Send + Sync>;

/// One piece of news from a fetch.
#[derive(Clone, Debug)]
pub enum Progress {
    /// It has got this far.
    Working(Tally),
    /// Something that the user should know, such as why it waits or what it left undone.
    Warning(String),
    /// It has stopped working, for whatever reason.
    Idle,
    /// It has fetched a history.
    Done(Tally),
}

/// What a fetch has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// The runs that it has looked at.
    pub runs: u64,
    /// The attempts that it has added.
    pub attempts: u64,
    /// The logs that it has added.
    pub logs: u64,
    /// The jobs that it has found to need a log or annotations.
    pub jobs_wanted: u64,
    /// Those that it has dealt with.
    pub jobs_done: u64,
    /// The API requests that it has sent.
    pub requests: u64,
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}, {}, {}, {}",
            plural(self.runs, "run"),
            plural(self.attempts, "new attempt"),
            plural(self.logs, "new log"),
            plural(self.requests, "API request")
        )
    }
}
