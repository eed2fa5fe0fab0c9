//! The machine that a job ran on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The machine that a job ran on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Platform {
    /// `linux`, `windows` or `macos`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os: Option<String>,
    /// The GPU's name, such as `NVIDIA L4`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<String>,
    /// The GPU driver's version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver: Option<String>,
    /// On Windows: `TCC`, `WDDM` or `MCDM`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver_mode: Option<String>,
    /// The runner's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner: Option<String>,
    /// The runner's image, with its version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
}
