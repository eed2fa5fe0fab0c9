//! What each fault costs in runner time, re-runs and red first attempts.

use firstfault_report::{Cost, Job, Outcome};
use polars::prelude::PolarsResult;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{group::Group, record::Record, table::sum_by_key};

/// The cost of each group.
pub(super) fn costs(record: &Record, groups: &[Group]) -> PolarsResult<Vec<Cost>> {
    let mut blamed = FxHashMap::<usize, Vec<u32>>::default();
    for (index, group) in (0..).zip(groups) {
        for member in group.members().filter(|member| member.iter().any(|it| it.fails(record))) {
            blamed.entry(member[0].job).or_default().push(index);
        }
    }
    let mut jobs_by_run = vec![Vec::new(); record.report.runs.len()];
    for (job, slot) in record.slots.iter().enumerate() {
        jobs_by_run.get_mut(slot.run as usize).into_iter().for_each(|jobs| jobs.push(job));
    }
    let runs: Vec<_> = jobs_by_run.iter().map(|jobs| RunStory { record, jobs, blamed: &blamed }).collect();
    let first_attempts = runs.iter().filter(|run| run.first_attempt().next().is_some()).count().max(1);
    let cost = |[seconds, reruns, greened, attempts, rescued]: [f64; 5]| Cost {
        minutes: round(seconds / 60.0),
        reruns: reruns as u32,
        attempts_until_green: (greened > 0.0).then(|| round(attempts / greened)),
        pass_rate_gain: round(rescued / first_attempts as f64),
    };
    Ok(sum_by_key(groups.len(), runs.iter().flat_map(RunStory::charges))?.into_iter().map(cost).collect())
}

/// Sums in parallel differ in their last digits, and a report must not.
fn round(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

struct RunStory<'a> {
    record: &'a Record,
    jobs: &'a [usize],
    /// The groups that failed each job.
    blamed: &'a FxHashMap<usize, Vec<u32>>,
}

impl RunStory<'_> {
    fn job(&self, job: usize) -> &Job {
        &self.record.jobs()[job]
    }

    fn first_attempt(&self) -> impl Iterator<Item = usize> {
        self.jobs.iter().copied().filter(|&job| self.job(job).attempt == Some(1))
    }

    fn was_run_again(&self, job: usize) -> bool {
        let name = |job: usize| self.record.slots[job].name;
        self.jobs
            .iter()
            .any(|&later| name(later) == name(job) && self.job(later).attempt > self.job(job).attempt)
    }

    /// For a group: seconds lost, re-runs, runs that got to green, their attempts, and runs that it alone made red.
    fn charges(&self) -> Vec<(u32, [f64; 5])> {
        let mut charges = Vec::new();
        for (&job, groups) in self.jobs.iter().filter_map(|job| Some((job, self.blamed.get(job)?))) {
            let seconds = f64::from(self.job(job).seconds.unwrap_or_default()) / groups.len() as f64;
            let rerun = f64::from(self.was_run_again(job));
            charges.extend(groups.iter().map(|&group| (group, [seconds, rerun, 0.0, 0.0, 0.0])));
        }
        if self.jobs.iter().all(|&job| self.record.slots[job].green || self.was_run_again(job)) {
            let attempts = self.jobs.iter().filter_map(|&job| self.job(job).attempt).max().unwrap_or(1);
            let groups: FxHashSet<_> = charges.iter().map(|&(group, _)| group).collect();
            charges.extend(groups.into_iter().map(|group| (group, [0.0, 0.0, 1.0, attempts.into(), 0.0])));
        }
        charges.extend(self.sole_blame().map(|group| (group, [0.0, 0.0, 0.0, 0.0, 1.0])));
        charges
    }

    /// The group without which the first attempt would have passed.
    fn sole_blame(&self) -> Option<u32> {
        let red = |&job: &usize| self.job(job).outcome != Outcome::Passed && !self.job(job).consequence;
        let mut blames = self.first_attempt().filter(red).map(|job| self.blamed.get(&job).map(Vec::as_slice));
        match blames.next()?? {
            &[group] => blames.all(|other| other == Some(&[group])).then_some(group),
            _ => None,
        }
    }
}
