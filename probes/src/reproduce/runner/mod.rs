//! Runs chosen tests under the user's command, and tells what became of the victim.

mod googletest;
mod harness;
mod pytest;
mod run;
mod watch;

pub(super) use self::{
    harness::Harness,
    run::{Failure, Halt, Outcome, Plan, Run, Step, Test},
    watch::Watch,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Runner {
    Pytest,
    Googletest,
}

impl Runner {
    pub(super) fn run(self, harness: &Harness, plan: &Plan, label: &str) -> Result<Run, Halt> {
        match self {
            Self::Pytest => pytest::run(harness, plan, label),
            Self::Googletest => googletest::run(harness, plan, label),
        }
    }

    /// The arguments that follow [`Run::command`] to select these tests.
    pub(super) fn selecting(self, tests: &[&Test]) -> Vec<String> {
        let arguments = tests.iter().map(|test| test.argument.clone());
        match self {
            Self::Pytest => arguments.collect(),
            Self::Googletest => vec![googletest::filter(&arguments.collect::<Vec<_>>())],
        }
    }
}
