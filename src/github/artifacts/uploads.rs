//! Which artifacts are a job's. The API does not say, but the job's log does.

use std::{io, sync::LazyLock};

use grep_regex::RegexMatcher;
use grep_searcher::{SearcherBuilder, sinks::Lossy};
use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use serde::Deserialize;

use crate::store::{Attempt, Execution};

const SIGNS: &str = "Run actions/upload-artifact|has been successfully uploaded!|Artifact ID is [0-9]";

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("Artifact (.+) has been successfully uploaded!").expect("the pattern is valid")
});
static ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("Artifact ID is ([0-9]+)").expect("the pattern is valid"));
static MATCHER: LazyLock<RegexMatcher> =
    LazyLock::new(|| RegexMatcher::new_line_matcher(SIGNS).expect("the pattern is valid"));

/// An item of a run's listing.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Artifact {
    pub id: u64,
    pub name: String,
    pub size_in_bytes: u64,
    pub expired: bool,
    pub created_at: Option<Timestamp>,
}

/// What a log says that its job uploaded. Before its fourth version, the action printed no id.
#[derive(Debug, Default)]
pub(in crate::github) struct Uploads {
    ids: Vec<u64>,
    pub(super) names: Vec<String>,
}

impl Uploads {
    /// `None` if the log shows no step that uploads.
    pub fn in_log(log: impl io::Read) -> Option<Self> {
        let mut uploads = None::<Self>;
        let note = |_, line: &str| {
            let uploads = uploads.get_or_insert_default();
            uploads.names.extend(NAME.captures(line).map(|found| found[1].to_owned()));
            uploads.ids.extend(ID.captures(line).and_then(|found| found[1].parse::<u64>().ok()));
            Ok(true)
        };
        // What came before any damage still counts.
        SearcherBuilder::new().build().search_reader(&*MATCHER, log, Lossy(note)).ok();
        uploads
    }

    /// A re-run lists one name twice, and jobs that run side by side upload at the same time.
    pub(super) fn include(&self, artifact: &Artifact, job: &Execution, attempt: &Attempt) -> bool {
        let was_running = |job: &Execution| {
            let slack = SignedDuration::from_secs(30);
            artifact.created_at.is_some_and(|at| {
                job.started_at.duration_until(at) >= -slack && at.duration_until(job.ended_at()) >= -slack
            })
        };
        match (&self.ids[..], &self.names[..]) {
            ([_, ..], _) => self.ids.contains(&artifact.id),
            // The third version lists its artifacts only when the run is over.
            (_, [_, ..]) => {
                let run_ended = attempt.jobs.iter().map(Execution::ended_at).max().unwrap_or(job.ended_at());
                let is_timely =
                    |at: Timestamp| at >= job.started_at && at.duration_since(run_ended).as_mins() < 5;
                self.names.contains(&artifact.name) && artifact.created_at.is_none_or(is_timely)
            }
            _ => was_running(job) && attempt.jobs.iter().filter(|job| was_running(job)).count() == 1,
        }
    }
}
