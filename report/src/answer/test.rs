//! The answer to "when did this test start failing, and where?".

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::JobRef;
use crate::{Nature, State};

/// What `test` found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct TestRecords {
    /// The version of this format.
    pub schema: u32,
    /// What was asked for.
    pub pattern: String,
    /// How many logs were read.
    pub logs: u32,
    /// How many tests match.
    pub matched: u32,
    /// The first 50 of those, with the most failures first.
    pub tests: Vec<TestRecord>,
    /// What is missing from the history and why, a sentence each.
    pub gaps: Vec<String>,
}

/// One test over time. A function's parameters count as one test, unless the pattern names some.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct TestRecord {
    /// The test, as its runner names it.
    pub test: String,
    /// The jobs that reached it.
    pub results: Results,
    /// The same over equal slices of the runs, oldest first.
    pub trend: Vec<Results>,
    /// The jobs in which it failed only as a cascade's victim.
    pub as_victim: u32,
    /// The jobs in which a cascade began in it.
    pub as_onset: u32,
    /// Whether most of its failures are a victim's, so that quarantining it would help nobody.
    pub mostly_victim: bool,
    /// Its parameters that have failed, by their full names, commonest first.
    pub failing_cases: Vec<String>,
    /// The oldest job in which it failed.
    pub first_failure: Option<JobRef>,
    /// The newest.
    pub last_failure: Option<JobRef>,
    /// The newest job in which it passed.
    pub last_pass: Option<JobRef>,
    /// The families of its failures, commonest first.
    pub families: Vec<TestFamily>,
    /// Its errors, commonest first. Those that differ only in numbers count as one.
    pub errors: Vec<TestError>,
    /// The rows that reached it, with the most failures first.
    pub rows: Vec<TestRow>,
}

/// Jobs, by what became of a test in each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Results {
    /// It failed, erred or died, also if it then passed on a retry.
    pub failed: u32,
    /// It passed.
    pub passed: u32,
    /// Those among the passes that no log names: its row runs it, and the job was green or its log has only dots.
    pub presumed: u32,
    /// It was skipped.
    pub skipped: u32,
    /// It failed as expected.
    pub xfailed: u32,
}

impl Results {
    /// The jobs in which it passed or failed.
    pub fn ran(self) -> u32 {
        self.passed + self.failed
    }
}

/// A test on one row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct TestRow {
    /// The row's name.
    pub name: String,
    /// Its jobs that reached the test.
    pub results: Results,
    /// The same over equal slices of the runs, oldest first.
    pub trend: Vec<Results>,
    /// The oldest in which the test failed.
    pub first_failure: Option<JobRef>,
}

/// A family that a test has failed in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct TestFamily {
    /// Its id, as in a report.
    pub id: String,
    /// Its title.
    pub title: String,
    /// How it behaves over time.
    pub nature: Nature,
    /// Whether it is still happening.
    pub state: State,
    /// The jobs in which the test failed in it.
    pub jobs: u32,
    /// The oldest of those.
    pub first_failure: JobRef,
    /// The axis values that it is concentrated on.
    pub explained_by: Vec<String>,
    /// The commit at which it began, if the evidence shows one.
    pub first_bad: Option<String>,
    /// The changes of versions with which it began, in words.
    pub began_with: Option<String>,
}

/// One way in which a test fails.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct TestError {
    /// Its text in the newest job.
    pub text: String,
    /// How many jobs show it.
    pub jobs: u32,
    /// The newest of those.
    pub job: JobRef,
    /// Its line there. Null if that log lost it, and it is taken from another job's.
    pub line: Option<u64>,
}
