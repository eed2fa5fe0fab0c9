//! Fetches the logs behind the link of a job or a run.

use std::sync::Arc;

use anyhow::{Result, bail};
use firstfault_engine::{Rules, log::Facts};
use firstfault_report::{Job, Outcome};

use super::loaded::{Loaded, Origin};
use crate::{
    github::{Github, Target},
    store::{Attempt, Execution, Store},
};

/// How many green logs of each failed job make its baseline.
const GREEN_LOGS: usize = 3;
/// How many of its stored red logs are read too, for the errors that a crash may have taken.
const RED_LOGS: usize = 30;

pub(crate) fn is_link(input: &str) -> bool {
    input.starts_with("https://") || input.starts_with("http://")
}

/// The jobs that a link points to, followed by the other logs of their rows that the store has.
pub(crate) fn load(
    link: &str,
    target: Target,
    github: &Github,
    store: Store,
    rules: &Rules,
) -> Result<Vec<Loaded>> {
    let store = Arc::new(store);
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
    let mut others = Vec::new();
    for &failed in jobs.iter().filter(|(_, job)| job.outcome != Outcome::Passed) {
        let (greens, held) = twins(failed, Outcome::Passed, &stored, &store);
        // Logs that the store has are free, and one request is worth it where it has no green one.
        others.extend(greens.into_iter().take(held.clamp(1, GREEN_LOGS)));
        let (reds, held) = twins(failed, Outcome::Failed, &stored, &store);
        others.extend(reds.into_iter().take(held.min(RED_LOGS)));
    }
    others.sort_by_key(|(_, job)| job.id);
    others.dedup_by_key(|(_, job)| job.id);
    github.fetch_logs(&store, &others.iter().map(|&(_, job)| job.clone()).collect::<Vec<_>>())?;
    others.retain(|(_, other)| jobs.iter().all(|(_, job)| job.id != other.id));

    let load = |is_baseline| move |(attempt, job)| (attempt, job, is_baseline);
    let all = jobs.into_iter().map(load(false)).chain(others.into_iter().map(load(true)));
    all.map(|(attempt, job, is_baseline)| Ok(Loaded { is_baseline, ..read(attempt, job, &store, rules)? }))
        .collect()
}

/// The stored jobs of the same name that ended so, nearest in time first, and how many of them have a log.
/// Those come first.
fn twins<'a>(
    (attempt, job): (&Attempt, &Execution),
    outcome: Outcome,
    stored: &'a [Attempt],
    store: &Store,
) -> (Vec<(&'a Attempt, &'a Execution)>, usize) {
    let is_twin = |(its, twin): &(&Attempt, &Execution)| {
        its.workflow_id == attempt.workflow_id && twin.name == job.name && twin.outcome == outcome
    };
    let mut twins: Vec<_> = executions(stored).filter(is_twin).collect();
    twins.sort_by_cached_key(|(_, twin)| {
        (store.lacks_log(twin.id), twin.started_at.duration_since(job.started_at).abs())
    });
    let held = twins.partition_point(|(_, twin)| !store.lacks_log(twin.id));
    (twins, held)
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
