//! A platform row: the jobs that share a place in the matrix.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One coordinate of a row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Axis {
    /// `job`, `os`, `arch`, `python`, `free_threaded`, `cuda`, `gpu` or `driver_mode` where the value is
    /// recognised, and otherwise its position in the name: `matrix1`, `matrix2` and so on.
    pub axis: String,
    /// The value, as the job's name spells it.
    pub value: String,
}

/// The jobs that share a place in the matrix, and their totals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Row {
    /// What its jobs give as their `row`. It survives a CUDA version bump.
    pub id: String,
    /// The name of its newest job.
    pub name: String,
    /// Its coordinates, from that name.
    pub axes: Vec<Axis>,
    /// Its jobs.
    pub jobs: u32,
    /// Those whose logs were read. The totals from `crashes` on are out of these.
    pub logs: u32,
    /// Those that failed.
    pub failed: u32,
    /// Those in which a process died.
    pub crashes: u32,
    /// Those with a cascade.
    pub cascades: u32,
    /// Distinct tests that xfailed.
    pub xfails: u32,
    /// Distinct tests whose xfail hides an OOM, apart from a cascade's victims.
    pub hidden_ooms: u32,
    /// Where its cascades began, commonest first.
    pub onsets: Vec<Onset>,
    /// Its tests that are expected to fail, hidden OOMs first.
    pub expected_failures: Vec<ExpectedFailure>,
}

/// A test in which cascades began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Onset {
    /// The test.
    pub test: String,
    /// The jobs whose cascade began in it.
    pub jobs: u32,
    /// Its median position in the session, from 0 to 100.
    pub percent: Option<u8>,
}

/// What became of one xfail on one row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ExpectedFailure {
    /// The test.
    pub test: String,
    /// Its reason, at its fullest.
    pub reason: String,
    /// Whether what it hides is an OOM.
    pub hides_oom: bool,
    /// Logs in which it xfailed.
    pub xfailed: u32,
    /// Logs in which it passed unexpectedly.
    pub xpassed: u32,
    /// Whether it has passed unexpectedly in each of its newest logs, so that the mark can go.
    pub now_passes: bool,
    /// A job that shows it, as an index into the report's.
    pub example: usize,
}
