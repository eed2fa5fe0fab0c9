//! How much of the history a report rests on.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What was read, and what is missing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Coverage {
    /// When the oldest job started.
    #[schemars(with = "Option<String>")]
    pub from: Option<Timestamp>,
    /// When the newest job started.
    #[schemars(with = "Option<String>")]
    pub to: Option<Timestamp>,
    /// Jobs that failed.
    pub failed_jobs: u32,
    /// Those among them whose logs were read.
    pub failed_logs: u32,
    /// Jobs that passed.
    pub green_jobs: u32,
    /// Those among them whose logs were read.
    pub green_logs: u32,
    /// Whether something that was asked for is missing.
    pub partial: bool,
    /// What is missing and why, a sentence each.
    pub gaps: Vec<String>,
}
