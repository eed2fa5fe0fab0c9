//! Fetches a repository's history, spending the quota on what matters most.
//!
//! It works from the newest run back. A few runs at a time, it lists their jobs and fetches the failed logs,
//! each row's first with a green one. The rest of the green sample comes next, and mass cancellations last.

use firstfault_engine::row::RowPatterns;
use firstfault_report::Outcome;
use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Error, Github, IN_FLIGHT, Progress, Result, artifacts,
    client::Client,
    replies::Run,
    runs::{self, Listing},
    sample::Sample,
    work::Work,
};
use crate::store::{self, Attempt, Execution, FetchState, Filter, Store, Sweep};

/// For how long a run can be re-run. It keeps its place in the listing when it is.
const RERUN_WINDOW: SignedDuration = SignedDuration::from_hours(30 * 24);

/// For this long after every run was listed, re-runs are looked for only in the first [`FRESH_PAGES`].
const SWEEP_LASTS: SignedDuration = SignedDuration::from_hours(1);
const FRESH_PAGES: usize = 3;

/// About what a run costs. Fewer runs are begun at once when the quota could not finish them.
const REQUESTS_PER_RUN: u64 = 16;

/// What to fetch.
#[derive(Debug)]
pub struct Plan<'a> {
    /// Runs in which anything happened from this time on.
    pub since: Timestamp,
    /// Only these workflows, each by name, file or id. All, if there is none.
    pub workflows: &'a [String],
    /// Only this branch.
    pub branch: Option<&'a str>,
    /// How many green logs of each row.
    pub greens: usize,
    /// What tells the rows apart.
    pub rows: &'a RowPatterns,
    /// The part of the API's quota to leave to others.
    pub reserve_percent: u8,
    /// The most API requests to send.
    pub max_requests: Option<u64>,
}

impl Github {
    /// Fetches what the store lacks. A limit or an outage is no error, but a gap that the store records.
    pub fn fetch_history(&self, store: &Store, plan: &Plan<'_>) -> Result<()> {
        let client = &self.client;
        let _lock = store.lock(|| client.warn(store::BUSY.to_owned()))?;
        let workflows = self.runtime.block_on(runs::workflow_ids(client, store, plan.workflows))?;
        let filter = Filter { workflows, branch: plan.branch.map(str::to_owned) };
        let mut fetch_state = store.fetch_state();
        client.quota.borrow_mut().restrict(plan.reserve_percent, plan.max_requests);
        let mut fetch = Fetch::new(client, store, plan, &filter);
        let result = self.runtime.block_on(fetch.run(&mut fetch_state));
        client.quota.borrow_mut().restrict(0, None);
        (client.listener)(Progress::Idle);

        let gaps = match result {
            Err(error) if !is_temporary(&error) => return Err(error),
            result => fetch.gaps(result.err()),
        };
        fetch_state.set_gaps(&filter, &gaps);
        store.save_fetch_state(&fetch_state)?;
        let tally = fetch.work.tally();
        (client.listener)(Progress::Done(tally));
        if tally.runs == 0 && gaps.is_empty() {
            let since = plan.since.strftime("%F %R UTC");
            client.warn(format!("found no run since {since}; check --since, --workflow and --branch"));
        }
        gaps.into_iter().for_each(|gap| client.warn(gap));
        Ok(())
    }
}

fn is_temporary(error: &Error) -> bool {
    error.is_passing() || matches!(error, Error::Limit(_))
}

struct Fetch<'a> {
    plan: &'a Plan<'a>,
    filter: &'a Filter,
    work: Work<'a>,
    sample: Sample<'a>,
    /// The stored attempts of the runs that have not been looked at yet.
    stored: FxHashMap<u64, Vec<Attempt>>,
    /// Jobs that have been considered for a download.
    asked: FxHashSet<u64>,
    /// Jobs that were cancelled together, which a newer push or a failed sibling does by the hundred.
    swept_away: Vec<Execution>,
    stage: Stage,
    /// When the oldest run that is not over was created.
    unsettled: Timestamp,
}

