//! Answers the questions that follow a report and need the logs' text: a search, a diff and a brief.
//!
//! Each answer is a type of `firstfault_report::answer`, which the command, the dashboard and the page all draw.

mod archive;
mod brief;
mod diff;
mod lines;
mod search;

use firstfault_engine::{
    Rules,
    log::{Facts, Step},
};
use firstfault_report::{Job, Report, answer::JobRef};
use rustc_hash::FxHashMap;

pub(crate) use self::{
    archive::{Archive, Copied},
    search::{Query, rule, search},
};

/// A report, with the logs that it was made from.
#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    pub report: &'a Report,
    pub archive: &'a dyn Archive,
    pub rules: &'a Rules,
}

impl Sources<'_> {
    /// One of the report's jobs, in a form that can be understood without the report.
    pub fn job_ref(&self, job: &Job) -> JobRef {
        let run = self.report.runs.iter().find(|run| Some(run.id) == job.run);
        let row = self.report.rows.iter().find(|row| row.id == job.row);
        JobRef::new(job, run, row.map_or(&job.name, |row| &row.name))
    }

    /// The same for each of them.
    pub fn job_refs(&self) -> Vec<JobRef> {
        let runs: FxHashMap<_, _> = self.report.runs.iter().map(|run| (Some(run.id), run)).collect();
        let rows: FxHashMap<_, _> = self.report.rows.iter().map(|row| (&row.id, &row.name)).collect();
        let job_ref = |job: &Job| {
            JobRef::new(job, runs.get(&job.run).copied(), rows.get(&job.row).unwrap_or(&&job.name))
        };
        self.report.jobs.iter().map(job_ref).collect()
    }
}

/// The step that has the cause, or else the last that failed, or else the last.
fn failing_step<'a>(job: &Job, facts: &'a Facts) -> Option<&'a Step> {
    let cause = job.cause.as_ref().and_then(|cause| cause.line).filter(|&line| line <= facts.lines);
    let with_cause = cause.and_then(|line| facts.steps.iter().rfind(|step| step.line <= line));
    with_cause.or_else(|| facts.steps.iter().rfind(|step| step.failed())).or(facts.steps.last())
}
