//! `firstfault analyze`.

use std::{collections::HashMap, path::PathBuf};

use anyhow::Result;
use firstfault_engine::classify::{Baseline, Context, diagnose};
use firstfault_report::{Job, Outcome, Report};
use rayon::prelude::*;

use super::{
    Exit, Globals,
    inputs::{self, Loaded},
    output::{self, Output},
    report::Gate,
};
use crate::{config::Config, history};

/// Say what broke first in logs that you have, or in one job or run on GitHub
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault analyze job.log
  firstfault analyze red.log --baseline green.log
  firstfault analyze logs.zip --format json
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
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    gate: Gate,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        let config = globals.config()?;
        let mut exit = Exit::Done;
        let mut load = |paths: &[PathBuf]| -> Vec<Loaded> {
            let report_fault = |error: anyhow::Error| {
                output::error(format_args!("{error:#}"));
                exit = Exit::BadInput;
            };
            let (logs, faults) = inputs::load(paths, &config.rules);
            faults.into_iter().for_each(report_fault);
            logs
        };
        let (baselines, logs) = (load(&self.baseline), load(&self.inputs));
        if logs.is_empty() {
            return Ok(exit);
        }
        let mut report = report(logs, &baselines, self.explain, &config)?;
        self.output.print(&mut report)?;
        Ok(exit.max(self.gate.check(&report)))
    }
}

/// The report on these inputs, all of which must be readable.
#[allow(dead_code)]
pub(super) fn report_on(paths: &[PathBuf], config: &Config) -> Result<Report> {
    let (logs, faults) = inputs::load(paths, &config.rules);
    faults.into_iter().next().map_or_else(|| report(logs, &[], false, config), Err)
}

fn report(logs: Vec<Loaded>, baselines: &[Loaded], explain: bool, config: &Config) -> Result<Report> {
    let given = learn(Baseline::default(), baselines.iter().inspect(|log| warn_unless_green(log)));
    // Logs that give the same job name are of one row, and are each other's baseline.
    let mut rows = HashMap::<_, Vec<_>>::new();
    logs.iter()
        .for_each(|log| log.job_name().into_iter().for_each(|name| rows.entry(name).or_default().push(log)));
    rows.retain(|_, logs| logs.len() > 1);
    let rows: HashMap<_, _> =
        rows.into_par_iter().map(|(name, logs)| (name, learn(given.clone(), logs))).collect();
    let diagnose = |log: &Loaded| {
        let baseline =
            log.job_name().and_then(|name| rows.get(name)).or((!baselines.is_empty()).then_some(&given));
        let job = diagnose(&log.facts, Context { baseline, explain, ..log.context() });
        log.identify(job)
    };
    let jobs: Vec<Job> = logs.par_iter().map(diagnose).collect();
    Ok(history::report_on_files(
        jobs.into_iter().zip(logs.into_iter().map(|log| log.facts)).collect(),
        config,
    )?)
}

fn learn<'a>(mut baseline: Baseline, logs: impl IntoIterator<Item = &'a Loaded>) -> Baseline {
    for log in logs {
        match log.outcome() {
            Outcome::Passed => baseline.learn_healthy(&log.facts),
            _ => baseline.learn_sibling(&log.facts),
        }
    }
    baseline
}

fn warn_unless_green(log: &Loaded) {
    if log.outcome() != Outcome::Passed {
        output::warning(format_args!(
            "the baseline {} is not a green log, so it cannot show what is background",
            log.source()
        ));
    }
}
