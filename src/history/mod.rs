//! Turns many jobs into rows and families.
//!
//! ```text
//! History + Logs -> record: diagnose and index each job -> group: sort failures by error
//!                -> merge: by what would mend them -> judge: denominators, axes, dates, nature
//!                -> family: with suspects and cost -> Report
//! ```
//!
//! `docs/history.md` gives each statistical method and its limits.

mod cohorts;
mod cost;
mod demo;
mod error;
mod export;
mod family;
mod group;
mod health;
mod job_list;
mod judge;
mod logs;
mod merge;
mod outline;
mod record;
mod rows;
mod selection;
mod stats;
mod suspects;
mod table;
mod test_record;
mod title;
mod why;

use firstfault_engine::log::Facts;
use firstfault_report::{Job, Report};

use self::record::Record;
pub use self::{
    demo::Demo,
    error::Error,
    export::Table,
    group::family_id,
    health::health,
    job_list::job_list,
    logs::{History, Logs},
    record::{Example, FileBaselines},
    selection::Selection,
    test_record::test_records,
    why::{Question, why},
};
use crate::config::Config;

/// Diagnoses each job of a history in the light of the others, and groups their failures by cause.
pub fn report(history: History, logs: &dyn Logs, config: &Config) -> Result<Report, Error> {
    report_on(history, logs, config, &Selection::default())
}

/// The same, narrowed to a part of the history.
pub fn report_on(
    history: History,
    logs: &dyn Logs,
    config: &Config,
    selection: &Selection,
) -> Result<Report, Error> {
    let workflows = selection.workflow_ids(&history);
    let health = Some(health(&history, logs)?);
    let record = Record::of_history(history, logs, config);
    let mut jobs = selection.jobs(&record, workflows.as_deref());
    let mut families = family::families(&record, &jobs, &config.triage)?;
    selection.keep_family(&mut families, &mut jobs)?;
    let mut report = Report { rows: rows::totals(&record, &jobs)?, families, health, ..record.report };
    selection::keep_jobs(&mut report, &jobs);
    Ok(report)
}

/// Groups jobs that are already diagnosed and belong to no run, as files do. Fills in each job's `row`.
pub fn report_on_files(jobs: Vec<(Job, Facts)>, config: &Config) -> Result<Report, Error> {
    let record = Record::of_files(jobs, config);
    let all = (0..record.slots.len()).collect();
    let families = family::families(&record, &all, &config.triage)?;
    Ok(Report { rows: rows::totals(&record, &all)?, families, ..record.report })
}
