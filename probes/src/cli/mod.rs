//! The commands that `firstfault probe` and `firstfault-probe` share.

mod output;
mod plugin;
mod reproduce;

use std::{ffi::OsString, path::PathBuf, time::Duration};

use clap::ValueEnum;
use firstfault_report::{Confirmation, Mechanism, Report, parse_size};

use self::output::{Output, write};
pub use self::{plugin::Plugin, reproduce::ReproduceOptions};
use crate::{
    Error, Launcher, Target,
    budget::BudgetArgs,
    check::Check,
    child::AnyTask,
    confirm::Tables,
    machine::Machine,
    scenario::{Runs, Scenario, Settings},
    text::printable,
    trace::Trace,
};

/// Every probe command but `confirm` and `reproduce`, whose input differs between the two programs.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Describe this machine's GPU, and measure what each kind of pool costs
    #[command(after_help = "Examples:\n  firstfault probe check\n  firstfault probe check --va-bits 40")]
    Check(CheckArgs),
    /// Reproduce a way of running out of memory, with a control and a remedy
    #[command(
        after_help = "Examples:\n  firstfault probe run pools --like l4\n  firstfault probe run --fill-device"
    )]
    Run(RunArgs),
    /// Run a pytest suite under a budget, and name the tests that leak
    #[command(after_help = "Example:\n  firstfault probe trace --va-bits 40 -- pytest tests/")]
    Trace(TraceArgs),
    /// Write the pytest plugin that leaves evidence of each OOM in a CI log
    #[command(after_help = "Example:\n  firstfault probe plugin && python -m pytest -p firstfault_plugin")]
    Plugin(PluginArgs),
    /// Do one job on the GPU for a parent process
    #[command(hide = true)]
    Child(ChildArgs),
}

impl Command {
    /// Runs the command and prints its result.
    pub fn run(self, launcher: &Launcher) -> Result<(), Error> {
        match self {
            Self::Check(args) => args.output.print(args.check(&args.watchdog.on(launcher))),
            Self::Run(args) => args.output.print(args.run(&args.watchdog.on(launcher))),
            Self::Trace(args) => args.output.print(args.trace(launcher)),
            Self::Plugin(args) => Plugin::EVIDENCE.write_to(&args.path),
            Self::Child(args) => args.task.serve(launcher),
        }
    }
}

#[derive(Debug, clap::Args)]
struct Watchdog {
    /// Kill a probe's process after this long, and report the call that hung
    #[arg(long, value_name = "SECONDS", default_value_t = Launcher::TIMEOUT)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
}

impl Watchdog {
    fn on(&self, launcher: &Launcher) -> Launcher {
        launcher.with_timeout(self.timeout)
    }
}

#[derive(Debug, clap::Args)]
pub struct CheckArgs {
    #[command(flatten)]
    budget: BudgetArgs,
    #[command(flatten)]
    watchdog: Watchdog,
    #[command(flatten)]
    output: Output,
}

impl CheckArgs {
    fn check(&self, launcher: &Launcher) -> Result<Check, Error> {
        let machine = Machine::identify(launcher).map_err(Error::Unavailable)?;
        let budget = self.budget.resolve(Some(&machine))?;
        Ok(Check::measure(launcher, machine, budget))
    }
}

#[derive(Debug, clap::Args)]
pub struct RunArgs {
    /// What to reproduce [default: every scenario]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<Scenario>,
    #[command(flatten)]
    budget: BudgetArgs,
    /// Impose the budget by reserving all other address space, as on Windows, and not with RLIMIT_AS
    #[arg(long)]
    ballast: bool,
    /// Allow the scenarios that take all of the GPU's memory, if nothing else is using it
    #[arg(long)]
    fill_device: bool,
    /// List every driver call in the text, as the JSON does
    #[arg(long)]
    steps: bool,
    #[command(flatten)]
    watchdog: Watchdog,
    #[command(flatten)]
    output: Output,
}

