//! Fetches what explains a job: its log and, where they tell something, its annotations.

use std::io;

use firstfault_report::Outcome;
use jiff::Timestamp;
use tokio::sync::OnceCell;

use super::{
    Error, Result,
    artifacts::Uploads,
    body::Body,
    client::Client,
    clip::Clip,
    download::{Download, Ends, follow, states_its_length},
    jobs::LAG,
    replies::Annotation,
    retry::TRIES,
    route,
};
use crate::store::{Annotations, Execution, LogWriter, Store};

/// A log shorter than this ends before the runner's set-up does.
const STUB_BYTES: u64 = 2048;

/// What the service says of a job that was cancelled for reasons that are not in its log.
const CANCELLED_FROM_OUTSIDE: [&str; 3] =
    ["higher priority waiting request", "canceled because", "canceled by"];

/// A log that has been downloaded, and not yet placed.
struct Arrival<'a> {
    log: LogWriter<'a>,
    may_be_cut: bool,
}

pub(super) struct Downloader<'a> {
    client: &'a Client,
    store: &'a Store,
    /// Settled by the first request for some, so that a token without the permission costs only that one.
    may_read_annotations: OnceCell<bool>,
}

impl<'a> Downloader<'a> {
    pub(super) fn new(client: &'a Client, store: &'a Store) -> Self {
        Self { client, store, may_read_annotations: OnceCell::new() }
    }

    /// Whether [`explain`](Self::explain) has anything to fetch.
    pub(super) fn is_wanted(&self, job: &Execution) -> bool {
        self.lacks_annotations(job) || self.has_telling_log(job) && self.store.lacks_log(job.id)
    }

    /// Fetches what a job lacks, and says whether a log was added.
    pub(super) async fn explain(&self, job: &Execution) -> Result<bool> {
        if self.lacks_annotations(job) {
            self.annotations(job).await?;
        }
        if self.has_telling_log(job) { self.log(job).await } else { Ok(false) }
    }

    /// Fetches a job's log unless it is stored, and says whether it was added.
    pub(super) async fn log(&self, job: &Execution) -> Result<bool> {
        if !self.store.lacks_log(job.id) {
            return Ok(false);
        }
        // A link expires within a minute, so each try asks for a new one.
        let download = self.client.retry.retry(TRIES, async || self.download(job.id).await).await?;
        // The log is placed last, so that having it implies having whatever goes with it.
        let says_enough = matches!(&download, Download::Found(it) if it.log.length() >= STUB_BYTES);
        if job.outcome != Outcome::Passed && (job.unfinished || !says_enough) {
            self.annotations(job).await?;
        }
        let added = self.keep(job, download)?;
        if added && Uploads::in_log(self.store.own_log(job.id)?).is_some() {
            self.store.owe_junit(job.id)?;
        }
        Ok(added)
    }

    fn lacks_annotations(&self, job: &Execution) -> bool {
        match self.store.annotation_state(job.id) {
            Annotations::NotAsked => job.outcome == Outcome::Cancelled,
            Annotations::Owed => true,
            Annotations::Held(_) => false,
        }
    }

    fn has_telling_log(&self, job: &Execution) -> bool {
        let blames_another =
            |message: &String| CANCELLED_FROM_OUTSIDE.iter().any(|sign| message.contains(sign));
        job.outcome != Outcome::Cancelled
            || job.seconds.is_some() && !self.store.annotations(job.id).iter().any(blames_another)
    }

    async fn download(&self, job: u64) -> Result<Download<Arrival<'a>>> {
        let path = route(self.store, format_args!("actions/jobs/{job}/logs"));
        let (response, url) = match follow(self.client, path).await? {
            Download::Found(found) => found,
            Download::Missing => return Ok(Download::Missing),
            Download::Expired => return Ok(Download::Expired),
        };
        let has_length = states_its_length(&response);
        let mut body = Body::new(response, &url, self.client.retry);
        let mut log = Clip::new(self.store.log_writer(job)?, self.client.log_limits);
        let mut ends = Ends::default();
        while log.wants_more()
            && let Some(chunk) = body.chunk().await?
        {
            ends.add(&chunk);
            if ends.is_document() {
                return Err(Error::unreachable(
                    &url,
                    io::Error::other("it sent a web page in place of a log"),
                ));
            }
            log.append(&chunk)?;
        }
        if ends.is_blank() {
            return Ok(Download::Missing);
        }
        let may_be_cut = !has_length && !ends.ends_a_job() && log.wants_more();
        Ok(Download::Found(Arrival { log: log.finish()?, may_be_cut }))
    }

    /// Stores a reply unless an earlier one was better, and says whether a log was added.
    fn keep(&self, job: &Execution, download: Download<Arrival<'_>>) -> Result<bool> {
        let held = self.store.doubtful_bytes(job.id);
        match download {
            Download::Found(Arrival { log, may_be_cut }) => {
                let is_better = !may_be_cut || log.length() > held;
                if may_be_cut {
                    self.store.doubt_log(job.id, log.length())?;
                }
                if is_better && held > 0 {
                    self.store.discard_facts(job.id)?;
                }
                if is_better {
                    log.finish()?;
                }
                if !may_be_cut {
                    self.store.trust_log(job.id)?;
                }
                return Ok(is_better);
            }
            _ if job.ended_at() > Timestamp::now() - LAG => return Ok(false),
            Download::Missing => self.store.doubt_log(job.id, 0)?,
            Download::Expired => self.store.trust_log(job.id)?,
        }
        if held == 0 {
            self.store.mark_unavailable(job.id)?;
        }
        Ok(false)
    }

    async fn annotations(&self, job: &Execution) -> Result<()> {
        if let Annotations::Held(_) = self.store.annotation_state(job.id) {
            return Ok(());
        }
        let mut messages = None;
        let ask_first = async || {
            messages = self.request_annotations(job).await?;
            if messages.is_none() {
                let warning = "the token cannot read annotations, which explain timeouts and lost runners; \
                               give a workflow's token checks=read. A fine-grained token cannot have that, \
                               so use a classic one or an app's";
                self.client.warn(warning.to_owned());
            }
            Ok::<_, Error>(messages.is_some())
        };
        if *self.may_read_annotations.get_or_try_init(ask_first).await? && messages.is_none() {
            messages = self.request_annotations(job).await?;
        }
        Ok(self.store.save_annotations(job.id, messages.as_deref())?)
    }

    /// Gives `None` if the token may not read them.
    async fn request_annotations(&self, job: &Execution) -> Result<Option<Vec<String>>> {
        let check_run = job.check_run.unwrap_or(job.id);
        let path = route(self.store, format_args!("check-runs/{check_run}/annotations?per_page=100"));
        let annotations: Vec<Annotation> = match self.client.get(&path).await {
            Err(Error::NotFound(_) | Error::Rejected { status: 410, .. }) => Vec::new(),
            Err(Error::Forbidden { .. }) => return Ok(None),
            reply => reply?,
        };
        let telling =
            annotations.into_iter().filter(|note| note.annotation_level.as_deref() != Some("notice"));
        Ok(Some(telling.filter_map(|note| note.message).collect()))
    }
}
