//! One thing that happened in a job.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Quote;

words! {
    /// What happened.
    #[derive(Default)]
    Kind {
        /// A GPU allocation was refused, also where an xfail hid it.
        Oom = "oom",
        /// The GPU reported a fault that leaves its context unusable.
        GpuFault = "gpu_fault",
        /// The process died.
        Crash = "crash",
        /// Time ran out.
        Timeout = "timeout",
        /// Something was used after it had been closed.
        ClosedResource = "closed_resource",
        /// Any other failure.
        Failure = "failure",
        /// An expected failure that hides no OOM, or an unexpected pass.
        Xfail = "xfail",
        /// The error's text is not in the log.
        #[default]
        Unknown = "unknown",
    }
}

words! {
    /// What the runner said.
    #[derive(Default)]
    Status {
        /// The test failed.
        #[default]
        Failed = "failed",
        /// An error outside the test's body, or outside any test.
        Error = "error",
        /// It failed as expected.
        Xfailed = "xfailed",
        /// It passed although expected to fail.
        Xpassed = "xpassed",
        /// It failed and was run again.
        Rerun = "rerun",
        /// It passed.
        Passed = "passed",
        /// The process or worker was killed in it.
        Died = "died",
    }
}

impl Status {
    /// Whether this status turns a job red.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Error | Self::Died)
    }
}

words! {
    /// An event's part in the job's story.
    #[derive(Default)]
    Role {
        /// It starts a cascade.
        Onset = "onset",
        /// It follows from an onset.
        Victim = "victim",
        /// It is the death that ends a cascade.
        Terminal = "terminal",
        /// It is also there when the row is healthy.
        Background = "background",
        /// None of these.
        #[default]
        Isolated = "isolated",
    }
}

words! {
    /// The part of a test in which something happened.
    Phase {
        /// Its fixtures' set-up.
        Setup = "setup",
        /// Its body.
        Call = "call",
        /// Its fixtures' teardown.
        Teardown = "teardown",
        /// Importing its file.
        Collect = "collect",
    }
}

/// A test result other than a pass or a skip, or a fault outside a test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Event {
    /// What happened.
    pub kind: Kind,
    /// What the runner said.
    pub status: Status,
    /// Its part in the job's story.
    pub role: Role,
    /// The test, as its runner names it.
    pub test: Option<Arc<str>>,
    /// The part of the test.
    pub phase: Option<Phase>,
    /// The line that reports its status.
    pub line: u64,
    /// Its session, as an index into the job's.
    pub session: Option<u32>,
    /// How far through the session it came, from 0 to 100.
    pub percent: Option<u8>,
    /// The worker process, where the runner has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<Arc<str>>,
    /// The process, where a prefix or a header names it, or else the worker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<Arc<str>>,
    /// The error's own text, an xfail's reason, or a crash's signal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
    /// The top of its stack, innermost first, each as `function (file:line)`.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub frames: Arc<[Box<str>]>,
    /// Whether its kind or role is inferred, and not stated by this job's log.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inferred: bool,
    /// Whether it is a failure that a quarantine entry excused. pytest calls such a failure `xfailed`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub excused: bool,
}

impl Event {
    /// Whether this is an OOM that an xfail kept out of sight.
    pub fn is_hidden_oom(&self) -> bool {
        self.kind == Kind::Oom && self.status == Status::Xfailed && !self.excused
    }
}

/// What an event said. A cascade's hundreds of equal texts share one allocation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Message {
    /// The line that has it. Null if this log lost it, and it is taken from another job of the row.
    pub line: Option<u64>,
    /// The text.
    pub text: Arc<str>,
}

impl Message {
    /// The message as a quotation, if it is from this job's log.
    pub fn quote(&self) -> Option<Quote> {
        Some(Quote { line: self.line?, text: self.text.to_string() })
    }
}
