//! What a link leads to.

use anyhow::{Result, bail};
use firstfault_report::Why;

use crate::{
    github::{Error, Github, Target},
    store::{Attempt, Store},
};

/// A change, and its runs.
#[derive(Default)]
pub(super) struct Subject {
    /// Has only the title, the link and the commit.
    pub(super) heading: Why,
    pub(super) attempts: Vec<Attempt>,
    pub(super) base_branch: Option<String>,
    pub(super) pull: Option<u64>,
    /// The commit in the merge queue that the link's run tests.
    pub(super) queued: Option<String>,
    pub(super) attempt: Option<u32>,
    pub(super) job: Option<u64>,
}

impl Subject {
    /// If `is_whole`, a run's or a job's link stands for all that tests the same change.
    pub(super) fn fetch(github: &Github, store: &Store, target: Target, is_whole: bool) -> Result<Self> {
        let mut subject = match target {
            Target::Run { id, attempt } => {
                let attempts = github.fetch_run(store, id)?;
                if let Some(number) = attempt.filter(|&number| attempts.iter().all(|it| it.attempt != number))
                {
                    bail!("run {id} has no attempt {number}; give the run's own link");
                }
                Self { attempt, ..Self::of_run(attempts) }
            }
            Target::Job(id) => {
                let attempt = github.fetch_job(store, id)?;
                Self {
                    job: attempt.jobs.first().map(|job| job.id),
                    ..Self::of_run(github.fetch_run(store, attempt.run)?)
                }
            }
            Target::PullRequest(number) => Self::of_pull(github, store, number)?,
        };
        if is_whole && subject.pull.is_none() {
            subject = subject.widen(github, store)?;
        }
        let has_ended = |attempt: &Attempt| {
            matches!(attempt.conclusion.as_deref(), Some("startup_failure" | "failure" | "cancelled"))
        };
        if subject.attempts.iter().all(|attempt| attempt.jobs.is_empty() && !has_ended(attempt)) {
            bail!("no job has finished at that commit; ask again when one has");
        }
        Ok(subject)
    }

    fn of_run(attempts: Vec<Attempt>) -> Self {
        let Some(run) = attempts.first() else { return Self::default() };
        let heading = Why {
            title: run.title.clone(),
            url: run.url.clone(),
            commit: run.commit.clone(),
            ..Why::default()
        };
        Self { heading, base_branch: run.base_branch.clone(), attempts, ..Self::default() }
    }

    fn of_pull(github: &Github, store: &Store, number: u64) -> Result<Self> {
        let pull = github.pull_request(store, number)?;
        Ok(Self {
            heading: Why { title: pull.title, url: pull.url, commit: pull.head, ..Why::default() },
            attempts: fetch_runs(github, store, &pull.runs)?,
            base_branch: Some(pull.base_branch),
            pull: Some(number),
            ..Self::default()
        })
    }

    /// One green workflow must not speak for a change that another finds guilty.
    fn widen(self, github: &Github, store: &Store) -> Result<Self> {
        let Some(run) = self.attempts.first() else { return Ok(self) };
        if run.is_relayed() {
            bail!("a {} run does not say which change it tests; give the pull request's link", run.event);
        }
        let queued = run.queue_entry().map(|(_, number)| number);
        let pull = if queued.is_some() { queued } else { github.pull_request_of(store, run.run)? };
        let pull = match pull.map(|number| Self::of_pull(github, store, number)).transpose() {
            // A queue's branch is the only word on that number.
            Err(error) if matches!(error.downcast_ref(), Some(Error::NotFound(_))) => None,
            pull => pull?,
        };
        // The pull request may have moved on since.
        match pull.filter(|pull| pull.attempts.iter().any(|attempt| attempt.run == run.run)) {
            Some(pull) => Ok(Self { queued: queued.map(|_| run.commit.clone()), ..pull }),
            None => {
                let mut runs = github.runs_at(store, &run.commit)?;
                runs.retain(|&other| other != run.run);
                let attempts = [&self.attempts[..], &fetch_runs(github, store, &runs)?].concat();
                Ok(Self { attempts, attempt: None, job: None, ..self })
            }
        }
    }
}

fn fetch_runs(github: &Github, store: &Store, runs: &[u64]) -> Result<Vec<Attempt>> {
    Ok(runs.iter().map(|&run| github.fetch_run(store, run)).collect::<Result<Vec<_>, _>>()?.concat())
}
