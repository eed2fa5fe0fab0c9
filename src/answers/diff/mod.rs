//! How a job differs from a green one.

mod inventory;
mod novelty;
mod shape;
mod steps;

use anyhow::{Context, Result, ensure};
use firstfault_engine::log::Facts;
use firstfault_report::{
    Family, Job, LogState, Outcome, SCHEMA,
    answer::{Diff, JobRef},
};
use rustc_hash::FxHashMap;

use super::Sources;
use crate::filled::filled;

impl<'a> Sources<'a> {
    /// Compares a job with `green`, or else with the nearest green job of its row that has a log.
    pub fn diff(&self, job: &Job, green: Option<&JobRef>) -> Result<Diff> {
        ensure!(job.log.was_read(), "{}", why_no_log(job));
        self.diff_of(job, &self.archive.facts(&self.job_ref(job), self.rules)?, green)
    }

    pub(super) fn diff_of(&self, job: &Job, facts: &Facts, green: Option<&JobRef>) -> Result<Diff> {
        let mut diff = filled!(Diff { schema: SCHEMA, job: self.job_ref(job) });
        diff.green = match green {
            Some(green) => green.clone(),
            None => self.job_ref(self.green_with_log(job, &mut diff.notes)?),
        };
        if diff.green.outcome == Outcome::Failed {
            diff.notes.push("The log that it is compared with is not green either.".to_owned());
        }
        diff.compare_url = self.compare_url(&diff.green, &diff.job);
        let green_facts = self.archive.facts(&diff.green, self.rules)?;
        inventory::compare(&mut diff, facts, &green_facts);
        if [&diff.job, &diff.green].iter().any(|job| job.log != LogState::Read) {
            diff.notes.push("A log has been pruned, so lines and times cannot be compared.".to_owned());
            return Ok(diff);
        }
        let (log, green_log) = (self.archive.open(&diff.job)?, self.archive.open(&diff.green)?);
        let found = novelty::compare(job, (log, facts), (green_log, &green_facts))?;
        diff.slower_steps = steps::slower((facts, &found.times), (&green_facts, &found.green_times));
        (diff.new_line_count, diff.new_lines) = (Some(found.count), found.lines);
        if found.green_has_cause {
            diff.notes.push("The green log has the line that was taken for the cause, too.".to_owned());
        }
        Ok(diff)
    }

    /// The green jobs of a job's row, nearest first. One of the same commit is nearest of all.
    pub fn greens(&self, job: &Job) -> Vec<&'a Job> {
        /// A later job may have the fix, and another branch has changes of its own.
        const HANDICAP: u64 = 8;
        let branches: FxHashMap<_, _> =
            self.report.runs.iter().map(|run| (Some(run.id), run.branch.as_deref())).collect();
        let default = self.report.repository.as_ref().map(|it| it.default_branch.as_str());
        let branch = |job: &Job| branches.get(&job.run).copied().flatten();
        // A gate is on no row.
        let is_same_row = |it: &Job| it.row == job.row && (!job.row.is_empty() || it.name == job.name);
        let is_twin = |it: &&Job| is_same_row(it) && it.outcome == Outcome::Passed && !std::ptr::eq(*it, job);
        let mut greens: Vec<_> = self.report.jobs.iter().filter(is_twin).collect();
        greens.sort_by_cached_key(|green| {
            let gap = job.started_at.zip(green.started_at).map_or(0, |(a, b)| a.duration_since(b).as_secs());
            let handicaps = [gap < 0, ![branch(job), default].contains(&branch(green))];
            let handicap = HANDICAP.pow(handicaps.map(u32::from).iter().sum());
            (green.commit != job.commit, gap.unsigned_abs() * handicap)
        });
        greens
    }

    /// The index of the job with which a family began, which shows what changed better than its example does.
    pub fn first_of(&self, family: &Family) -> usize {
        let members = family.members.iter().map(|&index| (index, &self.report.jobs[index]));
        let readable = members.filter(|(_, job)| job.log == LogState::Read);
        let first =
            readable.min_by_key(|(_, it)| (it.outcome != Outcome::Failed, it.commit != family.first_bad));
        first.map_or(family.example, |(index, _)| index)
    }

    fn green_with_log(&self, job: &Job, notes: &mut Vec<String>) -> Result<&'a Job> {
        ensure!(job.id.is_some(), "there is no green log to compare it with; name one");
        let greens = self.greens(job);
        let nearest = greens.first().context("no stored job of its row is green, so none can be compared")?;
        let with_log = |state| greens.iter().find(|green| green.log == state);
        let green = with_log(LogState::Read).or_else(|| with_log(LogState::Pruned));
        let green = green.context("the store has no green log of its row; `--fetch` gets one")?;
        if nearest.log == LogState::NotFetched {
            let id = nearest.id.unwrap_or_default();
            notes.push(format!("Green job {id} is nearer, but its log is not stored; `--fetch` gets it."));
        }
        Ok(green)
    }

    /// From the older commit to the newer, as GitHub shows nothing the other way.
    fn compare_url(&self, green: &JobRef, job: &JobRef) -> Option<String> {
        let repository = self.report.repository.as_ref().filter(|it| !it.url.is_empty())?;
        let is_later = green.started_at > job.started_at && green.branch == job.branch;
        let (base, head) = if is_later { (job, green) } else { (green, job) };
        let (base, head) = (base.commit.as_ref()?, head.commit.as_ref()?);
        (base != head).then(|| format!("{}/compare/{base:.12}...{head:.12}", repository.url))
    }
}

pub(super) fn why_no_log(job: &Job) -> String {
    let id = job.id.unwrap_or_default();
    match job.log {
        LogState::Unavailable => format!("GitHub does not have the log of job {id}"),
        LogState::Pruned => format!("the log of job {id} has been pruned from the store"),
        _ => format!("the store lacks the log of job {id}; `--fetch` gets it"),
    }
}
