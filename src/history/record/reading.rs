//! Reads a history's logs.

use firstfault_engine::Rules;
use firstfault_report::Outcome;

use super::{
    Dictionary,
    cache::{Cache, Digest, Orders},
};
use crate::{
    history::Logs,
    store::{self, Attempt, Execution},
};

/// A job of the history, before it is diagnosed.
#[derive(Clone, Copy)]
pub struct Listed<'a> {
    pub attempt: &'a Attempt,
    pub job: &'a Execution,
    pub name: usize,
    pub row: usize,
}

impl Listed<'_> {
    pub fn is_green(&self) -> bool {
        self.job.outcome == Outcome::Passed
    }
}

/// What a job's log says. `None` if it has none.
pub type Read = Option<store::Result<Box<Digest>>>;

pub struct Reader<'a> {
    pub logs: &'a dyn Logs,
    pub rules: &'a Rules,
    pub orders: Orders,
}

impl Reader<'_> {
    /// Reads each listed job's log. Also gives the dictionaries of the tests and of the packages.
    pub fn read(&self, listed: &[Listed<'_>]) -> (Vec<Read>, (Dictionary, Dictionary)) {
        let with_logs: Vec<_> = listed.iter().filter(|it| self.has_log(it)).map(|it| it.job.id).collect();
        let (mut cache, mut errors) = Cache::covering(&with_logs, self.logs, self.rules, self.orders);
        let read = |it: &Listed<'_>| {
            cache.digests.remove(&it.job.id).map(Ok).or_else(|| errors.remove(&it.job.id).map(Err))
        };
        (listed.iter().map(read).collect(), cache.numbering.finish())
    }

    pub fn has_log(&self, it: &Listed<'_>) -> bool {
        self.logs.state(it.job.id).was_read()
    }
}
