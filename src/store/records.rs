//! What the store keeps about runs and jobs. A field may be added, but never renamed or reused.

use firstfault_report::Outcome;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// One finished attempt of a workflow run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    /// The run's id.
    pub run: u64,
    /// The number that GitHub shows for the run.
    pub run_number: u64,
    /// Which attempt this is, from 1.
    pub attempt: u32,
    /// The workflow's id.
    pub workflow_id: u64,
    /// The workflow's name.
    pub workflow: String,
    /// The commit's or pull request's title.
    pub title: String,
    /// What triggered the run.
    pub event: String,
    /// Its head branch.
    pub branch: Option<String>,
    /// Whether that branch is in another repository, where even `main` is not the default branch.
    pub from_fork: bool,
    /// The full SHA of its head commit.
    pub commit: String,
    /// The run's web page.
    pub url: Option<String>,
    /// When the run's first attempt was created.
    pub created_at: Timestamp,
    /// The jobs that ran in this attempt: not skipped ones, and not copies from an earlier attempt.
    pub jobs: Vec<Execution>,
}

/// One execution of a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Execution {
    /// GitHub's id.
    pub id: u64,
    /// Its name.
    pub name: String,
    /// How it ended.
    pub outcome: Outcome,
    /// When it started.
    pub started_at: Timestamp,
    /// How long it held a runner. `None` if it never got one.
    pub seconds: Option<u32>,
    /// Its web page.
    pub url: Option<String>,
    /// The runner's name.
    pub runner: Option<String>,
    /// The labels by which its runner was chosen.
    pub labels: Vec<String>,
    /// The name of the first step that failed or never finished.
    pub failed_step: Option<String>,
}
