//! Turns many jobs into rows and families.

mod cost;
mod family;
mod group;
mod judge;
mod logs;
mod places;
mod rows;
mod stats;
mod survey;
mod suspects;
mod table;
mod trail;

use firstfault_engine::log::Facts;
use firstfault_report::{Job, Report};

pub use self::logs::{History, Logs};
use self::survey::Survey;
use crate::config::Config;

/// A failure to aggregate or to export.
#[derive(Debug, thiserror::Error)]
#[error("cannot tabulate the jobs: {0}")]
pub struct Error(#[from] polars::error::PolarsError);

/// Diagnoses each job of a history in the light of the others, and groups their failures by cause.
pub fn report(history: History, logs: &dyn Logs, config: &Config) -> Result<Report, Error> {
    conclude(Survey::of_history(history, logs, config), config)
}

/// Groups jobs that are already diagnosed and belong to no run, as files do. Fills in each job's `row`.
pub fn report_on_files(jobs: Vec<(Job, Facts)>, config: &Config) -> Result<Report, Error> {
    conclude(Survey::of_files(jobs, config), config)
}

fn conclude(survey: Survey, config: &Config) -> Result<Report, Error> {
    let rows = rows::totals(&survey)?;
    let families = family::families(&survey, &config.triage)?;
    Ok(Report { rows, families, ..survey.report })
}
