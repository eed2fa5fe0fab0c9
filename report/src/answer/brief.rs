//! A diagnosis to hand to someone.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Diff, JobRef, LogLine};
use crate::{Family, Job};

/// All that someone needs to take a failure over.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Brief {
    /// The version of this format.
    pub schema: u32,
    /// The job.
    pub job: JobRef,
    /// What its log shows, as in a report.
    pub diagnosis: Job,
    /// The first fault's whole traceback, or else the lines around it.
    pub traceback: Vec<LogLine>,
    /// The log's other errors that do not follow from it, each once, with the line that follows.
    pub other_errors: Vec<LogLine>,
    /// The last lines of the step that failed, apart from those.
    pub ending: Vec<LogLine>,
    /// Its families, with the one that was asked about first. Their indexes are into the full report's jobs.
    pub families: Vec<Family>,
    /// How it differs from the nearest green job of its row. Null if there is none to compare with.
    pub diff: Option<Diff>,
    /// The script of the step that failed.
    pub script: Vec<LogLine>,
    /// The runner's options that shuffle the tests as in the log, with the seed.
    pub shuffle: Vec<String>,
    /// A command that runs the failing test by itself. Null unless the runner is pytest or googletest.
    pub test_command: Option<String>,
    /// A command that replays the tests' order and shrinks it. Null if they cannot be replayed.
    pub replay_command: Option<String>,
    /// A command that `reproduce` has already proved to show the fault.
    pub proved_command: Option<String>,
    /// The other jobs of its attempt that failed by themselves.
    pub other_failures: Vec<JobRef>,
    /// What is not known and why, a sentence each.
    pub gaps: Vec<String>,
}
