//! What an arm is for, and what it saw.

use serde::{Deserialize, Serialize};

use crate::{record::Stop, sys::Gpu};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    /// Brings the fault about.
    Pressure,
    /// Does the same without its cause.
    Control,
    /// Applies the fix.
    Remedy,
}

/// What an arm saw.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finding {
    /// Whether the driver did what the scenario predicts.
    pub(super) as_predicted: bool,
    pub(super) text: String,
}

pub(super) fn finding(as_predicted: bool, text: String) -> Result<Finding, Stop> {
    Ok(Finding { as_predicted, text })
}

pub(super) fn outcome(granted: bool) -> &'static str {
    if granted { "granted" } else { "refused" }
}

/// `99.6% of the device free`.
pub(super) fn device_free(gpu: &Gpu) -> Result<String, Stop> {
    let (free, total) = gpu.memory()?;
    Ok(format!("{} of the device free", crate::text::percent(free, total)))
}
