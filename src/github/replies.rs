//! The API's replies. octocrab's own types fail a whole page on one null or one new word, and these do not.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::RepositoryName;

/// Reads a null, or a value of an unexpected kind, as the default.
fn lenient<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(json: D) -> Result<T, D::Error> {
    Ok(T::deserialize(serde_json::Value::deserialize(json)?).unwrap_or_default())
}

#[derive(Debug, Deserialize)]
pub(super) struct Repository {
    pub(super) id: u64,
    full_name: Option<String>,
    html_url: Option<String>,
    default_branch: Option<String>,
}

impl Repository {
    pub(super) fn describe(&self, asked: &RepositoryName) -> firstfault_report::Repository {
        let current = self.full_name.as_ref().and_then(|name| name.parse::<RepositoryName>().ok());
        firstfault_report::Repository {
            name: current.as_ref().unwrap_or(asked).to_string(),
            url: self.html_url.clone().unwrap_or_default(),
            default_branch: self.default_branch.clone().unwrap_or_default(),
        }
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Workflows {
    pub(super) workflows: Vec<Workflow>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Workflow {
    pub(super) id: u64,
    #[serde(default, deserialize_with = "lenient")]
    pub(super) name: String,
    #[serde(default, deserialize_with = "lenient")]
    pub(super) path: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct Runs {
    pub(super) workflow_runs: Vec<Run>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Run {
    pub(super) id: u64,
    pub(super) created_at: Timestamp,
    pub(super) run_number: Option<u64>,
    pub(super) workflow_id: Option<u64>,
    pub(super) name: Option<String>,
    pub(super) path: Option<String>,
    pub(super) display_title: Option<String>,
    pub(super) event: Option<String>,
    pub(super) head_branch: Option<String>,
    pub(super) head_sha: Option<String>,
    pub(super) html_url: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub(super) run_started_at: Option<Timestamp>,
    #[serde(default, deserialize_with = "lenient")]
    updated_at: Option<Timestamp>,
    run_attempt: Option<u32>,
    status: Option<String>,
    conclusion: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    head_repository: Option<Source>,
    #[serde(default, deserialize_with = "lenient")]
    pub(super) pull_requests: Vec<PullRequest>,
}

#[derive(Debug, Deserialize)]
struct Source {
    id: u64,
    full_name: Option<String>,
}

impl Run {
    pub(super) fn attempts(&self) -> u32 {
        self.run_attempt.unwrap_or(1).max(1)
    }

    pub(super) fn is_finished(&self) -> bool {
        match self.status.as_deref() {
            Some("completed") => true,
            Some("queued" | "in_progress" | "waiting" | "requested" | "pending") => false,
            _ => self.conclusion.is_some(),
        }
    }

    /// Whether it is certain that no job ran, so that listing them would waste a request.
    pub(super) fn ran_nothing(&self) -> bool {
        self.attempts() == 1 && matches!(self.conclusion.as_deref(), Some("skipped" | "action_required"))
    }

    /// When anything last happened in it.
    pub(super) fn last_active(&self) -> Timestamp {
        self.updated_at.max(self.run_started_at).unwrap_or(self.created_at)
    }

    /// How it ended, or else how far it has got.
    pub(super) fn conclusion(&self) -> Option<String> {
        if self.is_finished() { &self.conclusion } else { &self.status }.clone()
    }

    /// The branch that its pull request is meant for. A fork's run does not say, nor does a listing.
    pub(super) fn base_branch(&self) -> Option<String> {
        let pull = self.pull_requests.iter().find(|pull| Some(&pull.head.name) == self.head_branch.as_ref());
        Some(pull?.base.name.clone())
    }

    /// Its head branch as `owner:branch`, which is how a fork's pull request is found.
    pub(super) fn qualified_branch(&self) -> Option<String> {
        let owner = self.head_repository.as_ref()?.full_name.as_ref()?.split('/').next()?;
        Some(format!("{owner}:{}", self.head_branch.as_ref()?))
    }

    /// Whether its `name` may be its `run-name`, and not its workflow's.
    pub(super) fn is_named_by_its_title(&self) -> bool {
        self.name.is_some() && self.name == self.display_title
    }

    pub(super) fn fork_of(&self, repository: u64) -> Option<u64> {
        self.head_repository.as_ref().map(|head| head.id).filter(|&id| id != repository)
    }

    /// A deleted fork leaves no head repository.
    pub(super) fn is_from_fork_of(&self, repository: u64) -> bool {
        match &self.head_repository {
            Some(head) => head.id != repository,
            None => self.event.as_ref().is_some_and(|event| event.starts_with("pull_request")),
        }
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Jobs {
    pub(super) jobs: Vec<Job>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Job {
    pub(super) id: u64,
    pub(super) run_id: Option<u64>,
    pub(super) run_attempt: Option<u32>,
    #[serde(default, deserialize_with = "lenient")]
    pub(super) name: String,
    pub(super) status: Option<String>,
    pub(super) conclusion: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub(super) started_at: Option<Timestamp>,
    #[serde(default, deserialize_with = "lenient")]
    pub(super) completed_at: Option<Timestamp>,
    pub(super) html_url: Option<String>,
    pub(super) check_run_url: Option<String>,
    pub(super) runner_id: Option<u64>,
    pub(super) runner_name: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    pub(super) labels: Vec<String>,
    pub(super) steps: Option<Vec<Step>>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Step {
    pub(super) name: Option<String>,
    pub(super) status: Option<String>,
    pub(super) conclusion: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Annotation {
    pub(super) annotation_level: Option<String>,
    pub(super) message: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(super) struct PullRequest {
    pub(super) number: Option<u64>,
    pub(super) title: Option<String>,
    pub(super) html_url: Option<String>,
    pub(super) head: Branch,
    pub(super) base: Branch,
}

#[derive(Debug, Deserialize)]
pub(super) struct Branch {
    #[serde(rename = "ref", default, deserialize_with = "lenient")]
    pub(super) name: String,
    pub(super) sha: String,
}

/// The body of a refusal.
#[derive(Debug, Deserialize)]
pub(super) struct Complaint {
    message: Option<String>,
    #[serde(default, deserialize_with = "lenient")]
    errors: Vec<Complaint>,
}

impl Complaint {
    pub(super) fn text(&self) -> String {
        let details = self.errors.iter().filter_map(|error| error.message.as_deref());
        self.message.as_deref().into_iter().chain(details).collect::<Vec<_>>().join(": ")
    }
}