/// How far a fetch has got.
#[derive(Clone, Copy)]
enum Stage {
    /// Runs created up to this time are still to do.
    Runs(Option<Timestamp>),
    Greens,
    Artifacts,
    Cancellations,
}

impl<'a> Fetch<'a> {
    fn new(client: &'a Client, store: &'a Store, plan: &'a Plan<'a>, filter: &'a Filter) -> Self {
        Self {
            plan,
            filter,
            work: Work::new(client, store),
            sample: Sample::new(plan.rows, plan.greens, &store.origin().repository.default_branch),
            stored: FxHashMap::default(),
            asked: FxHashSet::default(),
            swept_away: Vec::new(),
            stage: Stage::Runs(None),
            unsettled: Timestamp::now(),
        }
    }

    async fn run(&mut self, fetch_state: &mut FetchState) -> Result<()> {
        let (attempts, unreadable) = self.work.store.read_attempts()?;
        for attempt in attempts {
            self.stored.entry(attempt.run).or_default().push(attempt);
        }
        let (since, now) = (self.plan.since, Timestamp::now());
        let is_whole = fetch_state.gaps.is_empty() && unreadable.is_empty();
        let fresh = fetch_state.sweep.take().filter(|sweep| {
            let is_recent = (now - SWEEP_LASTS..=now).contains(&sweep.at);
            is_whole && is_recent && sweep.since <= since && sweep.filter == *self.filter
        });
        let unfinished = "A fetch did not finish, so runs and logs may be missing.";
        fetch_state.set_gaps(self.filter, &[unfinished.to_owned()]);
        self.work.store.save_fetch_state(fetch_state)?;

        let relied_on = self.walk(fresh).await?;
        let sweep = relied_on.unwrap_or_else(|| Sweep {
            at: now,
            since,
            filter: self.filter.clone(),
            ..Sweep::default()
        });
        fetch_state.sweep = Some(Sweep { settled_before: self.unsettled, ..sweep });
        fetch_state.cover(since..now);

        self.stage = Stage::Greens;
        self.download(self.sample.greens()).await?;
        self.stage = Stage::Artifacts;
        if !self.work.store.owed_junit().is_empty() {
            artifacts::fetch(self.work.client, self.work.store, &self.work.store.read_attempts()?.0).await?;
        }
        self.stage = Stage::Cancellations;
        let swept_away = std::mem::take(&mut self.swept_away);
        self.download(swept_away).await
    }

    /// Goes through the runs, and gives back a fresh sweep if that spared it listing the older ones.
    async fn walk(&mut self, fresh: Option<Sweep>) -> Result<Option<Sweep>> {
        let Work { client, store, .. } = self.work;
        let from = (self.plan.since - RERUN_WINDOW).max(Timestamp::UNIX_EPOCH);
        let mut listing = Listing::new(client, store, self.filter, from);
        let mut pages = 0;
        while let Some(mut runs) = listing.next().await? {
            runs.retain(|run| {
                let (workflow, forked) =
                    (run.workflow_id.unwrap_or(0), run.is_from_fork_of(store.origin().id));
                run.last_active() >= self.plan.since && !run.ran_nothing() && self.includes(workflow, forked)
            });
            self.fetch_runs(&runs).await?;
            self.stage = Stage::Runs(listing.reached());
            pages += 1;
            let is_settled =
                |sweep: &Sweep| listing.reached().is_some_and(|time| time < sweep.settled_before);
            if pages >= FRESH_PAGES && fresh.as_ref().is_some_and(is_settled) {
                let older = self.stored_in();
                self.work
                    .update(|tally| tally.runs += older.iter().filter(|a| a.attempt == 1).count() as u64);
                self.fetch_failures(&older).await?;
                return Ok(fresh);
            }
        }
        Ok(None)
    }

    /// The API takes a fork's `main` for the repository's own.
    fn includes(&self, workflow: u64, from_fork: bool) -> bool {
        let default_branch = &self.work.store.origin().repository.default_branch;
        self.filter.has_workflow(workflow)
            && !(from_fork && self.filter.branch.as_ref() == Some(default_branch))
    }

