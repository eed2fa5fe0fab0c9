//! Makes up histories with known faults, as the facts that their logs would give.

use fastrand::Rng;
use firstfault::{
    history::History,
    store::{Attempt, Execution},
};
use firstfault_engine::log::{Error, Facts, Reached, Session, Step, TestResult, Turnout};
use firstfault_report::{Category, Kind, Outcome, Phase, Platform, Quote, Repository, Status};
use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashMap;

/// What happens to a test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Pass,
    Skip,
    Fail(&'static str),
    /// It fails, and passes when the test runner tries again.
    Rerun,
    Oom,
    HiddenOom,
    Crash,
}

/// The facts of a verbose pytest log. A crash ends it, and takes the errors' texts.
pub fn log<'a>(tests: impl IntoIterator<Item = (&'a str, Fate)>) -> Facts {
    let tests: Vec<_> = tests.into_iter().collect();
    let crash = tests.iter().position(|&(_, fate)| fate == Fate::Crash);
    let planned = Some(tests.len() as u32);
    let mut session =
        Session { runner: "pytest".into(), planned, finished: crash.is_none(), ..Session::default() };
    for (position, &(test, fate)) in (0..).zip(&tests[..crash.map_or(tests.len(), |at| at + 1)]) {
        let counts = &mut session.counts;
        let (turnout, count, result) = match fate {
            Fate::Pass => (Turnout::Passed, &mut counts.passed, None),
            Fate::Skip => (Turnout::Skipped, &mut counts.skipped, None),
            Fate::Fail(text) => {
                (Turnout::Failed, &mut counts.failed, Some((Status::Failed, Kind::Failure, text)))
            }
            Fate::Rerun => (Turnout::Failed, &mut counts.passed, Some((Status::Rerun, Kind::Unknown, ""))),
            Fate::Oom => (
                Turnout::Failed,
                &mut counts.failed,
                Some((Status::Failed, Kind::Oom, "CUDAError: out of memory")),
            ),
            Fate::HiddenOom => {
                (Turnout::Xfailed, &mut counts.xfailed, Some((Status::Xfailed, Kind::Oom, "known OOM")))
            }
            Fate::Crash => (Turnout::Failed, &mut 0, Some((Status::Died, Kind::Crash, "Segmentation fault"))),
        };
        *count += 1;
        session.order.push(Reached { test, turnout, worker: "" });
        session.results.extend(result.map(|(status, kind, text)| {
            let line = u64::from(position) + 10;
            let is_lost = status == Status::Rerun || status == Status::Failed && crash.is_some();
            let category = [(Kind::Oom, Category::GpuOom), (Kind::Crash, Category::Crash)]
                .into_iter()
                .find(|it| it.0 == kind);
            let error = Error {
                line,
                text: text.into(),
                kind,
                category: category.map(|it| it.1),
                ..Error::default()
            };
            let (test, phase) = (Some(test.into()), Some(Phase::Call));
            TestResult {
                test,
                status,
                phase,
                line,
                position,
                error: (!is_lost).then_some(error),
                ..TestResult::default()
            }
        }));
    }
    session.end_line = tests.len() as u64 + 10;
    let failed = session.results.iter().any(|result| result.status.is_failure());
    let exit = Quote { line: session.end_line + 1, text: "Process completed with exit code 1.".into() };
    let step = Step { exit: failed.then_some((1, exit)), ..Step::default() };
    Facts { steps: vec![step], sessions: vec![session], complete: true, ..Facts::default() }
}

/// The same log from a machine with this driver.
pub fn with_driver(facts: Facts, driver: &str) -> Facts {
    Facts { platform: Platform { driver: Some(driver.into()), ..Platform::default() }, ..facts }
}

pub fn sha(commit: usize) -> String {
    format!("{commit:07}{:033}", 0)
}

/// One run to simulate.
#[derive(Clone, Copy)]
pub struct Push<'a> {
    pub commit: usize,
    pub branch: &'a str,
    pub event: &'a str,
    /// Failed jobs are run again, up to this attempt.
    pub attempts: u32,
}

impl Push<'_> {
    pub fn main(commit: usize, attempts: u32) -> Self {
        Self { commit, branch: "main", event: "push", attempts }
    }
}

/// A repository's CI, an hour a run.
pub struct Ci {
    pub rng: Rng,
    pub history: History,
    pub logs: FxHashMap<u64, Facts>,
    rows: Vec<String>,
    runs: u64,
    jobs: u64,
}

impl Ci {
    pub fn new(seed: u64, rows: &[impl ToString]) -> Self {
        let repository = Repository {
            name: "example/sim".into(),
            url: "https://github.test/example/sim".into(),
            default_branch: "main".into(),
        };
        let (history, rows) =
            (History { repository, ..History::default() }, rows.iter().map(ToString::to_string).collect());
        Self { rng: Rng::with_seed(seed), history, logs: FxHashMap::default(), rows, runs: 0, jobs: 0 }
    }

    /// Runs every row. `job` gives a row's log, or `None` for a green job whose log is not fetched.
    pub fn run<L: Into<Option<Facts>>>(&mut self, push: Push<'_>, mut job: impl FnMut(&mut Rng, &str) -> L) {
        self.runs += 1;
        let created_at = Timestamp::UNIX_EPOCH + SignedDuration::from_hours(480_000 + self.runs as i64);
        let mut pending = self.rows.clone();
        for attempt in 1..=push.attempts {
            let mut jobs = Vec::new();
            for name in std::mem::take(&mut pending) {
                self.jobs += 1;
                let facts = job(&mut self.rng, &name).into();
                let failed =
                    facts.as_ref().is_some_and(|facts| facts.steps.iter().any(|step| step.exit.is_some()));
                self.logs.extend(facts.map(|facts| (self.jobs, facts)));
                pending.extend(failed.then(|| name.clone()));
                let outcome = if failed { Outcome::Failed } else { Outcome::Passed };
                let started_at = created_at + SignedDuration::from_mins(10 * i64::from(attempt));
                jobs.push(Execution {
                    id: self.jobs,
                    name,
                    outcome,
                    started_at,
                    seconds: Some(300),
                    ..Execution::default()
                });
            }
            self.history.attempts.extend((!jobs.is_empty()).then(|| Attempt {
                run: self.runs,
                run_number: self.runs,
                attempt,
                event: push.event.into(),
                branch: Some(push.branch.into()),
                commit: sha(push.commit),
                created_at,
                jobs,
                ..Attempt::default()
            }));
        }
    }
}
