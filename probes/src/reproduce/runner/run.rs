//! What one run is to do, and what it did.

use serde::{Deserialize, Serialize};

use crate::{Error, reproduce::residue::Residue, trace::event};

/// What one run is to do.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Plan {
    /// The tests, with the victim among them. None for the runner's own order.
    pub(crate) tests: Option<Vec<String>>,
    /// The run ends at the first of these that fails, or else at the last.
    pub(crate) victims: Vec<String>,
    /// Whether the runner's own order is to have the victims after all other tests.
    pub(crate) victims_last: bool,
    /// The only files to import.
    pub(crate) files: Option<Vec<String>>,
    /// How to measure what each test leaves behind, if at all.
    #[serde(skip)]
    pub(crate) tracer: Option<event::Settings>,
}

/// What one run did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Run {
    /// The tests that were to run, of those that the checkout has.
    pub(crate) tests: Vec<Test>,
    /// The test at which it ended.
    pub(crate) last: Option<Step>,
    /// The words that, followed by tests' arguments, run just those tests.
    pub(crate) command: Vec<String>,
    /// Whether the project reorders tests, and so would not keep to the order of a command line.
    pub(crate) reorders: bool,
    /// The files that could not be imported.
    pub(crate) uncollected: Vec<String>,
    /// The shuffling options that the runner does not know.
    pub(crate) lacking: Vec<String>,
    pub(crate) residues: Vec<Residue>,
    pub(crate) seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Test {
    /// As the log has it.
    pub(crate) name: String,
    /// As the checkout has it.
    pub(crate) id: String,
    /// As a command line in the current folder has it.
    pub(crate) argument: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    /// How many tests ran before it.
    pub(crate) index: usize,
    pub(crate) test: String,
    pub(crate) outcome: Outcome,
    pub(crate) seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Passed,
    Skipped,
    Failed(Failure),
    /// The process ended in it, with this status.
    Died(String),
    Hung,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) text: String,
    /// The project's line that raised it, as `file:line` without folders.
    pub(crate) place: Option<String>,
    pub(crate) oom: bool,
}

impl Outcome {
    /// What a test did, as the end of a sentence.
    pub(crate) fn words(&self) -> String {
        match self {
            Self::Passed => "passed".into(),
            Self::Skipped => "was skipped".into(),
            Self::Failed(failure) => {
                format!("failed with `{}`", failure.text.lines().next().unwrap_or_default())
            }
            Self::Died(status) => format!("ended the process ({status})"),
            Self::Hung => "hung".into(),
        }
    }
}

/// Why there will be no more runs.
#[derive(Debug)]
pub(crate) enum Halt {
    /// A limit or the user has stopped the work, as this sentence says.
    Stopped(String),
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// The first failure of a victim, or else the last step.
pub(super) fn deciding(steps: Vec<Step>, victims: &[String]) -> Option<Step> {
    let is_failure =
        |step: &&Step| matches!(step.outcome, Outcome::Failed(_)) && victims.contains(&step.test);
    steps.iter().find(is_failure).or(steps.last()).cloned()
}
