//! A change's place in the history: its own jobs, and those that it cannot have affected.

use firstfault_engine::{Rules, log::Facts};
use firstfault_report::Job;
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::question::Question;
use crate::history::{
    Logs,
    judge::{Judge, Trial},
    record::Record,
};

pub(super) struct Change<'a> {
    pub(super) judge: &'a Judge<'a>,
    pub(super) record: &'a Record,
    pub(super) question: &'a Question<'a>,
    logs: &'a dyn Logs,
    pub(super) rules: &'a Rules,
    /// The jobs of its newest commit, oldest first.
    pub(super) jobs: Vec<usize>,
    /// Its branch's earlier commits are not among these, or a flake that it brought would vouch for itself.
    pub(super) untouched: FixedBitSet,
}

impl<'a> Change<'a> {
    pub(super) fn of(
        judge: &'a Judge<'a>,
        question: &'a Question<'a>,
        logs: &'a dyn Logs,
        rules: &'a Rules,
    ) -> Self {
        let record = judge.record;
        let asked = |job: &Job| {
            job.run.is_some_and(|run| question.runs.contains(&run))
                && question.attempt.is_none_or(|last| job.attempt <= Some(last))
        };
        let jobs: Vec<_> = (0..record.slots.len()).filter(|&job| asked(&record.jobs()[job])).collect();
        let codes = || jobs.iter().map(|&job| record.slots[job].code);
        let branches: FxHashSet<_> =
            codes().filter(|code| code.commit.is_none()).map(|code| code.branch).collect();
        let (landed, is_queued) =
            (codes().filter_map(|code| code.commit).min(), codes().any(|code| code.is_queued));
        let is_untouched = |&job: &usize| {
            let code = record.slots[job].code;
            match (code.commit, landed) {
                (Some(commit), _) => landed.is_none_or(|landed| commit < landed),
                // The entries behind it in a merge queue contain it.
                _ if branches.contains(&code.branch) || is_queued && code.is_queued => false,
                (None, Some(_)) => Some(&job) < jobs.first(),
                (None, None) => true,
            }
        };
        let untouched = (0..record.slots.len()).filter(is_untouched).collect();
        Self { judge, record, question, logs, rules, jobs, untouched }
    }

    /// Its jobs that have not been run again.
    pub(super) fn newest_jobs(&self) -> impl Iterator<Item = usize> {
        let record = self.record;
        let place = |job: usize| (record.slots[job].name, record.run(job).map(|run| &run.event));
        let when = |job: usize| (record.slots[job].run, record.jobs()[job].attempt);
        let newest: FxHashMap<_, _> = self.jobs.iter().map(|&job| (place(job), when(job))).collect();
        self.jobs.iter().copied().filter(move |&job| newest[&place(job)] == when(job))
    }

    /// Those, or the one job that the question names.
    pub(super) fn asked_jobs(&self) -> impl Iterator<Item = usize> {
        let named = self.jobs.iter().copied().filter(|&job| self.record.jobs()[job].id == self.question.job);
        named.chain(self.newest_jobs().filter(|_| self.question.job.is_none()))
    }

    /// Whether a job was run again as another.
    pub(super) fn is_earlier_try(&self, job: usize, later: usize) -> bool {
        let place = |job: usize| (self.record.slots[job].run, self.record.slots[job].name);
        job < later && place(job) == place(later)
    }

    /// The trials at all its commits so far, if it has a branch of its own.
    pub(super) fn on_its_branch(&self, job: usize, trials: &[Trial]) -> Vec<Trial> {
        let (slots, own) = (&self.record.slots, self.record.slots[job].code);
        let is_own = |it: &&Trial| own.commit.is_none() && slots[it.job()].code.branch == own.branch;
        trials.iter().filter(is_own).copied().collect()
    }

    /// The trials at its newest commit, and the untouched ones.
    pub(super) fn split(&self, trials: &[Trial]) -> (Vec<Trial>, Vec<Trial>) {
        let own = trials.iter().filter(|trial| self.jobs.binary_search(&trial.job()).is_ok());
        let others = trials.iter().filter(|trial| self.untouched.contains(trial.job()));
        (own.copied().collect(), others.copied().collect())
    }

    /// Whether a job is on the branch that the change is meant for.
    pub(super) fn is_base(&self, job: usize) -> bool {
        match &self.question.base_branch {
            Some(base) => self.record.run(job).is_some_and(|run| run.branch.as_ref() == Some(base)),
            None => self.record.slots[job].code.commit.is_some(),
        }
    }

    /// Whether one of its jobs ran on top of a commit of the base branch, if that can be found out.
    pub(super) fn contains(&self, job: usize, commit: &str) -> Option<bool> {
        let record = self.record;
        let landed = record.report.runs.iter().find(|run| run.commit == commit && run.event != "merge_group");
        let landed = landed.and_then(|run| run.created_at);
        let position = record.commits.iter().position(|known| known == commit);
        match (record.run(job), record.slots[job].code.base.zip(position)) {
            (_, Some((base, position))) => Some(base as usize >= position),
            // Such a run tests a merge with the base branch as it then was.
            (Some(run), _) if run.event == "pull_request" => Some(run.created_at > landed),
            (Some(run), _) if run.created_at < landed => Some(false),
            _ => (self.question.contains)(commit),
        }
    }

    /// Whether what these jobs show is nobody's own: one is of the base or default branch, or they are of several.
    pub(super) fn are_witnesses(&self, jobs: impl IntoIterator<Item = usize>) -> bool {
        let mut first_branch = None;
        jobs.into_iter().any(|job| {
            let code = self.record.slots[job].code;
            code.commit.is_some()
                || self.is_base(job)
                || !code.is_queued && *first_branch.get_or_insert(code.branch) != code.branch
        })
    }

    /// The untouched jobs with logs in the same place as one of its own, newest first.
    pub(super) fn peers(&self, job: usize) -> impl Iterator<Item = usize> {
        let has_log = |&other: &usize| self.record.slots[other].inventory.is_some();
        self.untouched
            .ones()
            .rev()
            .filter(has_log)
            .filter(move |&other| self.record.is_same_place(job, other))
    }

    pub(super) fn facts(&self, job: usize) -> Option<Facts> {
        self.record.slots[job].inventory.as_ref()?;
        self.logs.facts(self.record.jobs()[job].id?, self.rules).ok()
    }

    pub(super) fn annotations(&self, job: usize) -> Vec<String> {
        self.record.jobs()[job].id.map(|id| self.logs.annotations(id)).unwrap_or_default()
    }
}
