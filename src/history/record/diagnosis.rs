//! Diagnoses each job in the light of its row's baseline and of the other jobs' cascades.

use firstfault_engine::{
    classify::{Baseline, Context, diagnose, test_function},
    log::Facts,
};
use firstfault_report::{Event, Job, Kind, LogState, Role, Status};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::reading::{Listed, Read, Reader};
use crate::history::table::commonest;

/// Any flake can strike in the middle of one cascade. A test that fell in this many is a victim.
const CASCADES_OF_A_VICTIM: u32 = 2;

impl Reader<'_> {
    /// The listed jobs, diagnosed. Their `row` is left empty.
    pub fn diagnose(&self, listed: &[Listed<'_>], read: &[Read], baselines: &mut [Baseline]) -> Vec<Job> {
        let mut jobs: Vec<_> =
            (listed, read).into_par_iter().map(|(it, read)| self.job(it, read, &baselines[it.row])).collect();
        for index in teach_victims(listed, &jobs, baselines) {
            jobs[index] = self.job(&listed[index], &read[index], &baselines[listed[index].row]);
        }
        jobs
    }

    fn job(&self, it: &Listed<'_>, read: &Read, baseline: &Baseline) -> Job {
        let (execution, no_facts) = (it.job, Facts::default());
        let (facts, log) = match read {
            Some(Ok(digest)) => (&digest.facts, self.logs.state(execution.id)),
            Some(Err(_)) => (&no_facts, LogState::NotFetched),
            None => (&no_facts, self.logs.state(execution.id)),
        };
        let context = Context {
            name: Some(&execution.name),
            baseline: Some(baseline),
            outcome: Some(execution.outcome),
            annotations: &self.logs.annotations(execution.id),
            rules: Some(self.rules),
            ..Context::default()
        };
        let mut job = diagnose(facts, context);
        job.platform.runner = execution.runner.clone().or(job.platform.runner);
        let Job { id, name, run, attempt, commit, url, started_at, seconds, .. } =
            it.attempt.describe(execution);
        Job { id, name, run, attempt, commit, url, started_at, seconds, log, ..job }
    }
}

/// A victim that runs just before the test that kills the process loses its error every time. It is
/// known by the cascades in which it fell. Returns the jobs that this may tell more about.
fn teach_victims(listed: &[Listed<'_>], jobs: &[Job], baselines: &mut [Baseline]) -> Vec<usize> {
    let falls = jobs.iter().flat_map(|job| {
        let victims = job.events_as(Role::Victim).filter(|event| event.kind != Kind::Unknown);
        victims.filter_map(|event| Some((lost_test(event)?, event.kind))).collect::<FxHashSet<_>>()
    });
    let often = commonest(falls).into_iter().filter(|&(_, cascades)| cascades >= CASCADES_OF_A_VICTIM);
    let victims: FxHashMap<_, _> = often.rev().map(|(victim, _)| victim).collect();
    let mut taught = Vec::new();
    for (index, job) in jobs.iter().enumerate().filter(|_| !victims.is_empty()) {
        for test in job.events.iter().filter(|event| event.kind == Kind::Unknown).filter_map(lost_test) {
            if let Some(&kind) = victims.get(test) {
                baselines[listed[index].row].learn_victim(test, kind);
                taught.push(index);
            }
        }
    }
    taught.dedup();
    taught
}

/// The test function of a failure whose error no log has.
fn lost_test(event: &Event) -> Option<&str> {
    let is_lost = event.message.is_none() && matches!(event.status, Status::Failed | Status::Error);
    event.test.as_deref().filter(|_| is_lost).map(test_function)
}
