//! Fetches what a link points to.

use firstfault_report::Outcome;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    Error, Github, IN_FLIGHT, Progress, Result, jobs,
    logs::Downloader,
    pages::PageSize,
    replies::{self, Job, Run, Runs},
    retry::TRIES,
    route,
    work::Work,
};
use crate::store::{Attempt, Execution, Store};

/// A pull request, and the runs of its newest commit.
#[derive(Clone, Debug)]
pub struct PullRequest {
    /// Its title.
    pub title: String,
    /// Its web page.
    pub url: Option<String>,
    /// The full SHA of its newest commit.
    pub head: String,
    /// The branch that it comes from.
    pub head_branch: String,
    /// The full SHA of the commit that it is compared with.
    pub base: String,
    /// The branch that it is meant for.
    pub base_branch: String,
    /// The ids of the runs at `head`, newest first, and then of those since in the merge queue.
    pub runs: Vec<u64>,
}

impl Github {
    /// Fetches a run's attempts, in order, and what explains each job that did not pass.
    ///
    /// An attempt that is not over comes with the jobs that have ended. Their logs are stored, but it is not.
    pub fn fetch_run(&self, store: &Store, run: u64) -> Result<Vec<Attempt>> {
        let attempts = self.runtime.block_on(self.attempts(store, run))?;
        let jobs =
            attempts.iter().flat_map(|attempt| &attempt.jobs).filter(|job| job.outcome != Outcome::Passed);
        self.fetch_logs(store, &jobs.cloned().collect::<Vec<_>>())?;
        Ok(attempts)
    }

    /// Fetches a job's log, whatever its outcome, and gives its attempt with no other job in it.
    ///
    /// The id of a copy that a re-run lists leads to the execution that it was copied from.
    pub fn fetch_job(&self, store: &Store, id: u64) -> Result<Attempt> {
        self.runtime.block_on(async {
            let job: Job = self.client.get(&route(store, format_args!("actions/jobs/{id}"))).await?;
            let attempts = self.attempts(store, job.run_id.ok_or(Error::NotRun(id))?).await?;
            let find = |is_it: &dyn Fn(&Execution) -> bool| {
                attempts
                    .iter()
                    .find_map(|attempt| Some((attempt, attempt.jobs.iter().find(|&job| is_it(job))?)))
            };
            let (attempt, execution) = find(&|other| other.id == id)
                .or_else(|| find(&|other| other.name == job.name && Some(other.started_at) == job.started_at))
                .ok_or(Error::NotRun(id))?;
            let downloader = Downloader::new(&self.client, store);
            downloader.explain(execution).await?;
            downloader.log(execution).await?;
            Ok(Attempt { jobs: vec![execution.clone()], ..attempt.clone() })
        })
    }

    /// Fetches the logs that the store lacks of these jobs, green or not. Those that fail are warned of.
    pub fn fetch_logs(&self, store: &Store, jobs: &[Execution]) -> Result<()> {
        let work = Work::new(&self.client, store);
        let result = self.runtime.block_on(work.explain(jobs));
        (self.client.listener)(Progress::Idle);
        work.gaps().into_iter().for_each(|gap| self.client.warn(gap));
        result
    }

    /// Fetches the logs of the jobs that were cancelled beside a failed one, which may have failed tests first.
    pub fn fetch_cancelled_logs(&self, store: &Store, attempt: &Attempt) -> Result<()> {
        let has_failed = attempt.jobs.iter().any(|job| job.outcome == Outcome::Failed);
        let cancelled = attempt
            .jobs
            .iter()
            .filter(|job| has_failed && job.outcome == Outcome::Cancelled && job.seconds.is_some());
        let downloader = Downloader::new(&self.client, store);
        let downloads = stream::iter(cancelled).map(|job| downloader.log(job)).buffer_unordered(IN_FLIGHT);
        self.runtime.block_on(downloads.map_ok(drop).try_collect())
    }

