//! The types of a firstfault report: what `--format json` prints, and what every drawing reads.
//!
//! A [`Report`] holds [`Job`]s, each with the [`Event`]s of one log; the [`Row`]s that the jobs ran on;
//! and the [`Family`]s that group their failures by cause. Fields are only ever added, so a reader
//! should ignore those that it does not know.
//!
//! ```
//! use firstfault_report::{Outcome, Report};
//!
//! let report: Report = serde_json::from_str(r#"{"jobs": [{"name": "test", "outcome": "failed"}]}"#)?;
//! assert_eq!(report.jobs[0].outcome, Outcome::Failed);
//! # Ok::<(), serde_json::Error>(())
//! ```

#[macro_use]
mod words;

pub mod answer;
mod chain;
mod change;
mod coverage;
mod event;
mod family;
mod family_order;
mod job;
mod outlook;
mod platform;
mod probe;
mod quote;
mod rate;
mod reproduction;
mod row;
// For the other firstfault crates alone: its items may change.
#[doc(hidden)]
pub mod safe;
mod standing;
mod units;
mod verdict;
mod why;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::{
    chain::{Cascade, Effect, Link},
    change::{Commit, VersionChange},
    coverage::Coverage,
    event::{Event, Kind, Message, Phase, Role, Status},
    family::{Concentration, Cost, Family, Nature, SourceFinding, State, Suspect, Triage},
    job::{Category, Counts, Exit, Job, LogState, Note, Outcome, Session},
    outlook::{Outlook, Retried},
    platform::Platform,
    probe::{Answer, Comparison, Confirmation, Trial},
    quote::{Cause, Quote},
    rate::Rate,
    reproduction::{Clue, Conclusion, Replay, Reproduction},
    row::{Axis, ExpectedFailure, Onset, Row},
    standing::{Rise, RunnerHealth, Scope, Standing},
    units::{parse_size, plural, short_sha, size},
    verdict::{Fingerprint, Mechanism, Operation, Verdict},
    why::{FixCheck, RuledFault, RuledJob, Ruling, Why},
};

/// The value of [`Report::schema`].
pub const SCHEMA: u32 = 1;

/// What firstfault found in a set of jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Report {
    /// The version of this format.
    pub schema: u32,
    /// Where the jobs ran. Null for a report on files.
    pub repository: Option<Repository>,
    /// What a reader should know about the data, such as that it is the demo's.
    pub notice: Option<String>,
    /// How much of the history the report rests on.
    pub coverage: Coverage,
    /// The workflow runs, oldest first.
    pub runs: Vec<Run>,
    /// The platform rows, with their totals.
    pub rows: Vec<Row>,
    /// Each execution once, green ones too, oldest first.
    pub jobs: Vec<Job>,
    /// The causes: in JSON the costliest first, and in Rust by `priority`.
    #[serde(
        serialize_with = "family_order::costliest_first",
        deserialize_with = "family_order::by_priority"
    )]
    pub families: Vec<Family>,
    /// What a GPU said about the verdicts.
    pub probes: Vec<Confirmation>,
    /// What `reproduce` needs to replay the first few failures on another machine.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replays: Vec<Replay>,
    /// What `reproduce` found.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reproductions: Vec<Reproduction>,
    /// How CI has fared, by week. Absent from a report on files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<answer::Health>,
}

impl Default for Report {
    fn default() -> Self {
        Self {
            schema: SCHEMA,
            repository: None,
            notice: None,
            coverage: Coverage::default(),
            runs: Vec::new(),
            rows: Vec::new(),
            jobs: Vec::new(),
            families: Vec::new(),
            probes: Vec::new(),
            replays: Vec::new(),
            reproductions: Vec::new(),
            health: None,
        }
    }
}

/// A GitHub repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Repository {
    /// `owner/name`.
    pub name: String,
    /// Its web page.
    pub url: String,
    /// The branch on which families are dated.
    pub default_branch: String,
}

/// One workflow run, with all its attempts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Run {
    /// GitHub's id.
    pub id: u64,
    /// The number that GitHub shows.
    pub number: u64,
    /// The workflow's name.
    pub workflow: String,
    /// The commit's or pull request's title.
    pub title: String,
    /// The full SHA of its head commit.
    pub commit: String,
    /// Its head branch.
    pub branch: Option<String>,
    /// What triggered it: `push`, `pull_request`, `schedule` and so on.
    pub event: String,
    /// When its first attempt was created.
    #[schemars(with = "Option<String>")]
    pub created_at: Option<Timestamp>,
    /// How often it was attempted.
    pub attempts: u32,
    /// Its web page.
    pub url: Option<String>,
}
