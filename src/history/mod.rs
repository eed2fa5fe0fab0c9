//! Turns many jobs into rows and families.
//!
//! ```text
//! History + Logs -> survey: diagnose and index each job -> group: sort failures by cause
//!                -> judge: denominators, axes, dates, nature -> family: with suspects and cost -> Report
//! ```
//!
//! `docs/history.md` gives each statistical method and its limits.

mod cost;
mod demo;
mod diagnosis;
mod export;
mod family;
mod group;
mod judge;
mod logs;
mod outline;
mod places;
mod reading;
mod rows;
mod stats;
mod survey;
mod suspects;
mod table;
mod trail;
mod why;

use firstfault_engine::log::Facts;
use firstfault_report::{Job, Report};

use self::survey::Survey;
pub use self::{
    demo::Demo,
    export::Table,
    logs::{History, Logs},
    why::{Question, why},
};
use crate::config::Config;

/// What can go wrong with a history. Each message is complete in itself.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no family's id starts with {0:?}; `firstfault report` lists them")]
    NoSuchFamily(String),
    #[error("several families' ids start with {0:?}; give more of the id")]
    AmbiguousFamily(String),
    #[error(transparent)]
    Table(#[from] polars::error::PolarsError),
    #[error(transparent)]
    Csv(#[from] csv::Error),
}

/// Diagnoses each job of a history in the light of the others, and groups their failures by cause.
pub fn report(history: History, logs: &dyn Logs, config: &Config) -> Result<Report, Error> {
    conclude(Survey::of_history(history, logs, config), config)
}

/// Groups jobs that are already diagnosed and belong to no run, as files do. Fills in each job's `row`.
pub fn report_on_files(jobs: Vec<(Job, Facts)>, config: &Config) -> Result<Report, Error> {
    conclude(Survey::of_files(jobs, config), config)
}

fn conclude(survey: Survey, config: &Config) -> Result<Report, Error> {
    let (rows, families) =
        rayon::join(|| rows::totals(&survey), || family::families(&survey, &config.triage));
    Ok(Report { rows: rows?, families: families?, ..survey.report })
}
