//! Runs a fetch's requests side by side, counts them, and gets past the few that fail.

use std::cell::{Cell, RefCell};

use firstfault_report::plural;
use futures_util::{StreamExt, stream};

use super::{
    Error, IN_FLIGHT, Progress, Result, Tally, client::Client, jobs, logs::Downloader, pages::PageSize,
    replies::Run,
};
use crate::store::{Attempt, Execution, Store};

/// So many failures in a row are an outage, and not a few bad items.
const OUTAGE: usize = IN_FLIGHT + 1;

pub(super) struct Work<'a> {
    pub(super) client: &'a Client,
    pub(super) store: &'a Store,
    downloader: Downloader<'a>,
    tally: Cell<Tally>,
    page_size: PageSize,
    failed_runs: RefCell<Vec<Error>>,
    failed_jobs: RefCell<Vec<Error>>,
    failures_in_a_row: Cell<usize>,
}

impl<'a> Work<'a> {
    pub(super) fn new(client: &'a Client, store: &'a Store) -> Self {
        Self {
            client,
            store,
            downloader: Downloader::new(client, store),
            tally: Cell::default(),
            page_size: PageSize::default(),
            failed_runs: RefCell::default(),
            failed_jobs: RefCell::default(),
            failures_in_a_row: Cell::new(0),
        }
    }

    /// A run's finished attempts: the stored ones if those are all, and otherwise from the API.
    pub(super) async fn attempts(&self, run: &Run, stored: Option<Vec<Attempt>>) -> Result<Vec<Attempt>> {
        let stored = stored.unwrap_or_default();
        self.update(|tally| tally.runs += 1);
        let finished = run.attempts() - u32::from(!run.is_finished());
        if (1..=finished).all(|number| stored.iter().any(|attempt| attempt.attempt == number)) {
            return Ok(stored);
        }
        let fetched = match jobs::fetch(self.client, self.store, &self.page_size, run).await {
            // It was deleted after it was listed.
            Err(Error::NotFound(_)) => None,
            result => self.tolerate(result, &self.failed_runs)?,
        };
        let Some(fetched) = fetched else { return Ok(stored) };
        self.update(|tally| tally.attempts += fetched.finished.len().saturating_sub(stored.len()) as u64);
        Ok(fetched.finished)
    }

    /// Fetches what these jobs lack, in order. At a limit, what is in flight is finished first.
    pub(super) async fn explain(&self, jobs: &[Execution]) -> Result<()> {
        let wanted: Vec<_> = jobs.iter().filter(|job| self.downloader.is_wanted(job)).collect();
        self.update(|tally| tally.jobs_wanted += wanted.len() as u64);
        let stop = RefCell::new(None);
        stream::iter(wanted.into_iter().take_while(|_| stop.borrow().is_none()))
            .for_each_concurrent(IN_FLIGHT, async |job| {
                match self.tolerate(self.downloader.explain(job).await, &self.failed_jobs) {
                    Ok(added) => self.update(|tally| {
                        tally.jobs_done += 1;
                        tally.logs += u64::from(added == Some(true));
                    }),
                    Err(error) => {
                        stop.borrow_mut().get_or_insert(error);
                    }
                }
            })
            .await;
        stop.into_inner().map_or(Ok(()), Err)
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut Tally)) {
        let mut tally = self.tally();
        change(&mut tally);
        self.tally.set(tally);
        (self.client.listener)(Progress::Working(tally));
    }

    pub(super) fn tally(&self) -> Tally {
        Tally { requests: self.client.quota.borrow().sent, ..self.tally.get() }
    }

    /// What failed, a sentence for each kind of thing.
    pub(super) fn gaps(&self) -> Vec<String> {
        let describe = |(failures, noun): (&RefCell<Vec<Error>>, &str)| {
            let failures = failures.borrow();
            Some(format!("{} could not be fetched: {}.", plural(failures.len(), noun), failures.first()?))
        };
        [(&self.failed_runs, "run"), (&self.failed_jobs, "log")].into_iter().filter_map(describe).collect()
    }

    /// Sets aside an error that concerns one item only.
    fn tolerate<T>(&self, result: Result<T>, failures: &RefCell<Vec<Error>>) -> Result<Option<T>> {
        let error = match result {
            Ok(value) => {
                self.failures_in_a_row.set(0);
                return Ok(Some(value));
            }
            Err(error) => error,
        };
        self.failures_in_a_row.update(|count| count + 1);
        let is_local =
            error.is_passing() || matches!(error, Error::Malformed { .. } | Error::Rejected { .. });
        if !is_local || self.failures_in_a_row.get() >= OUTAGE {
            return Err(error);
        }
        failures.borrow_mut().push(error);
        Ok(None)
    }
}
