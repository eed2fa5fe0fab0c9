//! The answer to "who else has this error?".

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{JobRef, LogLine, Share};

/// What `grep` found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Search {
    /// The version of this format.
    pub schema: u32,
    /// What was searched for. A line matches if any of them does.
    pub patterns: Vec<String>,
    /// How many logs were searched.
    pub searched: u32,
    /// The jobs whose logs could not be.
    pub unsearched: Unsearched,
    /// The jobs that match, newest first.
    pub jobs: Vec<Found>,
    /// The matching logs by their job's outcome: `failed`, `passed`, `cancelled` or `unknown`.
    pub outcomes: Vec<Share>,
    /// By row. Here and below, the most hits come first, and those with none are left out.
    pub rows: Vec<Share>,
    /// By runner.
    pub runners: Vec<Share>,
    /// By branch.
    pub branches: Vec<Share>,
}

/// The jobs that a search could not look into, by the reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Unsearched {
    /// Green jobs whose logs were not fetched, as by default most are not.
    pub green_not_fetched: u32,
    /// Other jobs whose logs were not fetched.
    pub not_fetched: u32,
    /// Logs that were pruned from the store.
    pub pruned: u32,
    /// Logs that GitHub does not have.
    pub unavailable: u32,
    /// Why each of the others could not be read.
    pub unreadable: Vec<String>,
}

/// A job whose log matches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Found {
    /// The job.
    pub job: JobRef,
    /// How many of its lines match.
    pub matches: u64,
    /// The first of those, with any context that was asked for.
    pub lines: Vec<LogLine>,
}
