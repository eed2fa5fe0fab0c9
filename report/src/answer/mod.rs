//! Answers to the questions that follow a report: what `test`, `grep`, `diff`, `brief` and `health` print.

mod brief;
mod diff;
mod health;
mod quarantine;
mod search;
mod test;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    brief::Brief,
    diff::{Diff, SlowerStep, Versions},
    health::{Health, Measure, Week},
    quarantine::{CheckedEntry, EntryState, Excuse, Proposal, QuarantineCheck, QuarantineProposals},
    search::{Found, Search, Unsearched},
    test::{Results, TestError, TestFamily, TestRecord, TestRecords, TestRow},
};
use crate::{Job, LogState, Outcome, Run};

/// A job, with enough about it to be understood outside a report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct JobRef {
    /// GitHub's id. Null for a file.
    pub id: Option<u64>,
    /// The file that it was read from.
    pub source: Option<String>,
    /// Its name.
    pub name: String,
    /// The name that its row has now.
    pub row: String,
    /// Its workflow's name.
    pub workflow: Option<String>,
    /// The number that GitHub shows for its run.
    pub run_number: Option<u64>,
    /// The attempt in which it ran, from 1.
    pub attempt: Option<u32>,
    /// Its run's head branch.
    pub branch: Option<String>,
    /// The full SHA of the commit that it tested.
    pub commit: Option<String>,
    /// Its runner's name.
    pub runner: Option<String>,
    /// How it ended.
    pub outcome: Outcome,
    /// When it started.
    #[schemars(with = "Option<String>")]
    pub started_at: Option<Timestamp>,
    /// Its web page.
    pub url: Option<String>,
    /// Whether its log is there to read.
    pub log: LogState,
}

impl JobRef {
    /// A job of this run, whose row now has this name.
    pub fn new(job: &Job, run: Option<&Run>, row: &str) -> Self {
        Self {
            id: job.id,
            source: job.source.clone(),
            name: job.name.clone(),
            row: row.to_owned(),
            workflow: run.map(|run| run.workflow.clone()),
            run_number: run.map(|run| run.number),
            attempt: job.attempt,
            branch: run.and_then(|run| run.branch.clone()),
            commit: job.commit.clone(),
            runner: job.platform.runner.clone(),
            outcome: job.outcome,
            started_at: job.started_at,
            url: job.url.clone(),
            log: job.log,
        }
    }
}

/// A line of a log, without its timestamp and colours.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct LogLine {
    /// Its number, from 1.
    pub line: u64,
    /// Its text, with `…` where a long one is cut.
    pub text: String,
    /// Whether it is a match or a cause, and not only a line near one.
    pub marked: bool,
    /// Where it comes, from 0, if its list is read for the most telling lines first.
    pub rank: u32,
}

/// How often something showed on one row, runner or branch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Share {
    /// The row, runner or branch.
    pub name: String,
    /// Its logs that show it.
    pub hits: u32,
    /// Its logs that were looked at.
    pub of: u32,
}
