//! Which code each run tested: its branch, and its place along the default branch.

use firstfault_report::Outcome;
use jiff::Timestamp;
use rustc_hash::FxHashMap;

use crate::{
    history::table::Numbers,
    store::{Attempt, Execution},
};

/// What a run tested. Commits are indexes into [`Record::commits`](super::Record::commits).
#[derive(Clone, Copy, Debug, Default)]
pub struct Code {
    pub branch: u32,
    /// The same for runs that tested the same code.
    pub id: u32,
    /// Its commit, if that is on the default branch.
    pub commit: Option<u32>,
    /// The newest commit of the default branch that it is known to contain.
    pub base: Option<u32>,
    /// Whether it ran in the default branch's merge queue.
    pub is_queued: bool,
}

impl Code {
    /// Whether it is the default branch, or on its way there.
    pub fn is_default_branch(self) -> bool {
        self.commit.is_some() || self.is_queued
    }
}

/// What tells branches apart.
#[derive(PartialEq, Eq, Hash)]
enum Branch<'a> {
    Default,
    Queued(u64),
    /// Its head branch says nothing, but its title is often that of a pull request.
    Relayed(&'a str),
    Named(Option<&'a str>, bool, Option<u64>),
}

/// The default branch's commits in the order in which they were first tested, and each run's code by its id.
///
/// Takes every attempt, oldest first and from before the window too, so that a late re-run stays old.
pub fn trace(attempts: &[Attempt], default_branch: &str) -> (Vec<String>, FxHashMap<u64, Code>) {
    let in_queue =
        |attempt: &Attempt| attempt.queue_entry().filter(|&(base, _)| base == default_branch).map(|it| it.1);
    let landings = landings(attempts, default_branch, |attempt| in_queue(attempt).is_some());
    let has_landed = |attempt: &Attempt| {
        attempt.is_on(default_branch)
            || in_queue(attempt).is_some() && landings.contains_key(&*attempt.commit)
    };
    let mut commits = Numbers::default();
    let mut tips: Vec<_> = attempts
        .iter()
        .filter(|attempt| has_landed(attempt))
        .map(|attempt| (landings[&*attempt.commit], commits.of(&attempt.commit)))
        .collect();
    tips.sort_unstable();
    let tip_at = |time| Some(tips[..tips.partition_point(|&(landed, _)| landed <= time)].last()?.1);

    let (mut branches, mut ids) = (Numbers::default(), Numbers::default());
    let mut codes = FxHashMap::default();
    for attempt in attempts {
        let commit = has_landed(attempt).then(|| commits.of(&attempt.commit));
        let branch = match in_queue(attempt) {
            _ if commit.is_some() => Branch::Default,
            Some(pull) => Branch::Queued(pull),
            None if attempt.is_relayed() => Branch::Relayed(&attempt.title),
            None => Branch::Named(attempt.branch.as_deref(), attempt.from_fork, attempt.fork),
        };
        // A pull request's run tests a merge with whatever its base was at the time.
        let is_merge = attempt.event == "pull_request"
            && attempt.base_branch.as_ref().is_none_or(|base| base == default_branch);
        let is_queued = in_queue(attempt).is_some();
        let is_unique = attempt.is_pull_request() || attempt.is_relayed();
        let code = Code {
            branch: branches.of(branch),
            id: ids.of((&attempt.commit, is_unique.then_some(attempt.run))),
            commit,
            base: commit.or_else(|| tip_at(attempt.created_at).filter(|_| is_merge || is_queued)),
            is_queued,
        };
        codes.insert(attempt.run, code);
    }
    (commits.into_values().into_iter().cloned().collect(), codes)
}

/// When each commit reached the default branch: as it was first tested there, or else as it passed the queue.
fn landings<'a>(
    attempts: &'a [Attempt],
    default_branch: &str,
    is_queued: impl Fn(&Attempt) -> bool,
) -> FxHashMap<&'a str, Timestamp> {
    let mut queued = FxHashMap::<&str, Vec<&Execution>>::default();
    for attempt in attempts.iter().filter(|attempt| is_queued(attempt)) {
        queued.entry(&attempt.commit).or_default().extend(&attempt.jobs);
    }
    queued.retain(|_, jobs| jobs.iter().all(|job| job.outcome == Outcome::Passed));
    let passed = queued
        .into_iter()
        .filter_map(|(commit, jobs)| Some((commit, jobs.iter().map(|job| job.ended_at()).max()?)));
    let tested = attempts.iter().rev().filter(|attempt| attempt.is_on(default_branch));
    passed.chain(tested.map(|attempt| (&*attempt.commit, attempt.created_at))).collect()
}
