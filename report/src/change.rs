//! What changed when a family began.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A package, a driver or an image whose version differs between two jobs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct VersionChange {
    /// A package's or a container image's name, `driver` or `runner image`.
    pub name: String,
    /// Its version in the last good job.
    pub from: String,
    /// Its version in the first bad one.
    pub to: String,
}

/// A commit that may have begun a family.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Commit {
    /// Its full SHA.
    pub sha: String,
    /// The first line of its message.
    pub title: String,
    /// Its author's login, or else their name.
    pub author: Option<String>,
    /// Its web page.
    pub url: Option<String>,
    /// The files of the failing tests and their stacks that it changes.
    pub touches: Vec<String>,
}
