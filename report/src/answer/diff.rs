//! The answer to "what changed?".

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{JobRef, LogLine};

/// How a job differs from a green one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Diff {
    /// The version of this format.
    pub schema: u32,
    /// The job that was asked about.
    pub job: JobRef,
    /// The one that it is compared with.
    pub green: JobRef,
    /// GitHub's comparison of their commits, if those differ.
    pub compare_url: Option<String>,
    /// The packages, driver and image whose versions differ, with those that both jobs have first.
    pub versions: Vec<Versions>,
    /// The tests that only the job has.
    pub new_tests: Vec<String>,
    /// The tests that only the green one has.
    pub gone_tests: Vec<String>,
    /// The steps that took much longer, in order.
    pub slower_steps: Vec<SlowerStep>,
    /// How many of the job's lines are like none of the green log's. Lines that are like each other count once.
    /// Null if a log is not there to compare.
    pub new_line_count: Option<u64>,
    /// Those lines, in order. Of very many, the nearest to the failure.
    pub new_lines: Vec<LogLine>,
    /// What could not be compared, and whatever else bears on the result, a sentence each.
    pub notes: Vec<String>,
}

/// A step that took much longer than in the green job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct SlowerStep {
    /// The first line of its script, or the action that it uses.
    pub command: String,
    /// The line on which it starts.
    pub line: u64,
    /// How long it took.
    pub seconds: u64,
    /// How long it took in the green job.
    pub green_seconds: u64,
}

/// Something of which the two jobs have different versions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Versions {
    /// Its name.
    pub name: String,
    /// Its version in the green job. Null if that log does not list it.
    pub from: Option<String>,
    /// Its version in the job. Null if this log does not list it.
    pub to: Option<String>,
}
