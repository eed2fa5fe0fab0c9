//! The history that is built into the binary. `scripts/pack-demo` makes its archive.

use std::io::{self, Read};

use firstfault_engine::{Rules, log::Facts};
use firstfault_report::{LogState, Outcome, Report, Repository};
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{History, Logs, error::Error};
use crate::{
    config::Config,
    store::{self, Attempt, Execution},
};

const ARCHIVE: &[u8] = include_bytes!("../../data/demo.tar.zst");

const NOTICE: &str = "Demo data: the test output and CUDA errors are real, from an NVIDIA H200. The test suite and its \
    five faults were written for the purpose; the runner's lines, commits and times are constructed.";

const BRANCH: &str = "main";

/// The demo's runs and logs.
#[derive(Default)]
pub struct Demo {
    runs: Vec<RecordedRun>,
    logs: FxHashMap<u64, Vec<u8>>,
}

#[derive(Deserialize)]
struct RecordedRun {
    id: u64,
    number: u64,
    sha: String,
    attempts: Vec<RecordedAttempt>,
}

#[derive(Deserialize)]
struct RecordedAttempt {
    started_at: Timestamp,
    jobs: Vec<RecordedJob>,
}

#[derive(Deserialize)]
struct RecordedJob {
    id: u64,
    name: String,
    started_at: Timestamp,
    completed_at: Timestamp,
    exit_code: i32,
}

impl Demo {
    /// Unpacks it, in memory.
    pub fn unpack() -> io::Result<Self> {
        let mut demo = Self::default();
        for entry in tar::Archive::new(zstd::Decoder::new(ARCHIVE)?).entries()? {
            let (mut entry, mut bytes) = (entry?, Vec::new());
            entry.read_to_end(&mut bytes)?;
            match entry.path()?.file_stem().and_then(|stem| stem.to_str()?.parse().ok()) {
                Some(job) => drop(demo.logs.insert(job, bytes)),
                None => demo.runs = serde_json::from_slice(&bytes)?,
            }
        }
        Ok(demo)
    }

    /// Analyses it as any other history, but without the user's settings, which are about another project.
    pub fn report(&self) -> Result<Report, Error> {
        Ok(Report {
            notice: Some(NOTICE.to_owned()),
            ..super::report(self.history(), self, &Config::default())?
        })
    }

    /// Its runs.
    pub fn history(&self) -> History {
        History {
            repository: Repository {
                name: "example/gpulib".into(),
                default_branch: BRANCH.into(),
                ..Repository::default()
            },
            attempts: self.runs.iter().flat_map(RecordedRun::attempts).collect(),
            ..History::default()
        }
    }

    /// A job's log.
    pub fn log(&self, job: u64) -> store::Result<&[u8]> {
        self.logs.get(&job).map(Vec::as_slice).ok_or(store::Error::NoLog(job))
    }
}

impl Logs for Demo {
    fn state(&self, _job: u64) -> LogState {
        LogState::Read
    }

    fn facts(&self, job: u64, rules: &Rules) -> store::Result<Facts> {
        let damaged = |cause| store::Error::Damaged { path: "the demo".into(), cause };
        firstfault_engine::log::read(self.log(job)?, rules).map_err(damaged)
    }
}

impl RecordedRun {
    fn attempts(&self) -> impl Iterator<Item = Attempt> {
        (1..).zip(&self.attempts).map(|(number, attempt)| Attempt {
            run: self.id,
            run_number: self.number,
            attempt: number,
            workflow: "CI".into(),
            title: format!("Change {}", self.number),
            event: "push".into(),
            branch: Some(BRANCH.into()),
            commit: self.sha.clone(),
            created_at: self.attempts[0].started_at,
            jobs: attempt.jobs.iter().map(RecordedJob::execution).collect(),
            ..Attempt::default()
        })
    }
}

impl RecordedJob {
    fn execution(&self) -> Execution {
        Execution {
            id: self.id,
            name: self.name.clone(),
            outcome: if self.exit_code == 0 { Outcome::Passed } else { Outcome::Failed },
            started_at: self.started_at,
            seconds: self.started_at.duration_until(self.completed_at).as_secs().try_into().ok(),
            ..Execution::default()
        }
    }
}
