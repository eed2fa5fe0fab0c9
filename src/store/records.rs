//! What the store keeps about runs and jobs. A field may be added, but never renamed or reused.

use std::collections::BTreeMap;

use firstfault_report::{Job, Nature, Outcome, Repository, State};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// A repository, and where it was fetched from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// GitHub's id, which survives a rename.
    pub id: u64,
    /// What a report says about it.
    pub repository: Repository,
    /// The names that it had before.
    pub former_names: Vec<String>,
    /// Its API's address.
    pub api_url: String,
    /// When anything was last fetched from it.
    pub fetched_at: Timestamp,
}

impl Origin {
    /// Whether this is or was its `owner/name`, in which case does not matter.
    pub fn is_called(&self, name: &str) -> bool {
        self.former_names.iter().chain([&self.repository.name]).any(|own| own.eq_ignore_ascii_case(name))
    }
}

/// What was last published.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Published {
    /// The number of the issue.
    pub issue: Option<u64>,
    /// The families as they were then.
    pub snapshot: Option<Snapshot>,
}

/// The families of a published report, with no text from any log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    /// When it was published.
    pub at: Timestamp,
    /// The families, by id.
    pub families: BTreeMap<String, Seen>,
}

/// A family, as it was published.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seen {
    /// Whether it was still happening.
    pub state: State,
    /// How it behaved.
    pub nature: Nature,
    /// The jobs that showed it.
    pub hits: u32,
    /// The jobs that could have.
    pub of: u32,
    /// The rate, in percent, to which it was last said to have risen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risen_to: Option<u8>,
}

/// One finished attempt of a workflow run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    /// The run's id.
    pub run: u64,
    /// The number that GitHub shows for the run.
    pub run_number: u64,
    /// Which attempt this is, from 1.
    pub attempt: u32,
    /// The workflow's id.
    pub workflow_id: u64,
    /// The workflow's name.
    pub workflow: String,
    /// The name of its file.
    pub workflow_file: Option<String>,
    /// The commit's or pull request's title.
    pub title: String,
    /// What triggered the run.
    pub event: String,
    /// Its head branch.
    pub branch: Option<String>,
    /// Whether that branch is in another repository, where even `main` is not the default branch.
    pub from_fork: bool,
    /// The id of that other repository.
    pub fork: Option<u64>,
    /// The branch that its pull request is meant for. Only a run that is fetched by its link has this.
    pub base_branch: Option<String>,
    /// How GitHub says that the run ended, or how far it has got. Only its last attempt has this.
    pub conclusion: Option<String>,
    /// The full SHA of its head commit.
    pub commit: String,
    /// The run's web page.
    pub url: Option<String>,
    /// When the run's first attempt was created.
    pub created_at: Timestamp,
    /// The jobs that ran in this attempt: not skipped ones, and not copies from an earlier attempt.
    pub jobs: Vec<Execution>,
}

/// One execution of a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Execution {
    /// GitHub's id.
    pub id: u64,
    /// Its name.
    pub name: String,
    /// How it ended.
    pub outcome: Outcome,
    /// When it started.
    pub started_at: Timestamp,
    /// How long it held a runner. `None` if it never got one.
    pub seconds: Option<u32>,
    /// Its web page.
    pub url: Option<String>,
    /// The runner's name.
    pub runner: Option<String>,
    /// The labels by which its runner was chosen.
    pub labels: Vec<String>,
    /// The name of the first step that failed or never finished.
    pub failed_step: Option<String>,
    /// Whether a step never finished, as when the runner is lost.
    pub unfinished: bool,
    /// The id of its check run, if that is not its own.
    pub check_run: Option<u64>,
}

impl Execution {
    /// When it ended.
    pub fn ended_at(&self) -> Timestamp {
        let held = SignedDuration::from_secs(self.seconds.unwrap_or(0).into());
        self.started_at.checked_add(held).unwrap_or(self.started_at)
    }
}

impl Attempt {
    /// Whether its run was not over when it was fetched.
    pub fn is_running(&self) -> bool {
        matches!(
            self.conclusion.as_deref(),
            Some("queued" | "in_progress" | "waiting" | "requested" | "pending")
        )
    }

    /// Whether it ran for a pull request, and not for its branch.
    pub fn is_pull_request(&self) -> bool {
        self.event.starts_with("pull_request")
    }

    /// Whether it tested this branch as it stood. Runs that another run or a comment starts are listed under
    /// the default branch, whatever they check out.
    pub fn is_on(&self, branch: &str) -> bool {
        self.branch.as_deref() == Some(branch)
            && !self.from_fork
            && !self.is_pull_request()
            && !self.is_relayed()
    }

    /// Whether another run or a comment started it.
    pub fn is_relayed(&self) -> bool {
        matches!(&*self.event, "workflow_run" | "issue_comment")
    }

    /// For a run in a merge queue, the queue's branch and the pull request's number.
    pub fn queue_entry(&self) -> Option<(&str, u64)> {
        let (base, entry) =
            self.branch.as_deref()?.strip_prefix("gh-readonly-queue/")?.rsplit_once("/pr-")?;
        Some((base, entry.split('-').next()?.parse().ok()?)).filter(|_| !self.from_fork)
    }

    /// What is known of one of its jobs before the log is read.
    pub fn describe(&self, job: &Execution) -> Job {
        Job {
            id: Some(job.id),
            name: job.name.clone(),
            run: Some(self.run),
            attempt: Some(self.attempt),
            commit: Some(self.commit.clone()),
            url: job.url.clone(),
            started_at: Some(job.started_at),
            seconds: job.seconds,
            outcome: job.outcome,
            ..Job::default()
        }
    }
}
