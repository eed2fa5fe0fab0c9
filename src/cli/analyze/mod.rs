//! `firstfault analyze`.

mod excuses;
mod files;
mod links;
mod loaded;
pub(super) mod opened;

use std::{collections::HashMap, path::PathBuf};

use anyhow::{Context as _, Result};
use firstfault_engine::classify::{Baseline, Context, diagnose};
use firstfault_report::{Job, Outcome, Report};
use rayon::prelude::*;

use self::{excuses::Excuses, loaded::Loaded};
use super::{
    Exit, Globals, dash,
    output::{self, Output},
    report::Gate,
};
use crate::{config::Config, history, quarantine, reproduction};

/// Say what broke first in logs that you have, or in one job or run on GitHub
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault analyze job.log
  firstfault analyze red.log --baseline green.log
  firstfault analyze logs.zip --format json
  firstfault analyze tests.log --fail-on any --quarantine firstfault-quarantine.toml
  gh run view 123 --log | firstfault analyze -
  firstfault analyze https://github.com/OWNER/REPO/actions/runs/123/job/456")]
pub(super) struct Args {
    /// Logs, JUnit reports, archives or folders of them; `-` for stdin; or the URL of a job or a run
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// A green log of the same row, which shows what is only background
    #[arg(long, value_name = "LOG")]
    baseline: Vec<PathBuf>,
    /// Show which rule fired, and why this line won
    #[arg(long)]
    explain: bool,
    /// Open the result in the dashboard
    #[arg(long, conflicts_with_all = ["format", "output"])]
    dash: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    excuses: Excuses,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        if self.dash {
            dash::require_terminal()?;
        }
        let config = globals.config()?;
        let mut pardon = self.excuses.read()?;
        let mut exit = Exit::Done;
        let mut load = |inputs: &[PathBuf]| -> Vec<Loaded> {
            let tell = |error: &anyhow::Error| output::error(format_args!("{error:#}"));
            let logs = load(inputs, globals, &config).into_iter();
            logs.filter_map(|log| log.inspect_err(tell).inspect_err(|_| exit = Exit::BadInput).ok()).collect()
        };
        let (baselines, logs) = (load(&self.baseline), load(&self.inputs));
        if logs.is_empty() {
            return Ok(exit);
        }
        let origins: HashMap<_, _> = logs.iter().map(|log| (key(&log.known), log.origin.clone())).collect();
        pardon.iter_mut().for_each(|pardon| pardon.inspect(&logs));
        let mut report = report(logs, &baselines, self.explain, &config)?;
        let exit = exit.max(pardon.map_or(Exit::Done, |pardon| pardon.apply(&mut report)));
        config.doubts(&report.families).for_each(output::warning);
        let exit = exit.max(self.gate.check_excusing(&report, |it| quarantine::is_excused(it, &report)));
        if self.dash {
            dash::show(globals, report, move |job, text| {
                origins.get(&key(job)).context("the job has no log")?.copy(text)
            })?;
        } else {
            if self.output.format() == output::Format::Json {
                reproduction::add_shuffles(&mut report, |job, text| origins[&key(job)].copy(text));
            }
            self.output.print(&mut report)?;
        }
        Ok(exit)
    }
}

/// What tells one input's job from another's.
fn key(job: &Job) -> (Option<u64>, Option<String>) {
    (job.id, job.source.clone())
}

fn load(inputs: &[PathBuf], globals: &Globals, config: &Config) -> Vec<Result<Loaded>> {
    let link = |input: &PathBuf| input.to_str().filter(|input| links::is_link(input)).map(str::to_owned);
    let load_run =
        |inputs: &[PathBuf]| match link(&inputs[0]).map(|link| links::load(&link, globals, &config.rules)) {
            Some(Ok(logs)) => logs.into_iter().map(Ok).collect(),
            Some(Err(error)) => vec![Err(error)],
            None => files::load(inputs, &config.rules),
        };
    inputs.chunk_by(|a, b| link(a).is_none() && link(b).is_none()).flat_map(load_run).collect()
}

/// The report on these files, all of which must be readable.
pub(super) fn report_on(paths: &[PathBuf], config: &Config) -> Result<Report> {
    report(files::load(paths, &config.rules).into_iter().collect::<Result<_>>()?, &[], false, config)
}

fn report(mut logs: Vec<Loaded>, baselines: &[Loaded], explain: bool, config: &Config) -> Result<Report> {
    let given = learn(Baseline::default(), baselines.iter().inspect(|log| warn_unless_green(log)));
    // Logs that give the same job name are of one row, and are each other's baseline.
    let mut rows = HashMap::<_, Vec<_>>::new();
    for log in logs.iter().filter(|log| !log.known.name.is_empty()) {
        rows.entry(log.known.name.clone()).or_default().push(log);
    }
    rows.retain(|_, logs| logs.len() > 1);
    let rows: HashMap<_, _> =
        rows.into_par_iter().map(|(name, logs)| (name, learn(given.clone(), logs))).collect();
    logs.retain(|log| !log.is_baseline);
    let diagnose = |log: Loaded| {
        let baseline = rows.get(&log.known.name).or((!baselines.is_empty()).then_some(&given));
        (
            log.identify(diagnose(
                &log.facts,
                Context { baseline, explain, rules: Some(&config.rules), ..log.context() },
            )),
            log.facts,
        )
    };
    let mut jobs: Vec<_> = logs.into_par_iter().map(diagnose).collect();
    // What only fell over after another job comes after it.
    jobs.sort_by_key(|(job, _)| job.consequence || job.outcome == Outcome::Cancelled);
    let replays = reproduction::of_files(&jobs);
    let mut report = history::report_on_files(jobs, config)?;
    reproduction::attach(&mut report, replays);
    Ok(report)
}

fn learn<'a>(mut baseline: Baseline, logs: impl IntoIterator<Item = &'a Loaded>) -> Baseline {
    for log in logs.into_iter().filter(|log| log.known.log.was_read()) {
        if log.is_green() { baseline.learn_healthy(&log.facts) } else { baseline.learn_sibling(&log.facts) }
    }
    baseline
}

fn warn_unless_green(log: &Loaded) {
    if !log.is_green() {
        let name = log.known.source.as_ref().unwrap_or(&log.known.name);
        output::warning(format_args!(
            "the baseline {name} is not a green log, so it cannot show what is background"
        ));
    }
}
