//! The first fault, and what it brought down.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cause, Verdict};

words! {
    /// What befell a process.
    #[derive(Default)]
    #[non_exhaustive]
    Effect {
        /// It ran out of memory, on the GPU or the host.
        OutOfMemory = "out_of_memory",
        /// Its GPU reported a fault.
        GpuFault = "gpu_fault",
        /// It died of a signal or an exception.
        Crashed = "crashed",
        /// It was killed.
        Killed = "killed",
        /// It waited until its time ran out.
        TimedOut = "timed_out",
        /// It lost its connection to another process.
        LostConnection = "lost_connection",
        /// It stopped because its child had failed.
        Stopped = "stopped",
        /// It failed in any other way.
        #[default]
        Failed = "failed",
    }
}

/// One step from the first fault to the job's end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Link {
    /// Its line, from 1. Null if the text is an annotation's.
    pub line: Option<u64>,
    /// Quoted from that line.
    pub text: String,
    /// The process, where the log names it.
    pub process: Option<String>,
    /// The other processes that printed the same error.
    pub peers: Vec<String>,
    /// The test that it belongs to.
    pub test: Option<String>,
    /// What befell the process.
    pub effect: Effect,
}

impl Link {
    /// The link for a line.
    pub fn new(Cause { line, text, test, process }: Cause, effect: Effect) -> Self {
        Self { line, text, process, peers: Vec::new(), test, effect }
    }
}

/// Three or more failures that follow from one poisoned state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Cascade {
    /// Its onset, as an index into the job's events.
    pub onset: u32,
    /// The state, such as `exhausted GPU memory`. Null if a death took the errors that would show it.
    pub poison: Option<String>,
    /// How many victims it has.
    pub victims: u32,
    /// Why memory ran out. Null if it did not.
    pub verdict: Option<Verdict>,
}

impl Cascade {
    /// A cascade with no verdict.
    pub fn new(onset: u32, poison: Option<String>, victims: u32) -> Self {
        Self { onset, poison, victims, verdict: None }
    }
}
