//! The parent's side of a scenario: run its three arms, and say whether they bore it out.

use std::{fmt, time::Instant};

use clap::ValueEnum;
use firstfault_report::size;
use serde::Serialize;

use super::{
    arm::{Arm, Scenario},
    finding::{Finding, Role},
};
use crate::{
    Launcher,
    budget::{Budget, WINDOWS_BUDGET},
    machine::Machine,
    record::{Ending, Record, Step},
    text,
};

/// What the user chose for `probe run`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) budget: Option<u64>,
    /// Whether only one scenario was asked for.
    pub(crate) alone: bool,
    pub(crate) ballast: bool,
    pub(crate) fill_device: bool,
    pub(crate) show_steps: bool,
}

/// The result of `probe run`.
#[derive(Debug, Serialize)]
pub(crate) struct Runs {
    machine: Machine,
    scenarios: Vec<ScenarioRun>,
    #[serde(skip)]
    show_steps: bool,
}

#[derive(Debug, Serialize)]
struct ScenarioRun {
    scenario: Scenario,
    outcome: Outcome,
    /// Why it was not run, if it was not.
    reason: Option<String>,
    budget: Option<Budget>,
    seconds: f64,
    arms: Vec<ArmRecord>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Reproduced,
    NotReproduced,
    Unavailable,
    NotRun,
}

#[derive(Debug, Serialize)]
struct ArmRecord {
    role: Role,
    #[serde(flatten)]
    record: Record<Finding>,
}

impl Runs {
    pub(crate) fn of(
        scenarios: &[Scenario],
        launcher: &Launcher,
        machine: Machine,
        settings: Settings,
    ) -> Self {
        let scenarios = scenarios.iter().map(|scenario| scenario.run(launcher, &machine, settings)).collect();
        Self { machine, scenarios, show_steps: settings.show_steps }
    }
}

impl Scenario {
    fn budget(self, machine: &Machine, settings: Settings) -> Option<Budget> {
        let bytes = match self {
            Self::Pools | Self::HostPools => settings.budget.unwrap_or(WINDOWS_BUDGET),
            Self::DefaultPool => {
                // A budget that was meant for the other scenarios would hold the default pool.
                let stated = settings.budget.filter(|_| settings.alone);
                stated.unwrap_or(machine.address_space + machine.window() / 2)
            }
            _ => return None,
        };
        let budget = Budget::new(bytes);
        Some(Budget { ballast: budget.ballast || settings.ballast, ..budget })
    }

    fn run(self, launcher: &Launcher, machine: &Machine, settings: Settings) -> ScenarioRun {
        let started = Instant::now();
        let budget = self.budget(machine, settings);
        let fills = matches!(self, Self::FullDevice | Self::CoTenant | Self::Fragmentation);
        let reason = machine.forbids_filling(settings.fill_device).filter(|_| fills);
        let roles = if reason.is_none() { &[Role::Pressure, Role::Control, Role::Remedy][..] } else { &[] };
        let run = |&role: &Role| {
            let budget = budget.filter(|_| (self, role) != (Self::DefaultPool, Role::Control));
            ArmRecord { role, record: launcher.run(&Arm { scenario: self, role, budget }) }
        };
        let arms: Vec<_> = roles.iter().map(run).collect();
        let (outcome, seconds) = (Outcome::of(&arms), started.elapsed().as_secs_f64());
        ScenarioRun { scenario: self, outcome, reason, budget, seconds, arms }
    }
}

impl Outcome {
    fn of(arms: &[ArmRecord]) -> Self {
        let endings = || arms.iter().map(|arm| &arm.record.ending);
        if arms.is_empty() {
            Self::NotRun
        } else if endings().any(|ending| matches!(ending, Ending::Unavailable(_))) {
            Self::Unavailable
        } else if endings().all(|ending| ending.result().is_ok_and(|found| found.as_predicted)) {
            Self::Reproduced
        } else {
            Self::NotReproduced
        }
    }
}

impl fmt::Display for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.machine)?;
        for run in &self.scenarios {
            write!(f, "\n{run}")?;
            for arm in run.arms.iter().filter(|_| self.show_steps) {
                let heading = [arm.role.label(), "size", "result", "free", "address space"].map(String::from);
                writeln!(f)?;
                text::table(f, [heading].into_iter().chain(arm.record.steps.iter().map(step_row)))?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for ScenarioRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.scenario.to_possible_value().ok_or(fmt::Error)?;
        let outcome = match self.outcome {
            Outcome::Reproduced => "reproduced",
            Outcome::NotReproduced => "not reproduced",
            Outcome::Unavailable => "unavailable",
            Outcome::NotRun => "not run",
        };
        write!(f, "{}: {outcome}", name.get_name())?;
        match (&self.reason, self.budget) {
            (Some(reason), _) => writeln!(f, ": {}", text::printable(reason)),
            (None, Some(budget)) => writeln!(f, " ({:.1} s, budget {})", self.seconds, size(budget.bytes)),
            (None, None) => writeln!(f, " ({:.1} s)", self.seconds),
        }?;
        let rows = self.arms.iter().map(|arm| {
            let text = match arm.record.ending.result() {
                Ok(found) if found.as_predicted => found.text.clone(),
                Ok(found) => format!("UNEXPECTED: {}", found.text),
                Err(why) => format!("STOPPED: {why}"),
            };
            [arm.role.label().into(), text]
        });
        text::table(f, rows)
    }
}

impl Role {
    fn label(self) -> &'static str {
        match self {
            Self::Pressure => "pressure",
            Self::Control => "control",
            Self::Remedy => "remedy",
        }
    }
}

fn step_row(step: &Step) -> [String; 5] {
    let call = if step.times > 1 { format!("{} x{}", step.call, step.times) } else { step.call.clone() };
    let [bytes, free, address_space] =
        [step.bytes, step.free, step.address_space].map(|bytes| bytes.map(size).unwrap_or_default());
    [call, bytes, step.result.clone(), free, address_space]
}
