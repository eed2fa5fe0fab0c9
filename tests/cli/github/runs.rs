//! Runs and jobs to serve, and the JSON that the API gives for them.

use std::sync::{Arc, LazyLock};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{REPOSITORY_ID, WEB};

/// Three days ago, so that every run is within a default fetch.
static START: LazyLock<Timestamp> = LazyLock::new(|| days_ago(3));

pub fn days_ago(days: i64) -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second() - days * 86_400).unwrap()
}

#[derive(Clone, Debug)]
pub struct Run {
    pub id: u64,
    /// The id of its workflow: 1 is `ci.yml`, and 2 is `docs.yml`.
    pub workflow: u64,
    pub branch: String,
    pub event: &'static str,
    pub from_fork: bool,
    pub commit: String,
    pub created_at: Timestamp,
    /// When each attempt began, and the jobs that ran in it.
    pub attempts: Vec<(Timestamp, Vec<Job>)>,
    pub finished: bool,
    /// Whether a re-run lists the untouched jobs again.
    pub lists_copies: bool,
    /// Fields that replace those of its JSON.
    pub overrides: Value,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub name: Arc<str>,
    pub conclusion: &'static str,
    pub log: Log,
    pub annotations: Vec<String>,
    /// Fields that replace those of its JSON.
    pub overrides: Value,
}

#[derive(Clone, Debug)]
pub enum Log {
    Text(Arc<str>),
    /// The API answers 410.
    Expired,
    /// The storage host answers 404.
    Lost,
}

impl Run {
    /// A push to `main`, of a commit of its own, a minute after the run with the id before.
    pub fn new(id: u64, jobs: impl IntoIterator<Item = Job>) -> Self {
        Self::at(id, *START + SignedDuration::from_mins(id as i64), jobs)
    }

    pub fn at(id: u64, created_at: Timestamp, jobs: impl IntoIterator<Item = Job>) -> Self {
        Self {
            id,
            workflow: 1,
            branch: "main".to_owned(),
            event: "push",
            from_fork: false,
            commit: format!("{id:07x}{}", "c".repeat(33)),
            created_at,
            attempts: vec![(created_at, jobs.into_iter().collect())],
            finished: true,
            lists_copies: true,
            overrides: Value::Null,
        }
    }

    /// Adds an attempt, an hour after the last, in which only these jobs run.
    pub fn rerun(mut self, jobs: impl IntoIterator<Item = Job>) -> Self {
        let began = self.attempts.last().unwrap().0 + SignedDuration::from_hours(1);
        self.attempts.push((began, jobs.into_iter().collect()));
        self
    }

    pub(super) fn json(&self) -> Value {
        let began = self.attempts.last().unwrap().0;
        let listed = self.listed(self.attempts.len());
        let failed = listed.iter().any(|(_, job)| job.conclusion == "failure");
        let run = json!({
            "id": self.id, "run_number": self.id, "run_attempt": self.attempts.len(),
            "workflow_id": self.workflow, "name": if self.workflow == 1 { "CI" } else { "Docs" },
            "display_title": format!("Change {}", self.id), "event": self.event,
            "head_branch": self.branch, "head_sha": self.commit,
            "head_repository": {"id": REPOSITORY_ID + u64::from(self.from_fork)},
            "status": if self.finished { "completed" } else { "in_progress" },
            "conclusion": self.finished.then_some(if failed { "failure" } else { "success" }),
            "created_at": self.created_at, "run_started_at": began,
            "updated_at": began + SignedDuration::from_mins(5),
            "html_url": format!("{WEB}/actions/runs/{}", self.id),
        });
        overridden(run, &self.overrides)
    }

    /// The jobs that an attempt lists, each with the attempt in which it ran.
    pub(super) fn listed(&self, attempt: usize) -> Vec<(usize, &Job)> {
        let own = &self.attempts[attempt - 1].1;
        let mut copies = if attempt > 1 && self.lists_copies { self.listed(attempt - 1) } else { Vec::new() };
        copies.retain(|(_, earlier)| own.iter().all(|job| job.name != earlier.name));
        own.iter().map(|job| (attempt, job)).chain(copies).collect()
    }

