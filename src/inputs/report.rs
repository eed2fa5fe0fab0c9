//! Diagnoses the given logs, and groups their failures.

use std::path::PathBuf;

use anyhow::Result;
use firstfault_engine::classify::{Context, diagnose};
use firstfault_report::{Outcome, Report};
use rayon::prelude::*;

use super::{files, loaded::Loaded};
use crate::{
    config::Config,
    history::{self, FileBaselines},
    reproduction,
};

/// The report on these files, all of which must be readable.
pub(crate) fn report_on(paths: &[PathBuf], config: &Config) -> Result<Report> {
    report(files::load(paths, &config.rules).into_iter().collect::<Result<_>>()?, &[], false, config)
}

/// The report on `logs`. Those that are `given` as baselines show what is normal for them all.
pub(crate) fn report(
    mut logs: Vec<Loaded>,
    given: &[Loaded],
    explain: bool,
    config: &Config,
) -> Result<Report> {
    let baselines = FileBaselines::learn(given.iter().map(Loaded::example), logs.iter().map(Loaded::example));
    logs.retain(|log| !log.is_baseline);
    let diagnose = |log: Loaded| {
        let baseline = baselines.of(&log.known.name);
        let context = Context { baseline, explain, rules: Some(&config.rules), ..log.context() };
        (log.identify(diagnose(&log.facts, context)), log.facts)
    };
    let mut jobs: Vec<_> = logs.into_par_iter().map(diagnose).collect();
    // What only fell over after another job comes after it.
    jobs.sort_by_key(|(job, _)| job.consequence || job.outcome == Outcome::Cancelled);
    let replays = reproduction::of_files(&jobs);
    let mut report = history::report_on_files(jobs, config)?;
    reproduction::attach(&mut report, replays);
    Ok(report)
}
