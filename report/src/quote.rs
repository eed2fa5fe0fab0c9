//! Lines of a log, as a report cites them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The line that a maintainer would want to see first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cause {
    /// Its number, from 1. Null if the text is an annotation's, and is not in the log.
    pub line: Option<u64>,
    /// Quoted from that line.
    pub text: String,
    /// The test that it belongs to.
    pub test: Option<String>,
    /// The process that printed it, where the log names that.
    pub process: Option<String>,
}

/// A line of a log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Quote {
    /// Its number, from 1.
    pub line: u64,
    /// Quoted from that line.
    pub text: String,
}
