//! `fetch`, against a GitHub on loopback.

mod access;
mod artifacts;
mod bad_replies;
mod faults;
mod limits;
mod selection;

use firstfault::store::{Execution, Store};
use firstfault_report::LogState;

use crate::{
    github::{Job, Run},
    support::Scratch,
};

/// Runs of three rows. `windows` fails in every other run, and every fourth is re-run to green.
pub fn history(runs: u64) -> Vec<Run> {
    let run = |id| {
        let windows = if id % 2 == 0 { Job::failed } else { Job::passed };
        let run = Run::new(
            id,
            [Job::passed("test (linux)"), Job::passed("test (macos)"), windows("test (windows)")],
        );
        if id % 4 == 0 { run.rerun([Job::passed("test (windows)")]) } else { run }
    };
    (1..=runs).map(run).collect()
}

/// What a scratch folder's store holds.
pub struct Stored {
    pub store: Store,
    pub jobs: Vec<Execution>,
    pub gaps: Vec<String>,
}

impl Stored {
    pub fn of(scratch: &Scratch) -> Self {
        let store = Store::open(&scratch.path("store"), None).unwrap();
        let loaded = store.attempts(None).unwrap();
        let jobs = loaded.attempts.into_iter().flat_map(|attempt| attempt.jobs).collect();
        Self { store, jobs, gaps: loaded.gaps }
    }

    pub fn ids(&self) -> Vec<u64> {
        self.jobs.iter().map(|job| job.id).collect()
    }

    /// The ids of the jobs whose logs it has.
    pub fn logs(&self) -> Vec<u64> {
        self.ids().into_iter().filter(|&id| self.store.log_state(id) == LogState::Read).collect()
    }

    /// Checks that it is complete, and has the same jobs and logs as another.
    #[track_caller]
    pub fn matches(&self, other: &Self) {
        assert_eq!((&self.jobs, self.logs(), &self.gaps), (&other.jobs, other.logs(), &Vec::new()));
        let text = |store: &Store, id| std::io::read_to_string(store.log(id).unwrap()).unwrap();
        for id in self.logs() {
            assert_eq!(text(&self.store, id), text(&other.store, id));
        }
    }
}

/// The store that one undisturbed fetch of these runs makes.
pub fn undisturbed(runs: Vec<Run>) -> (Scratch, Stored) {
    let scratch = Scratch::new();
    crate::github::Github::serving(runs).fetch(&scratch, &[]);
    let stored = Stored::of(&scratch);
    (scratch, stored)
}
