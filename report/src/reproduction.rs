//! Replaying a failure: what that takes, and what came of it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The tests that ran up to a failure, in their order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Replay {
    /// The job, as an index into the report's.
    pub job: usize,
    /// The id of the failure's family.
    pub family: Option<String>,
    /// The runner: `pytest` or `googletest`.
    pub runner: String,
    /// The failure and the next few of its cascade, as indexes into the job's events.
    pub victims: Vec<usize>,
    /// The tests of the failing process, up to the last of those. Empty if the log names no passing test.
    pub order: Vec<String>,
    /// The tests that other workers had finished by the failure.
    pub neighbours: Vec<String>,
    /// How many tests were reached before the failure. Null if the log mixes several workers' results.
    pub position: Option<u32>,
    /// The runner's options that shuffle the tests as in the log.
    pub shuffle: Vec<String>,
}

words! {
    /// How `reproduce` ended.
    #[derive(Default)]
    #[non_exhaustive]
    Conclusion {
        /// The fault needs certain earlier tests, which were found.
        Culprits = "culprits",
        /// The test fails with no other before it.
        FailsAlone = "fails_alone",
        /// The fault did not strike.
        NotReproduced = "not_reproduced",
        /// With `--verify`: the test passed each time.
        Fixed = "fixed",
        /// With `--verify`: it did not.
        NotFixed = "not_fixed",
        /// A limit, a hang or Ctrl-C stopped the work.
        #[default]
        Unfinished = "unfinished",
    }
}

/// The result of `reproduce`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Reproduction {
    /// The id of the failure's family.
    pub family: Option<String>,
    /// The test that shows the fault.
    pub victim: String,
    /// Its error in the log.
    pub error: Option<String>,
    /// How it ended.
    pub conclusion: Conclusion,
    /// The same in a sentence, with the counts behind it.
    pub summary: String,
    /// Whether the same fault occurred here.
    pub reproduced: bool,
    /// A smallest set of tests that cause it, in the order in which they ran.
    pub culprits: Vec<String>,
    /// Tests that the fault needs too, but that do nothing wrong, such as one that fills a cache.
    pub also_needed: Vec<String>,
    /// What is known against, or for, each of those tests.
    pub clues: Vec<Clue>,
    /// A shell command that runs just those tests and the victim.
    pub command: Option<String>,
    /// How often the test command ran.
    pub runs: u32,
    /// How long those runs took.
    pub seconds: f64,
    /// How often the smallest set of tests ran.
    pub tries: u32,
    /// In how many of those the fault struck.
    pub strikes: u32,
    /// The limit on the address space, in bytes.
    pub budget: Option<u64>,
    /// The device memory that ballast left free, in bytes.
    pub memory: Option<u64>,
    /// How the replay differs from the job, and whatever else bears on the result, a sentence each.
    pub notes: Vec<String>,
    /// When it ended.
    #[schemars(with = "Option<String>")]
    pub measured_at: Option<Timestamp>,
}

/// Something that a test was found to do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Clue {
    /// The test.
    pub test: String,
    /// What it does, in a few words.
    pub text: String,
}

impl Clue {
    /// That `test` does this.
    pub fn new(test: impl Into<String>, text: impl Into<String>) -> Self {
        Self { test: test.into(), text: text.into() }
    }
}
