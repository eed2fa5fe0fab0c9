//! What has come of running a change's jobs again, and what would.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The prospects of re-running one run's failed jobs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Outlook {
    /// The run's id.
    pub run: u64,
    /// Its workflow's name.
    pub workflow: String,
    /// Its web page.
    pub url: Option<String>,
    /// The attempt that was judged.
    pub attempt: u32,
    /// How many jobs would run again, without gates and the like.
    pub jobs: u32,
    /// The runner minutes that they usually take.
    pub minutes: f64,
    /// The chance that all of them pass in the next attempt, from 0 to 1. Null if no attempt can.
    pub chance: Option<f64>,
    /// How many more attempts it takes for a chance of 90%.
    pub attempts_for_90: Option<u32>,
    /// Why it is not to be run again, in a sentence.
    pub obstacle: Option<String>,
    /// Whether `rerun` started the next attempt.
    pub started: bool,
}

/// A job that failed, and was run again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Retried {
    /// Its name.
    pub name: String,
    /// How often it has run.
    pub times: u32,
    /// Whether it passed the last time.
    pub passed: bool,
}