    /// The stored attempts that the rest of the listing would lead to, newest first.
    fn stored_in(&mut self) -> Vec<Attempt> {
        let is_recent = |attempt: &Attempt| attempt.jobs.iter().any(|job| job.ended_at() >= self.plan.since);
        let runs = std::mem::take(&mut self.stored).into_values().filter(|run| run.iter().any(is_recent));
        let mut attempts: Vec<_> = runs.flatten().collect();
        attempts.retain(|attempt| {
            self.filter.has_branch(&attempt.branch) && self.includes(attempt.workflow_id, attempt.from_fork)
        });
        attempts.sort_unstable_by_key(|a| std::cmp::Reverse((a.created_at, a.run, a.attempt)));
        attempts
    }

    async fn fetch_runs(&mut self, mut runs: &[Run]) -> Result<()> {
        while let Some(newest) = runs.first() {
            self.stage = Stage::Runs(Some(newest.created_at));
            let affordable = self.work.client.quota.borrow().allowance() / REQUESTS_PER_RUN;
            let count = runs.len().min(affordable.clamp(1, IN_FLIGHT as u64) as usize);
            let batch;
            (batch, runs) = runs.split_at(count);

            let stored: Vec<_> = batch.iter().map(|run| self.stored.remove(&run.id)).collect();
            let work = batch.iter().zip(stored).map(|(run, stored)| self.work.attempts(run, stored));
            let mut attempts = Vec::new();
            for (run, finished) in batch.iter().zip(join_all(work).await) {
                let finished = finished?;
                if finished.len() < run.attempts() as usize {
                    self.unsettled = self.unsettled.min(run.created_at);
                }
                attempts.extend(finished.into_iter().rev());
            }
            self.fetch_failures(&attempts).await?;
        }
        Ok(())
    }

    /// Without a baseline a background error can pass for an onset, so each comes just before its failure.
    async fn fetch_failures(&mut self, attempts: &[Attempt]) -> Result<()> {
        attempts.iter().for_each(|attempt| self.sample.observe(attempt));
        let mut baselines = self.sample.baselines();
        let mut queue = Vec::new();
        for attempt in attempts {
            for job in attempt.jobs.iter().filter(|job| job.outcome != Outcome::Passed) {
                if was_swept_away(job, attempt) {
                    self.swept_away.push(job.clone());
                } else {
                    queue.extend(baselines.remove(&job.id).into_iter().chain([job.clone()]));
                }
            }
        }
        // Those left are owed to newer failures, whose rows had no green job until now.
        self.download(baselines.into_values().chain(queue).collect()).await
    }

    async fn download(&mut self, mut jobs: Vec<Execution>) -> Result<()> {
        jobs.retain(|job| self.asked.insert(job.id));
        self.work.explain(&jobs).await
    }

    fn gaps(&self, stop: Option<Error>) -> Vec<String> {
        let mut gaps = self.work.gaps();
        if let Some(stop) = stop {
            let missing = match self.stage {
                Stage::Runs(None) => "before it listed any run".to_owned(),
                Stage::Runs(Some(time)) => {
                    format!(
                        "at the runs of {}, so those and older ones may be missing",
                        time.strftime("%F %R UTC")
                    )
                }
                Stage::Greens => "with every failed log, but before the last green ones".to_owned(),
                Stage::Artifacts => "with its logs, but before the last JUnit artifacts".to_owned(),
                Stage::Cancellations => "before it learnt why some jobs were cancelled".to_owned(),
            };
            gaps.insert(0, format!("A fetch stopped {missing}: {stop}."));
        }
        gaps
    }
}

fn was_swept_away(job: &Execution, attempt: &Attempt) -> bool {
    let ended_with_it = |other: &&Execution| {
        other.outcome == Outcome::Cancelled
            && other.ended_at().duration_since(job.ended_at()).abs().as_mins() < 2
    };
    job.outcome == Outcome::Cancelled && attempt.jobs.iter().filter(ended_with_it).count() >= 3
}
