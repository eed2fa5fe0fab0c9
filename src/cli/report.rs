//! `firstfault report`.

use anyhow::Result;
use clap::ValueEnum;
use firstfault_report::{Family, Kind, Nature, Report, Role, State};

use super::{
    Exit, Globals,
    output::{self, Output},
    source::Source,
};

/// Group a repository's failures by cause, and say where and since when each one happens
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault report OWNER/REPO --since 30d
  firstfault report --format html --output ci.html
  firstfault report --fail-on regression,cascade")]
pub(super) struct Args {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    gate: Gate,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        let mut report = self.source.report(globals)?;
        self.output.print(&mut report)?;
        let exit = self.gate.check(&report);
        // The process is about to end, and a long history's report takes a while to free.
        std::mem::forget(report);
        Ok(exit)
    }
}

/// The option that turns a report into a check.
#[derive(Clone, Debug, Default, clap::Args)]
pub(super) struct Gate {
    /// Exit with status 1 if there is such a family, unless it is fixed or accepted
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',')]
    fail_on: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Finding {
    Any,
    Flaky,
    Regression,
    Infrastructure,
    Unknown,
    Cascade,
    Crash,
    HiddenOom,
}

impl Finding {
    fn matches(self, family: &Family, report: &Report) -> bool {
        let ends_in_a_crash =
            |&job: &usize| report.jobs[job].events_as(Role::Terminal).any(|it| it.kind == Kind::Crash);
        match self {
            Self::Any => true,
            Self::Flaky => family.nature == Nature::Flaky,
            Self::Regression => family.nature == Nature::Regression,
            Self::Infrastructure => family.nature == Nature::Infrastructure,
            Self::Unknown => family.nature == Nature::Unknown,
            Self::Cascade => family.cascade,
            Self::Crash => {
                family.kind == Kind::Crash || family.cascade && family.members.iter().any(ends_in_a_crash)
            }
            Self::HiddenOom => family.kind == Kind::Oom && family.category.is_none(),
        }
    }
}

impl Gate {
    /// Names on stderr each family that fails the check.
    pub(super) fn check(&self, report: &Report) -> Exit {
        self.check_excusing(report, |_| false)
    }

    /// The same, but for the families that are excused.
    pub(super) fn check_excusing(&self, report: &Report, is_excused: impl Fn(&Family) -> bool) -> Exit {
        let mut exit = Exit::Done;
        for family in report.families.iter().filter(|family| !is_excused(family)) {
            let settled = family.state == State::Fixed || family.is_accepted();
            let finding = self.fail_on.iter().find(|finding| !settled && finding.matches(family, report));
            if let Some(finding) = finding.and_then(ValueEnum::to_possible_value) {
                output::note(format_args!(
                    "--fail-on {}: family {} is neither fixed nor accepted",
                    finding.get_name(),
                    family.id
                ));
                exit = Exit::GateFailed;
            }
        }
        exit
    }
}
