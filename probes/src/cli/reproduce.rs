//! The options of `reproduce`, which both programs share.

use std::time::{Duration, Instant};

use firstfault_report::{Conclusion, Family, Replay, Report, Reproduction};

use super::output::Output;
use crate::{
    Error, Launcher,
    confirm::family_with,
    reproduce::{self, Case, ConditionArgs, Conditions, Limits, Text},
    text::printable,
};

const MOST_SECONDS: u64 = 365 * 86_400;

/// The options of `reproduce`, without its input.
#[derive(Debug, clap::Args)]
#[non_exhaustive]
pub struct ReproduceOptions {
    /// The family to replay, by a prefix of its id [default: the first failure that can be replayed]
    #[arg(long, value_name = "ID")]
    pub family: Option<String>,
    /// The failed test to replay [default: the job's cause]
    #[arg(long, value_name = "NAME")]
    pub test: Option<String>,
    /// Replay after a fix, and exit with 1 unless the test now passes
    #[arg(long)]
    verify: bool,
    /// Stop after running the command this many times in all
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    max_runs: u32,
    /// Stop after this long; the same command then goes on from there
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=MOST_SECONDS))]
    timeout: Option<u64>,
    /// Take a test for hung after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MOST_SECONDS))]
    test_timeout: u64,
    /// Forget the runs of an unfinished search
    #[arg(long)]
    restart: bool,
    #[command(flatten)]
    conditions: ConditionArgs,
    #[command(flatten)]
    output: Output,
    /// The command that runs the tests: pytest, something that starts it, or a googletest program
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

impl ReproduceOptions {
    /// The family that `--family` names, if it is given.
    pub fn family_in<'r>(&self, report: &'r Report) -> Result<Option<&'r Family>, Error> {
        self.family.as_ref().map(|prefix| family_with(report, prefix)).transpose()
    }

    /// The one of a report's replays that the options ask for.
    pub fn replay_in<'r>(&self, report: &'r Report) -> Result<&'r Replay, Error> {
        let family = self.family_in(report)?.map(|family| &family.id);
        let victim = |replay: &Replay| {
            report.jobs.get(replay.job)?.events.get(*replay.victims.first()?)?.test.as_deref()
        };
        let is_wanted = |replay: &&Replay| {
            family.is_none_or(|id| replay.family.as_ref() == Some(id))
                && self.test.as_deref().is_none_or(|test| victim(replay) == Some(test))
        };
        report.replays.iter().find(is_wanted).ok_or_else(|| {
            Error::no_replay(
                "the report has no test order for that failure; `firstfault analyze LOG --format json` writes one \
                 for a failed test of pytest or googletest"
                    .into(),
            )
        })
    }

    /// Replays one of a report's failures, prints the result and returns it. `suspects` are tried early.
    pub fn reproduce(
        &self,
        report: &Report,
        replay: &Replay,
        suspects: &[String],
        launcher: &Launcher,
    ) -> Result<Reproduction, Error> {
        let limits = Limits {
            runs: self.max_runs,
            deadline: self.timeout.map(|seconds| Instant::now() + Duration::from_secs(seconds)),
            test_timeout: Duration::from_secs(self.test_timeout),
        };
        let case = Case::new(report, replay, suspects)?;
        crate::text::note(format_args!("replaying {}", printable(&case.to_string())));
        let conditions = Conditions::impose(&self.conditions, case.verdict, launcher)?;
        let result = if self.verify {
            reproduce::verify(&case, &self.command, &conditions, limits)
        } else {
            reproduce::investigate(&case, &self.command, &conditions, limits, self.restart)
        }?;
        self.output.show(&result, Text(&result))?;
        Ok(result)
    }

    /// Whether a result calls for exit status 1.
    pub fn fails_the_gate(&self, result: &Reproduction) -> bool {
        self.verify && result.conclusion != Conclusion::Fixed
    }
}
