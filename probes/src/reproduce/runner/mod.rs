//! Runs chosen tests under the user's command, and tells what became of the victim.

mod googletest;
mod pytest;
mod watch;

use serde::{Deserialize, Serialize};

pub(super) use self::watch::Watch;
use crate::{Error, trace::event};

/// What one run is to do.
#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Plan {
    /// The tests, with the victim among them. None for the runner's own order.
    pub(super) tests: Option<Vec<String>>,
    /// The run ends at the first of these that fails, or else at the last.
    pub(super) victims: Vec<String>,
    /// Whether the runner's own order is to have the victims after all other tests.
    pub(super) victims_last: bool,
    /// The only files to import.
    pub(super) files: Option<Vec<String>>,
    /// How to measure what each test leaves behind, if at all.
    #[serde(skip)]
    pub(super) tracer: Option<event::Settings>,
}

/// What one run did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Run {
    /// The tests that were to run, of those that the checkout has.
    pub(super) tests: Vec<Test>,
    /// The test at which it ended.
    pub(super) last: Option<Step>,
    /// The words that, followed by tests' arguments, run just those tests.
    pub(super) command: Vec<String>,
    /// Whether the project reorders tests, and so would not keep to the order of a command line.
    pub(super) reorders: bool,
    /// The files that could not be imported.
    pub(super) uncollected: Vec<String>,
    /// The shuffling options that the runner does not know.
    pub(super) lacking: Vec<String>,
    pub(super) traits: Vec<super::leads::Trait>,
    pub(super) seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Test {
    /// As the log has it.
    pub(super) name: String,
    /// As the checkout has it.
    pub(super) id: String,
    /// As a command line in the current folder has it.
    pub(super) argument: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Step {
    /// How many tests ran before it.
    pub(super) index: usize,
    pub(super) test: String,
    pub(super) outcome: Outcome,
    pub(super) seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    Passed,
    Skipped,
    Failed(Failure),
    /// The process ended in it, with this status.
    Died(String),
    Hung,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Failure {
    pub(super) text: String,
    /// The project's line that raised it, as `file:line` without folders.
    pub(super) place: Option<String>,
    pub(super) oom: bool,
}

impl Outcome {
    /// What a test did, as the end of a sentence.
    pub(super) fn words(&self) -> String {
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
pub(super) enum Halt {
    /// A limit or the user has stopped the work, as this sentence says.
    Stopped(String),
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Runner {
    Pytest,
    Googletest,
}

/// The user's command, and what it is run with.
pub(super) struct Harness<'a> {
    pub(super) runner: Runner,
    pub(super) command: &'a [String],
    pub(super) replay: &'a firstfault_report::Replay,
    pub(super) watch: Watch,
}

impl Harness<'_> {
    pub(super) fn run(&self, plan: &Plan, label: &str) -> Result<Run, Halt> {
        match self.runner {
            Runner::Pytest => pytest::run(self, plan, label),
            Runner::Googletest => googletest::run(self, plan, label),
        }
    }

    fn program(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        command
    }
}

impl Runner {
    /// The arguments that follow [`Run::command`] to select these tests.
    pub(super) fn selecting(self, tests: &[&Test]) -> Vec<String> {
        let arguments = tests.iter().map(|test| test.argument.clone());
        match self {
            Self::Pytest => arguments.collect(),
            Self::Googletest => vec![googletest::filter(&arguments.collect::<Vec<_>>())],
        }
    }
}

/// The first failure of a victim, or else the last step.
fn deciding(steps: Vec<Step>, victims: &[String]) -> Option<Step> {
    let is_failure =
        |step: &&Step| matches!(step.outcome, Outcome::Failed(_)) && victims.contains(&step.test);
    steps.iter().find(is_failure).or(steps.last()).cloned()
}
