//! Turns a run's jobs into attempts in which each execution counts once.

use firstfault_report::Outcome;
use jiff::{SignedDuration, Timestamp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Result,
    client::Client,
    pages::PageSize,
    replies::{Job, Jobs, Run, Step},
    route, runs,
};
use crate::store::{Attempt, Execution, Store};

/// For how long after the event a job's state or its log may still be on its way.
pub(super) const LAG: SignedDuration = SignedDuration::from_mins(10);

/// A run's attempts, in order.
pub(super) struct Attempts {
    pub(super) finished: Vec<Attempt>,
    /// The last one, with the jobs that have ended, if it is not over.
    pub(super) unfinished: Option<Attempt>,
}

/// Lists the jobs of all a run's attempts, and stores those that are finished.
pub(super) async fn fetch(client: &Client, store: &Store, size: &PageSize, run: &Run) -> Result<Attempts> {
    let path = route(store, format_args!("actions/runs/{}/jobs?filter=all", run.id));
    let pages: Vec<Jobs> =
        size.fit(async |size, tries| client.pages(format!("{path}&per_page={size}"), tries).await).await?;
    let mut seen = FxHashSet::default();
    let mut jobs: Vec<_> = pages.into_iter().flat_map(|page| page.jobs).collect();
    jobs.retain(|job| job.conclusion.as_deref() != Some("skipped") && seen.insert(job.id));

    let is_recent = run.last_active() > Timestamp::now() - LAG;
    let lags = is_recent && (jobs.is_empty() || !jobs.iter().all(has_ended));
    let is_over = run.is_finished() && !lags;
    if !is_over {
        jobs.retain(|job| has_ended(job) || attempt_of(job) < run.attempts());
    }
    let mut finished = split(run, &jobs, store.origin().id);
    if let Some(name) = runs::workflow_name(client, store, run).await {
        finished.iter_mut().for_each(|attempt| attempt.workflow.clone_from(&name));
    }
    let unfinished = finished.pop_if(|_| !is_over);
    for attempt in &finished {
        store.save_attempt(attempt)?;
    }
    Ok(Attempts { finished, unfinished })
}

fn split(run: &Run, jobs: &[Job], repository: u64) -> Vec<Attempt> {
    let mut earlier: FxHashMap<&str, Vec<&Job>> = FxHashMap::default();
    let mut attempts = Vec::new();
    for number in 1..=run.attempts() {
        let began = run.run_started_at.filter(|_| number == run.attempts());
        let mut own: Vec<_> = jobs.iter().filter(|job| attempt_of(job) == number).collect();
        own.retain(|job| !earlier.get(&*job.name).is_some_and(|namesakes| is_copy(job, namesakes, began)));
        own.sort_unstable_by_key(|job| job.id);
        for job in &own {
            earlier.entry(&job.name).or_default().push(job);
        }
        attempts.push(Attempt {
            run: run.id,
            run_number: run.run_number.unwrap_or_default(),
            attempt: number,
            workflow_id: run.workflow_id.unwrap_or_default(),
            workflow: run.name.clone().or_else(|| run.path.clone()).unwrap_or_default(),
            workflow_file: run
                .path
                .as_ref()
                .and_then(|path| Some(path.split('@').next()?.rsplit('/').next()?.to_owned())),
            title: run.display_title.clone().unwrap_or_default(),
            event: run.event.clone().unwrap_or_default(),
            branch: run.head_branch.clone(),
            from_fork: run.is_from_fork_of(repository),
            fork: run.fork_of(repository),
            base_branch: None,
            conclusion: run.conclusion().filter(|_| number == run.attempts()),
            commit: run.head_sha.clone().unwrap_or_default(),
            url: run.html_url.clone(),
            created_at: run.created_at,
            jobs: own.into_iter().map(|job| execution(job, began.unwrap_or(run.created_at))).collect(),
        });
    }
    attempts
}

/// A partial re-run lists the untouched jobs again, under new ids but with their old times.
fn is_copy(job: &Job, namesakes: &[&Job], attempt_began: Option<Timestamp>) -> bool {
    let times = |job: &Job| (job.started_at, job.completed_at);
    job.started_at.is_some_and(|started| {
        Some(started) < attempt_began || namesakes.iter().any(|earlier| times(earlier) == times(job))
    })
}

fn attempt_of(job: &Job) -> u32 {
    job.run_attempt.unwrap_or(1).max(1)
}

fn has_ended(job: &Job) -> bool {
    job.conclusion.is_some() || job.status.as_deref() == Some("completed")
}

fn execution(job: &Job, fallback_start: Timestamp) -> Execution {
    let steps = job.steps.as_deref().unwrap_or_default();
    let is_unfinished = |step: &Step| step.status.as_deref() == Some("in_progress");
    let has_failed =
        |step: &Step| matches!(step.conclusion.as_deref(), Some("failure" | "timed_out" | "cancelled"));
    let runner = job.runner_name.clone().filter(|name| !name.is_empty());
    // The times of a job that never got a runner are those of its wait.
    let never_ran = runner.is_none() && steps.is_empty() && (job.steps.is_some() || job.runner_id == Some(0));
    let seconds = job.started_at.zip(job.completed_at).filter(|_| !never_ran);
    let check_run = job.check_run_url.as_ref().and_then(|url| url.rsplit('/').next()?.parse().ok());
    Execution {
        id: job.id,
        name: job.name.clone(),
        outcome: match job.conclusion.as_deref() {
            Some("success") => Outcome::Passed,
            Some("failure" | "timed_out" | "startup_failure") => Outcome::Failed,
            Some("cancelled") => Outcome::Cancelled,
            _ => Outcome::Unknown,
        },
        started_at: job.started_at.unwrap_or(fallback_start),
        seconds: seconds.map(|(start, end)| end.duration_since(start).as_secs().try_into().unwrap_or(0)),
        url: job.html_url.clone(),
        runner,
        labels: job.labels.clone(),
        failed_step: steps
            .iter()
            .find(|step| has_failed(step) || is_unfinished(step))
            .and_then(|s| s.name.clone()),
        unfinished: steps.iter().any(is_unfinished),
        check_run: check_run.filter(|&id| id != job.id),
    }
}
