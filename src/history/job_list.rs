//! A history's jobs with their rows, for what needs no diagnosis.

use firstfault_report::answer::JobRef;

use super::{History, Logs, record::Places};
use crate::{config::Config, filled::filled};

/// The jobs from the history's `since` on, oldest first. No log is read.
pub fn job_list(history: &History, logs: &dyn Logs, config: &Config) -> Vec<JobRef> {
    let (places, names) = Places::of_attempts(&history.attempts, &config.rows);
    let mut jobs = Vec::new();
    for (attempt, names) in history.attempts.iter().zip(names) {
        let own = attempt.jobs.iter().zip(names).filter(|(job, _)| Some(job.started_at) >= history.since);
        jobs.extend(own.map(|(job, name)| (attempt, job, places.names[name].row)));
    }
    jobs.sort_by_key(|(_, job, _)| (job.started_at, job.id));
    let mut newest_names = vec![""; places.rows.len()];
    jobs.iter().for_each(|&(_, job, row)| newest_names[row] = &job.name);
    let jobs = jobs.into_iter().map(|(attempt, job, row)| {
        filled!(JobRef {
            id: Some(job.id),
            name: job.name.clone(),
            row: newest_names[row].to_owned(),
            workflow: Some(attempt.workflow.clone()),
            run_number: Some(attempt.run_number),
            attempt: Some(attempt.attempt),
            branch: attempt.branch.clone(),
            commit: Some(attempt.commit.clone()),
            runner: job.runner.clone(),
            outcome: job.outcome,
            started_at: Some(job.started_at),
            url: job.url.clone(),
            log: logs.state(job.id),
        })
    });
    jobs.collect()
}