impl RunArgs {
    fn run(&self, launcher: &Launcher) -> Result<Runs, Error> {
        let machine = Machine::identify(launcher).map_err(Error::Unavailable)?;
        let budget = self.budget.resolve(Some(&machine))?;
        let settings = Settings {
            budget,
            alone: self.scenarios.len() == 1,
            ballast: self.ballast,
            fill_device: self.fill_device,
            show_steps: self.steps,
        };
        let scenarios = if self.scenarios.is_empty() { Scenario::value_variants() } else { &self.scenarios };
        Ok(Runs::of(scenarios, launcher, machine, settings))
    }
}

#[derive(Debug, clap::Args)]
pub struct TraceArgs {
    #[command(flatten)]
    budget: BudgetArgs,
    /// Ignore tests that leave less behind [default: 256MiB of address space, 32MiB of device memory]
    #[arg(long, value_name = "SIZE", value_parser = parse_threshold)]
    threshold: Option<u64>,
    /// Kill the suite after this long, and report on the tests that ran
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
    /// List the one-time costs and what was held for a while in the text, as the JSON does
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
    /// The command that runs pytest
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn parse_threshold(text: &str) -> Result<u64, &'static str> {
    parse_size(text).ok().filter(|&bytes| bytes > 0).ok_or("expected a size above zero, such as 64MiB")
}

impl TraceArgs {
    fn trace(&self, launcher: &Launcher) -> Result<Trace, Error> {
        // Asking the GPU takes half a second, and only scaling needs the answer.
        let machine = self.budget.is_scaled().then(|| Machine::identify(launcher));
        let budget = self.budget.resolve(machine.transpose().map_err(Error::Unavailable)?.as_ref())?;
        let trace = Trace::run(&self.command, budget, self.threshold, self.timeout.map(Duration::from_secs))?;
        Ok(trace.showing_all(self.all))
    }
}

#[derive(Debug, clap::Args)]
pub struct PluginArgs {
    /// The file or folder to write it to, or - for stdout
    #[arg(default_value = Plugin::EVIDENCE.name)]
    path: PathBuf,
}

#[derive(Debug, clap::Args)]
pub struct ChildArgs {
    #[arg(value_parser = |json: &str| serde_json::from_str::<AnyTask>(json))]
    task: AnyTask,
}

/// The options of `confirm`, without its input.
#[derive(Debug, clap::Args)]
pub struct ConfirmOptions {
    /// The family to test, by a prefix of its id [default: the most urgent with a verdict]
    #[arg(long, value_name = "ID")]
    pub family: Option<String>,
    /// Test this theory instead of the verdict's: address_space, device_exhausted, fragmentation,
    /// co_tenant, oversized_request or allocator_cap
    #[arg(long, value_parser = |word: &str| word.replace('-', "_").parse::<Mechanism>())]
    mechanism: Option<Mechanism>,
    /// Allow the trials that take all of the GPU's memory, if nothing else is using it
    #[arg(long)]
    fill_device: bool,
    /// Also save each trial's plan and driver calls, as JSON
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    #[command(flatten)]
    watchdog: Watchdog,
    #[command(flatten)]
    output: Output,
}

impl ConfirmOptions {
    /// Tests one of a report's verdicts, prints the result and returns it.
    pub fn confirm(&self, report: &Report, launcher: &Launcher) -> Result<Confirmation, Error> {
        let target = Target::in_report(report, self.family.as_deref())?;
        let verdicts = report.families.iter().filter(|family| family.verdict.is_some()).count();
        if let (None, Some(id), 2..) = (&self.family, &target.family, verdicts) {
            let id = printable(id);
            crate::text::note(format_args!(
                "testing family {id}, one of {verdicts} with a verdict; --family picks another"
            ));
        }
        let target = Target { claim: self.mechanism.unwrap_or(target.claim), ..target };
        let (confirmation, experiment) = target.experiment(&self.watchdog.on(launcher), self.fill_device);
        self.output.show(&confirmation, Tables(&confirmation))?;
        if let Some((path, experiment)) = self.record.as_ref().zip(experiment) {
            write(Some(path), &output::json(&experiment)?)?;
        }
        Ok(confirmation)
    }
}