    pub(super) fn job_json(&self, attempt: usize, index: usize, (ran_in, job): (usize, &Job)) -> Value {
        let (id, began) = (job_id(self.id, attempt, index), self.attempts[ran_in - 1].0);
        let json = json!({
            "id": id, "run_id": self.id, "run_attempt": attempt, "name": job.name,
            "status": "completed", "conclusion": job.conclusion,
            "started_at": began, "completed_at": began + SignedDuration::from_mins(5),
            "html_url": format!("{WEB}/actions/runs/{}/job/{id}", self.id),
            "runner_id": 9, "runner_name": "gpu-runner", "labels": ["gpu"],
            "steps": [{"name": "Run tests", "status": "completed", "conclusion": job.conclusion}],
        });
        overridden(json, &job.overrides)
    }
}

/// The id of the job at this index among those that an attempt lists: its own first, and then the copies.
pub fn job_id(run: u64, attempt: usize, index: usize) -> u64 {
    run * 10_000 + (attempt * 1000 + index) as u64
}

impl Job {
    pub fn new(name: &str, conclusion: &'static str, log: Log) -> Self {
        Self { name: name.into(), conclusion, log, annotations: Vec::new(), overrides: Value::Null }
    }

    pub fn passed(name: &str) -> Self {
        Self::new(name, "success", pytest_log(None))
    }

    /// A job in which `tests/test_lib.py::test_sum` fails.
    pub fn failed(name: &str) -> Self {
        Self::new(name, "failure", pytest_log(Some(("test_sum", "AssertionError: assert 3 == 4"))))
    }

    pub fn annotated(self, message: &str) -> Self {
        Self { annotations: vec![message.to_owned()], ..self }
    }

    pub fn with(self, overrides: Value) -> Self {
        Self { overrides, ..self }
    }
}

/// The log of a pytest session over `tests/test_lib.py`, in which one test may fail with this error.
pub fn pytest_log(failure: Option<(&str, &str)>) -> Log {
    let fillers = (0..24).map(|number| format!("test_case_{number}"));
    let tests: Vec<_> = fillers.chain(["test_sum", "test_copy", "test_launch"].map(str::to_owned)).collect();
    let mut lines = vec![
        "Current runner version: '2.336.0'".to_owned(),
        "##[group]Run pytest -v".to_owned(),
        "##[endgroup]".to_owned(),
        "============================= test session starts ==============================".to_owned(),
        format!("collecting ... collected {} items", tests.len()),
    ];
    lines.extend(tests.iter().zip(1..).map(|(test, done)| {
        let status = if failure.is_some_and(|(failing, _)| failing == test) { "FAILED" } else { "PASSED" };
        format!("tests/test_lib.py::{test} {status}          [{:3}%]", done * 100 / tests.len())
    }));
    match failure {
        Some((test, error)) => lines.extend([
            "=========================== short test summary info ============================".to_owned(),
            format!("FAILED tests/test_lib.py::{test} - {error}"),
            format!(
                "==================== 1 failed, {} passed in 1.00s ====================",
                tests.len() - 1
            ),
            "##[error]Process completed with exit code 1.".to_owned(),
        ]),
        None => {
            lines.push(format!("==================== {} passed in 1.00s ====================", tests.len()))
        }
    }
    lines.push("Cleaning up orphan processes".to_owned());
    Log::Text(
        lines.iter().map(|line| format!("2026-01-05T10:00:00.0000000Z {line}\n")).collect::<String>().into(),
    )
}

pub(super) fn overridden(mut json: Value, overrides: &Value) -> Value {
    json.as_object_mut().unwrap().extend(overrides.as_object().cloned().unwrap_or_default());
    json
}
