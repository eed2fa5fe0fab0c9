//! A count with its denominator.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A proportion, with its denominator and its 95% Wilson interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Rate {
    /// Jobs that showed it.
    pub hits: u32,
    /// Jobs that could have.
    pub of: u32,
    /// The interval's lower end, from 0 to 1.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}
