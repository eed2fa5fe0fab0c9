//! Starts a run's next attempt, and waits for runs to end.

use std::time::{Duration, Instant};

use http::Method;

use super::{Error, Github, Result, replies::Run, route};
use crate::store::Store;

/// What came of asking for another attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// It has started.
    Started,
    /// The run is in progress, or has had that attempt, so nothing was started.
    Overtaken,
}

impl Github {
    /// Re-runs the failed jobs of a run whose newest attempt is this one, and is over.
    pub fn rerun_failed_jobs(&self, store: &Store, run: u64, attempt: u32) -> Result<Start> {
        let path = route(store, format_args!("actions/runs/{run}/rerun-failed-jobs"));
        self.runtime.block_on(async {
            let has_moved_on =
                async || self.run(store, run).await.map(|it| it.attempts() != attempt || !it.is_finished());
            if has_moved_on().await? {
                return Ok(Start::Overtaken);
            }
            let post = async || match self.client.tell(Method::POST, &path, None).await {
                // Only the message tells these from a missing permission.
                Err(Error::Forbidden { message, .. }) if message.contains("already running") => {
                    Ok(Start::Overtaken)
                }
                Err(Error::Forbidden { path, message, .. })
                    if !message.contains("not accessible") && message.contains("run") =>
                {
                    Err(Error::Rejected { status: 403, path, message })
                }
                result => result.map(|()| Start::Started),
            };
            self.client.post_once(post, async || Ok(has_moved_on().await?.then_some(Start::Started))).await
        })
    }

    /// Waits until a run is over and has had this attempt. False if it has not by the deadline.
    pub fn wait_for(&self, store: &Store, run: u64, attempt: u32, deadline: Instant) -> Result<bool> {
        self.runtime.block_on(async {
            loop {
                let run = self.run(store, run).await?;
                if run.is_finished() && run.attempts() >= attempt {
                    return Ok(true);
                }
                let left = deadline.saturating_duration_since(Instant::now());
                if left == Duration::ZERO {
                    return Ok(false);
                }
                tokio::time::sleep(self.client.retry.cooldown(1).min(left)).await;
            }
        })
    }

    pub(super) async fn run(&self, store: &Store, id: u64) -> Result<Run> {
        self.client.get(&route(store, format_args!("actions/runs/{id}"))).await
    }
}
