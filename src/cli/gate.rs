//! `--fail-on`, which turns a report into a check.

use clap::ValueEnum;
use firstfault_report::{Family, Kind, Nature, Report, Role, State};

use super::{exit::Exit, output};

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
