//! One execution of a job, and what its log showed.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cascade, Event, Link, Role, Verdict, platform::Platform, quote::Cause};

words! {
    /// How a job ended.
    #[derive(Default)]
    Outcome {
        /// It succeeded.
        Passed = "passed",
        /// It failed.
        Failed = "failed",
        /// It was stopped from outside.
        Cancelled = "cancelled",
        /// Nothing shows how it ended.
        #[default]
        Unknown = "unknown",
    }
}

words! {
    /// What kind of trouble ended a job.
    Category {
        /// A GPU allocation was refused.
        GpuOom = "gpu_oom",
        /// The host ran out of memory, or the process was killed with no other explanation.
        HostOom = "host_oom",
        /// The GPU reported a fault, such as an illegal address.
        GpuFault = "gpu_fault",
        /// A process died of a signal or a Windows exception.
        Crash = "crash",
        /// A test, a step or the job ran out of time.
        Timeout = "timeout",
        /// A disk filled up.
        DiskFull = "disk_full",
        /// The runner shut down or lost contact.
        RunnerLost = "runner_lost",
        /// A connection or a download failed.
        Network = "network",
        /// A dependency could not be resolved or found.
        Dependency = "dependency",
        /// Compiling, linking or packaging failed.
        Build = "build",
        /// A linter, formatter or type checker objected.
        Lint = "lint",
        /// A test failed.
        TestFailure = "test_failure",
        /// The job was cancelled.
        Cancelled = "cancelled",
        /// A cause was found, of none of these kinds.
        Other = "other",
        /// No cause was found.
        Unknown = "unknown",
    }
}

words! {
    /// Whether a job's log was there to read.
    #[derive(Default)]
    LogState {
        /// It was read, and can be opened.
        #[default]
        Read = "read",
        /// It was read, and has since been pruned from the store.
        Pruned = "pruned",
        /// It has not been fetched.
        NotFetched = "not_fetched",
        /// GitHub no longer has it, or never did.
        Unavailable = "unavailable",
    }
}

impl LogState {
    /// Whether what the log said is known, even if the log itself is gone.
    pub fn was_read(self) -> bool {
        matches!(self, Self::Read | Self::Pruned)
    }
}

/// One execution of a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Job {
    /// GitHub's id. Null for a file.
    pub id: Option<u64>,
    /// Its name on GitHub; for a file, the name that the log gives, or else the file's.
    pub name: String,
    /// The file that it was read from, with `!entry` added inside an archive.
    pub source: Option<String>,
    /// The id of its row.
    pub row: String,
    /// The id of its run.
    pub run: Option<u64>,
    /// The attempt in which it ran, from 1.
    pub attempt: Option<u32>,
    /// The full SHA of the commit that it tested.
    pub commit: Option<String>,
    /// Its web page.
    pub url: Option<String>,
    /// When it started.
    #[schemars(with = "Option<String>")]
    pub started_at: Option<Timestamp>,
    /// How long it held a runner.
    pub seconds: Option<u32>,
    /// Whether its log was there to read.
    pub log: LogState,
    /// How it ended.
    pub outcome: Outcome,
    /// What kind of trouble ended it. Null if it passed.
    pub category: Option<Category>,
    /// Whether the category is inferred, and not stated by this job's log.
    pub inferred: bool,
    /// Whether it failed only because another job did: a gate job, or a fail-fast cancellation.
    pub consequence: bool,
    /// The line to read first.
    pub cause: Option<Cause>,
    /// The cause, and then what it brought down.
    pub chain: Vec<Link>,
    /// Whether the cause is the machine's fault and not the code's, as a missing GPU or driver is.
    pub machine_fault: bool,
    /// How the failing step exited.
    pub exit: Option<Exit>,
    /// The machine, as far as the log describes it.
    pub platform: Platform,
    /// Its test sessions, in order.
    pub sessions: Vec<Session>,
    /// Each result other than a pass or a skip, and each fault outside a test, in execution order.
    pub events: Vec<Event>,
    /// Its cascades, in order.
    pub cascades: Vec<Cascade>,
    /// Why memory ran out, in its first cascade if it has one. Null if it did not.
    pub verdict: Option<Verdict>,
    /// Anything else that a reader should know, such as a banner that names the wrong test.
    pub notes: Vec<Note>,
    /// How the cause was chosen, a sentence a step. Present with `--explain`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub explanation: Vec<String>,
}

impl Job {
    /// The event that starts its first cascade.
    pub fn onset(&self) -> Option<&Event> {
        self.events_as(Role::Onset).next()
    }

    /// Its events that have this role.
    pub fn events_as(&self, role: Role) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(move |event| event.role == role)
    }
}

/// A remark about a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Note {
    /// The remark, as a sentence.
    pub text: String,
    /// The log line behind it.
    pub line: Option<u64>,
}

/// How a step exited.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Exit {
    /// The code, as the runner printed it.
    pub code: i64,
    /// The signal or NTSTATUS that it stands for.
    pub meaning: Option<String>,
    /// The line that gives it.
    pub line: u64,
}

/// One run of a test runner.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Session {
    /// The runner: `pytest`, `googletest` and so on.
    pub runner: String,
    /// The runner's own totals, or a count of the results if it printed none.
    pub counts: Counts,
    /// The line on which it starts.
    pub line: u64,
    /// How many tests it set out to run.
    pub planned: Option<u32>,
    /// Whether it reached its summary.
    pub finished: bool,
}

/// A session's totals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Counts {
    /// Tests that passed.
    pub passed: u32,
    /// Tests that failed.
    pub failed: u32,
    /// Errors outside a test's body.
    pub errors: u32,
    /// Tests that were skipped.
    pub skipped: u32,
    /// Tests that failed as expected.
    pub xfailed: u32,
    /// Tests that passed although expected to fail.
    pub xpassed: u32,
    /// Failed tries that were run again.
    pub rerun: u32,
}
