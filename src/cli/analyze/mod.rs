//! `firstfault analyze`.

mod excuses;

use std::{collections::HashMap, path::PathBuf};

use anyhow::{Context as _, Result};

use self::excuses::Excuses;
use super::{
    dash,
    exit::Exit,
    fetch::progress_bar,
    gate::Gate,
    globals::Globals,
    output::{self, Output},
};
use crate::{
    config::Config,
    github::Link,
    inputs::{self, Loaded, files, key, links},
    quarantine, reproduction,
};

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
        baselines.iter().for_each(warn_unless_green);
        let mut report = inputs::report(logs, &baselines, self.explain, &config)?;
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

fn load(inputs: &[PathBuf], globals: &Globals, config: &Config) -> Vec<Result<Loaded>> {
    let link = |input: &PathBuf| input.to_str().filter(|input| links::is_link(input)).map(str::to_owned);
    let load_run = |inputs: &[PathBuf]| match link(&inputs[0]).map(|link| load_link(&link, globals, config)) {
        Some(Ok(logs)) => logs.into_iter().map(Ok).collect(),
        Some(Err(error)) => vec![Err(error)],
        None => files::load(inputs, &config.rules),
    };
    inputs.chunk_by(|a, b| link(a).is_none() && link(b).is_none()).flat_map(load_run).collect()
}

fn load_link(link: &str, globals: &Globals, config: &Config) -> Result<Vec<Loaded>> {
    let Link { repository, target } = link.parse()?;
    let github = globals.connect(&repository, progress_bar())?;
    let store = github.open_store(&globals.store_root()?, &repository)?;
    links::load(link, target, &github, store, &config.rules)
}

fn warn_unless_green(log: &Loaded) {
    if !log.is_green() {
        let name = log.known.source.as_ref().unwrap_or(&log.known.name);
        output::warning(format_args!(
            "the baseline {name} is not a green log, so it cannot show what is background"
        ));
    }
}
