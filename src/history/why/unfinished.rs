//! Runs that did not pass, although none of their jobs says so.

use std::collections::BTreeMap;

use firstfault_report::{Outcome, RuledFault, RuledJob, Ruling};

use super::question::Question;
use crate::store::Attempt;

/// An entry for each such run of the change, in place of the jobs that it lacks; and how many of the first
/// entries are of runs that are still going.
pub(super) fn runs(attempts: &[Attempt], question: &Question<'_>) -> (Vec<RuledJob>, u32) {
    let mut own: Vec<_> = attempts.iter().filter(|attempt| question.runs.contains(&attempt.run)).collect();
    own.retain(|attempt| {
        question.job.is_none() && question.attempt.is_none_or(|last| attempt.attempt <= last)
    });
    own.sort_by_key(|attempt| (attempt.created_at, attempt.run, attempt.attempt));
    let newest: BTreeMap<_, _> = own.iter().map(|&it| ((it.workflow_id, &it.event), it)).collect();
    let rule = |last: &Attempt| {
        let mut outcomes = BTreeMap::new();
        for job in own.iter().filter(|it| it.run == last.run).flat_map(|it| &it.jobs) {
            outcomes.insert(&job.name, job.outcome);
        }
        let has_red_job = last
            .jobs
            .iter()
            .map(|job| job.outcome)
            .chain(outcomes.into_values())
            .any(|it| it != Outcome::Passed);
        let (ruling, reason) = match last.conclusion.as_deref()? {
            "success" | "skipped" | "neutral" => return None,
            _ if last.is_running() => (Ruling::Unknown, "The run has not finished. Ask again when it has."),
            _ if has_red_job => return None,
            "startup_failure" => {
                (Ruling::New, "The run never started. Its workflow's file is probably invalid.")
            }
            "action_required" => (Ruling::Unknown, "The run is waiting for approval, so nothing was tested."),
            "cancelled" => (Ruling::Unknown, "The run was cancelled before all its jobs had run."),
            _ => (Ruling::Unknown, "The run failed, although none of its jobs did."),
        };
        let fault = RuledFault { ruling, reason: reason.to_owned(), ..RuledFault::default() };
        Some(RuledJob {
            id: 0,
            name: last.workflow.clone(),
            url: last.url.clone(),
            ruling,
            faults: vec![fault],
        })
    };
    let (running, ended): (Vec<_>, Vec<_>) = newest.into_values().partition(|last| last.is_running());
    let count = running.len() as u32;
    (running.into_iter().chain(ended).filter_map(rule).collect(), count)
}