    /// Looks up a pull request by its number.
    pub fn pull_request(&self, store: &Store, number: u64) -> Result<PullRequest> {
        let replies::PullRequest { title, html_url, head, base, .. } =
            self.get(store, &format!("pulls/{number}"))?;
        let mut runs = self.runs_with_head(store, &head.sha)?;
        if let Some(since) = runs.iter().map(|run| run.created_at).min() {
            let (branch, since) =
                (format!("gh-readonly-queue/{}/pr-{number}-", base.name), since.strftime("%FT%TZ"));
            let query = format_args!(
                "actions/runs?event=merge_group&created=%3E%3D{since}&exclude_pull_requests=true&per_page=100"
            );
            let pages: Vec<Runs> = self.runtime.block_on(self.client.pages(route(store, query), TRIES))?;
            let queued = pages.into_iter().flat_map(|page| page.workflow_runs);
            runs.extend(queued.filter(|run| {
                run.head_sha.as_ref() != Some(&head.sha)
                    && run.head_branch.as_ref().is_some_and(|it| it.starts_with(&branch))
            }));
        }
        Ok(PullRequest {
            title: title.unwrap_or_default(),
            url: html_url,
            head: head.sha,
            head_branch: head.name,
            base: base.sha,
            base_branch: base.name,
            runs: runs.iter().map(|run| run.id).collect(),
        })
    }

    /// The ids of the runs that test a commit.
    pub fn runs_at(&self, store: &Store, commit: &str) -> Result<Vec<u64>> {
        Ok(self.runs_with_head(store, commit)?.iter().map(|run| run.id).collect())
    }

    /// The number of the open pull request whose newest commit a run tests. Nothing of a fork's is trusted.
    pub fn pull_request_of(&self, store: &Store, run: u64) -> Result<Option<u64>> {
        let run = self.runtime.block_on(self.run(store, run))?;
        let number = |pulls: &[replies::PullRequest]| {
            pulls.iter().find(|it| Some(&it.head.sha) == run.head_sha.as_ref())?.number
        };
        if !run.event.as_ref().is_some_and(|event| event.starts_with("pull_request"))
            && run.head_branch.as_ref() == Some(&store.origin().repository.default_branch)
        {
            return Ok(None);
        }
        match (number(&run.pull_requests), run.qualified_branch()) {
            (None, Some(head)) => {
                let head: String = url::form_urlencoded::byte_serialize(head.as_bytes()).collect();
                Ok(number(&self.get::<Vec<_>>(store, &format!("pulls?head={head}"))?))
            }
            (number, _) => Ok(number),
        }
    }

    /// A run that another run or a comment starts is listed under the default branch's commit, whatever it tests.
    fn runs_with_head(&self, store: &Store, commit: &str) -> Result<Vec<Run>> {
        let path = route(store, format_args!("actions/runs?head_sha={commit}&per_page=100"));
        let pages: Vec<Runs> = self.runtime.block_on(self.client.pages(path, TRIES))?;
        let is_relayed = |run: &Run| matches!(run.event.as_deref(), Some("workflow_run" | "issue_comment"));
        Ok(pages.into_iter().flat_map(|page| page.workflow_runs).filter(|run| !is_relayed(run)).collect())
    }

    async fn attempts(&self, store: &Store, id: u64) -> Result<Vec<Attempt>> {
        let run = self.run(store, id).await?;
        let mut attempts: Vec<_> =
            match (1..=run.attempts()).map(|number| store.attempt(id, number)).collect() {
                Some(stored) => stored,
                None => {
                    let fetched = jobs::fetch(&self.client, store, &PageSize::default(), &run).await?;
                    fetched.finished.into_iter().chain(fetched.unfinished).collect()
                }
            };
        for attempt in &mut attempts {
            let is_on_default = attempt.is_on(&store.origin().repository.default_branch);
            let queue = attempt.queue_entry().map(|(base, _)| base.to_owned());
            attempt.base_branch = queue.or_else(|| run.base_branch().filter(|_| !is_on_default));
            attempt.conclusion = run.conclusion().filter(|_| attempt.attempt == run.attempts());
        }
        Ok(attempts)
    }
}
