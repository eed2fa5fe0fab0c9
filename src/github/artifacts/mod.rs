//! Fetches the JUnit reports of the jobs whose logs lack test names or errors.

mod unpack;
mod uploads;

use std::cell::RefCell;

use firstfault_engine::{Rules, log};
use firstfault_report::{Outcome, plural};
use futures_util::{StreamExt, TryStreamExt, stream};
use rustc_hash::FxHashSet;
use serde::Deserialize;

pub(super) use self::uploads::Uploads;
use self::{
    unpack::{MOST_PACKED, Unusable},
    uploads::Artifact,
};
use super::{
    Error, Github, IN_FLIGHT, Result,
    body::Body,
    client::Client,
    download::{Download, follow, states_its_length},
    retry::TRIES,
    route,
};
use crate::store::{Attempt, Execution, JunitReport, Store};

/// An artifact is downloaded only if its name has one of these. The surest come first.
const WORDS: [&str; 7] = ["junit", "xunit", "surefire", "xml", "result", "test", "report"];
const MOST_FOR_A_JOB: usize = 3;
const MOST_WARNINGS: usize = 5;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    artifacts: Vec<Artifact>,
}

impl Github {
    /// Fetches the JUnit reports that these attempts' stored logs call for.
    pub fn fetch_junit(&self, store: &Store, attempts: &[Attempt]) -> Result<()> {
        self.runtime.block_on(fetch(&self.client, store, attempts))
    }
}

/// Takes attempts oldest first, and spends the quota on the newest. What a limit leaves undone stays owed.
pub(super) async fn fetch(client: &Client, store: &Store, attempts: &[Attempt]) -> Result<()> {
    let owed = store.owed_junit().into_iter().collect();
    let fetch = Fetch { client, store, owed, rules: Rules::builtin(), warnings: RefCell::default() };
    let work = stream::iter(attempts.iter().rev()).map(Ok);
    let result = work.try_for_each_concurrent(IN_FLIGHT, async |attempt| fetch.attempt(attempt).await).await;
    let mut warnings = fetch.warnings.into_inner();
    warnings.sort();
    let rest = warnings.split_off(warnings.len().min(MOST_WARNINGS)).len();
    warnings
        .extend((rest > 0).then(|| format!("{} could not be used either", plural(rest, "more artifact"))));
    warnings.into_iter().for_each(|warning| client.warn(warning));
    result
}

struct Fetch<'a> {
    client: &'a Client,
    store: &'a Store,
    owed: FxHashSet<u64>,
    rules: Rules,
    warnings: RefCell<Vec<String>>,
}

