//! What `quarantine propose` and `quarantine check` print.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Rate;

/// One failure that is excused: these tests, with this error, on these rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Excuse {
    /// One of its family's ids.
    pub family: String,
    /// The test runner, as reports name it. Null for any.
    pub runner: Option<String>,
    /// The tests. One without parameters stands for all its parameters.
    pub tests: Vec<String>,
    /// The error's first line, in which `*` stands for any text.
    pub error: String,
    /// The names of the jobs, in which `*` stands for any text.
    pub rows: Vec<String>,
}

/// Which families could be quarantined, and why the others cannot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct QuarantineProposals {
    /// The families that still strike and that the file lacks, by priority.
    pub proposals: Vec<Proposal>,
}

/// One family, with the entries that would quarantine it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Proposal {
    /// Its id.
    pub family: String,
    /// What it is, in a few words.
    pub title: String,
    /// Why it has its nature, with the counts.
    pub evidence: String,
    /// Its jobs, out of those that could have shown it.
    pub rate: Rate,
    /// Who owns its tests' files.
    pub owners: Vec<String>,
    /// One for each of its errors. Empty if it is refused.
    pub excuses: Vec<Excuse>,
    /// Why it must not be quarantined, and what to do instead.
    pub refusal: Option<String>,
}

words! {
    /// What has become of a quarantine entry.
    #[derive(Default)]
    EntryState {
        /// It would excuse a regression or a cascade's victims.
        Harmful = "harmful",
        /// Its last day has passed, so it excuses nothing.
        Lapsed = "lapsed",
        /// The history proves that its family is fixed.
        Fixed = "fixed",
        /// Its tests are skipped, xfailed or gone.
        Silenced = "silenced",
        /// No log that was read has its family.
        Unseen = "unseen",
        /// It is in force, and its family still strikes or is not proved to be fixed.
        #[default]
        Holds = "holds",
    }
}

impl EntryState {
    /// Whether somebody has to change the file.
    pub fn needs_attention(self) -> bool {
        !matches!(self, Self::Unseen | Self::Holds)
    }
}

/// The entries of a quarantine file, in the light of a history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct QuarantineCheck {
    /// The file.
    pub file: String,
    /// Its entries, those that need attention first.
    pub entries: Vec<CheckedEntry>,
}

/// One entry, and what has become of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct CheckedEntry {
    /// The line of the file on which it starts.
    pub line: u64,
    /// What it excuses.
    pub excuse: Excuse,
    /// Who is to fix it.
    pub owner: String,
    /// Where the fix is tracked.
    pub ticket: String,
    /// Its last day, in UTC.
    #[schemars(with = "String")]
    pub expires: Date,
    /// What has become of it.
    pub state: EntryState,
    /// The evidence for that, and what to do.
    pub reason: String,
    /// The green jobs whose logs have its failure.
    pub excused_jobs: u32,
    /// The rows that it does not name, on which its tests had its error too.
    pub other_rows: Vec<String>,
}
