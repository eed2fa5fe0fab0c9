//! The attempts that `rerun` has asked for. Each is written down before it is, so none is asked for twice.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Result, files, handle::Store};

const FILE: &str = "reruns.json";

/// An attempt that was asked for, and may or may not have started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    /// The run's id.
    pub run: u64,
    /// The attempt's number.
    pub attempt: u32,
    /// When it was asked for.
    pub at: Timestamp,
    /// The runner minutes that it was expected to take.
    pub minutes: f64,
}

impl Store {
    /// The recent claims. There are none if their file is damaged.
    pub fn claims(&self) -> Vec<Claim> {
        files::read_json(&self.dir.join(FILE)).unwrap_or_default()
    }

    /// Replaces the claims. The caller holds the lock.
    pub fn save_claims(&self, claims: &[Claim]) -> Result<()> {
        self.write_json(&self.dir.join(FILE), &claims)
    }
}