impl Fetch<'_> {
    async fn attempt(&self, attempt: &Attempt) -> Result<()> {
        let mut wanting = Vec::new();
        for job in attempt.jobs.iter().filter(|job| self.owed.contains(&job.id)) {
            match self.wanted_uploads(job) {
                Some(uploads) => wanting.push((job, uploads)),
                None => self.store.save_junit(job.id, &[])?,
            }
        }
        if wanting.is_empty() {
            return Ok(());
        }
        let path = route(self.store, format_args!("actions/runs/{}/artifacts?per_page=100", attempt.run));
        let listed: Vec<_> = match self.client.pages::<Listing>(path, TRIES).await {
            Err(Error::NotFound(_) | Error::Rejected { status: 410, .. }) => Vec::new(),
            Err(error) if concerns_one_item(&error) => {
                self.warn(format!("the artifacts of run {} could not be listed: {error}", attempt.run));
                return Ok(());
            }
            pages => pages?.into_iter().flat_map(|page| page.artifacts).collect(),
        };
        for (job, uploads) in wanting {
            let mut own: Vec<_> = listed.iter().filter(|it| uploads.include(it, job, attempt)).collect();
            let unlisted = uploads.names.iter().filter(|&name| own.iter().all(|it| it.name != *name));
            unlisted
                .filter(|name| promise(name).is_some())
                .for_each(|it| self.leave_out(job, it, &Unusable::Gone));
            own.retain(|artifact| promise(&artifact.name).is_some());
            own.sort_by_key(|artifact| promise(&artifact.name));
            self.job(job, &own[..own.len().min(MOST_FOR_A_JOB)]).await?;
        }
        Ok(())
    }

    /// A job's uploads, if its log lacks something and one of them may have it.
    fn wanted_uploads(&self, job: &Execution) -> Option<Uploads> {
        let uploads = Uploads::in_log(self.store.own_log(job.id).ok()?)?;
        let may_have_it =
            uploads.names.is_empty() || uploads.names.iter().any(|name| promise(name).is_some());
        let is_lacking =
            || Some(log::read(self.store.own_log(job.id).ok()?, &self.rules).ok()?.lacks_tests());
        (job.outcome != Outcome::Unknown && may_have_it && is_lacking()?).then_some(uploads)
    }

    async fn job(&self, job: &Execution, artifacts: &[&Artifact]) -> Result<()> {
        let mut reports = Vec::new();
        for artifact in artifacts {
            match self.client.retry.retry(TRIES, async || self.download(artifact).await).await {
                Ok(Ok(found)) => reports.extend(found),
                Ok(Err(reason)) => self.leave_out(job, &artifact.name, &reason),
                Err(error) if concerns_one_item(&error) => {
                    // It stays owed, for the next fetch to try again.
                    self.leave_out(job, &artifact.name, &Unusable::Refused(error.to_string()));
                    return Ok(());
                }
                Err(error) => return Err(error),
            }
        }
        Ok(self.store.save_junit(job.id, &reports)?)
    }

    async fn download(&self, artifact: &Artifact) -> Result<std::result::Result<Vec<JunitReport>, Unusable>> {
        if artifact.expired {
            return Ok(Err(Unusable::Expired));
        } else if artifact.size_in_bytes > MOST_PACKED {
            return Ok(Err(Unusable::TooLarge));
        }
        let path = route(self.store, format_args!("actions/artifacts/{}/zip", artifact.id));
        // Such an error leaves the artifact owed, until the listing says that it has expired.
        let bad_reply =
            |message: &str| Error::Rejected { status: 200, path: path.clone(), message: message.to_owned() };
        let (response, url) = match follow(self.client, path.clone()).await? {
            Download::Found(found) => found,
            Download::Missing => return Err(Error::Unavailable { status: 404, path }),
            Download::Expired => return Ok(Err(Unusable::Expired)),
        };
        let has_length = states_its_length(&response);
        let (mut body, mut bytes) = (Body::new(response, &url, self.client.retry), Vec::new());
        while let Some(chunk) = body.chunk().await? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() as u64 > MOST_PACKED {
                return Ok(Err(Unusable::TooLarge));
            }
        }
        let is_whole = bytes.len() as u64 == artifact.size_in_bytes || has_length && bytes.starts_with(b"PK");
        match unpack::reports(&artifact.name, &bytes, &self.rules) {
            Err(Unusable::Damaged(_)) if !is_whole => Err(bad_reply("the reply is not the whole artifact")),
            reports => Ok(reports),
        }
    }

    fn leave_out(&self, job: &Execution, artifact: &str, reason: &Unusable) {
        self.warn(format!(
            "the artifact {artifact} of job {} {reason}, so the job's log is read alone",
            job.id
        ));
    }

    fn warn(&self, warning: String) {
        self.warnings.borrow_mut().push(warning);
    }
}

/// How likely an artifact of this name is to hold JUnit reports: the less, the likelier.
fn promise(name: &str) -> Option<usize> {
    let name = name.to_ascii_lowercase();
    WORDS.iter().position(|word| name.contains(word))
}

fn concerns_one_item(error: &Error) -> bool {
    matches!(
        error,
        Error::Unavailable { .. }
            | Error::Malformed { .. }
            | Error::Rejected { .. }
            | Error::Forbidden { .. }
    )
}
