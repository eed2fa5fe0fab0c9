//! What a report is made from: attempts, and a source of their logs' facts.

use firstfault_engine::{Rules, log::Facts};
use firstfault_report::{LogState, Repository};
use jiff::Timestamp;
use rustc_hash::FxHashMap;

use crate::store::{self, Attempt, Store, TrialsPart};

/// The runs of one repository.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Where they ran.
    pub repository: Repository,
    /// Their attempts, in any order.
    pub attempts: Vec<Attempt>,
    /// Leaves out the jobs that started earlier, except to learn what is normal on a row.
    pub since: Option<Timestamp>,
    /// What is known to be missing, a sentence each.
    pub gaps: Vec<String>,
}

impl History {
    /// All that a store holds.
    pub fn stored(store: &Store, since: Option<Timestamp>) -> store::Result<Self> {
        let store::Loaded { attempts, gaps } = store.attempts(since)?;
        Ok(Self { repository: store.origin().repository.clone(), attempts, since, gaps })
    }
}

/// A source of what jobs' logs say, by job id.
pub trait Logs: Sync {
    /// Whether a job's log is there to read.
    fn state(&self, job: u64) -> LogState;

    /// What it says.
    fn facts(&self, job: u64, rules: &Rules) -> store::Result<Facts>;

    /// The messages of the job's annotations.
    fn annotations(&self, _job: u64) -> Vec<String> {
        Vec::new()
    }

    /// A number that changes whenever a job's facts do. Without one, nothing of them is remembered.
    fn stamp(&self, _job: u64) -> Option<u64> {
        None
    }

    /// Keeps a report's record of trials, to speed up the next.
    fn remember(&self, _part: TrialsPart, _trials: &[u8]) {}

    /// What was last remembered.
    fn recall(&self, _part: TrialsPart) -> Option<Vec<u8>> {
        None
    }
}

impl Logs for Store {
    fn state(&self, job: u64) -> LogState {
        self.log_state(job)
    }

    fn facts(&self, job: u64, rules: &Rules) -> store::Result<Facts> {
        Store::facts(self, job, rules)
    }

    fn annotations(&self, job: u64) -> Vec<String> {
        Store::annotations(self, job)
    }

    fn stamp(&self, job: u64) -> Option<u64> {
        self.facts_stamp(job)
    }

    fn remember(&self, part: TrialsPart, trials: &[u8]) {
        // A read-only store or a full disk makes the next report slower, and no worse.
        let _ = self.save_trials(part, trials);
    }

    fn recall(&self, part: TrialsPart) -> Option<Vec<u8>> {
        self.trials(part)
    }
}

impl Logs for FxHashMap<u64, Facts> {
    fn state(&self, job: u64) -> LogState {
        if self.contains_key(&job) { LogState::Read } else { LogState::NotFetched }
    }

    fn facts(&self, job: u64, _rules: &Rules) -> store::Result<Facts> {
        self.get(&job).cloned().ok_or(store::Error::NoLog(job))
    }
}
