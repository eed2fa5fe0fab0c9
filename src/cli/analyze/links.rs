//! Fetches the logs behind the link of a job or a run.

use std::sync::Arc;

use anyhow::{Result, bail};
use firstfault_engine::{Rules, log::Facts};
use firstfault_report::{Job, Outcome};

use super::loaded::{Loaded, Origin};
use crate::{
    cli::{Globals, fetch::progress_bar},
    github::{Link, Target},
    store::{Attempt, Execution, Store},
};

/// How many green logs of each failed job make its baseline.
const GREEN_LOGS: usize = 3;

pub(super) fn is_link(input: &str) -> bool {
    input.starts_with("https://") || input.starts_with("http://")
}

/// The jobs that a link points to, followed by the green logs of their rows that the store has.
pub(super) fn load(link: &str, globals: &Globals, rules: &Rules) -> Result<Vec<Loaded>> {
    let Link { repository, target } = link.parse()?;
    let github = globals.connect(&repository, progress_bar())?;
    let store = Arc::new(github.open_store(&globals.store_root()?, &repository)?);
    let mut attempts = match target {
        Target::Job(id) => vec![github.fetch_job(&store, id)?],
        Target::Run { id, .. } => github.fetch_run(&store, id)?,
        Target::PullRequest(_) => {
            bail!("{link} is a pull request; give it to `firstfault why`, or give one of its runs")
        }
    };
    if let Target::Run { attempt: Some(number), .. } = target {
        attempts.retain(|attempt| attempt.attempt == number);
    }
    let jobs: Vec<_> = executions(&attempts).collect();
    if jobs.is_empty() {
        bail!("{link} has no finished job; check the attempt, or wait for the run");
    }

    let stored = store.attempts(None)?.attempts;
    let mut greens = Vec::new();
    for (attempt, failed) in jobs.iter().filter(|(_, job)| job.outcome != Outcome::Passed) {
        let is_twin = |(other, job): &(&Attempt, &Execution)| {
            other.workflow_id == attempt.workflow_id
                && job.name == failed.name
                && job.outcome == Outcome::Passed
        };
        let mut twins: Vec<_> = executions(&stored).filter(is_twin).collect();
        twins.sort_by_key(|(_, job)| {
            (store.lacks_log(job.id), job.started_at.duration_since(failed.started_at).abs())
        });
        // Logs that the store has are free, and one request is worth it where it has none.
        let held = twins.iter().take(GREEN_LOGS).filter(|(_, job)| !store.lacks_log(job.id)).count();
        greens.extend(twins.into_iter().take(held.max(1)));
    }
    greens.sort_by_key(|(_, job)| job.id);
    greens.dedup_by_key(|(_, job)| job.id);
    github.fetch_logs(&store, &greens.iter().map(|&(_, job)| job.clone()).collect::<Vec<_>>())?;
    greens.retain(|(_, green)| jobs.iter().all(|(_, job)| job.id != green.id));

    let load = |is_baseline| move |(attempt, job)| (attempt, job, is_baseline);
    let all = jobs.into_iter().map(load(false)).chain(greens.into_iter().map(load(true)));
    all.map(|(attempt, job, is_baseline)| Ok(Loaded { is_baseline, ..read(attempt, job, &store, rules)? }))
        .collect()
}

fn executions(attempts: &[Attempt]) -> impl Iterator<Item = (&Attempt, &Execution)> {
    attempts.iter().flat_map(|attempt| attempt.jobs.iter().map(move |job| (attempt, job)))
}

fn read(attempt: &Attempt, job: &Execution, store: &Arc<Store>, rules: &Rules) -> Result<Loaded> {
    let log = store.log_state(job.id);
    Ok(Loaded {
        facts: if log.was_read() { store.facts(job.id, rules)? } else { Facts::default() },
        known: Job { log, ..attempt.describe(job) },
        annotations: store.annotations(job.id),
        origin: Origin::Stored { store: Arc::clone(store), job: job.id },
        is_baseline: false,
    })
}
