//! Takes a job through each stage, and fills in its report.

use firstfault_report::{Cascade, Job, Role, Session};

use super::{
    cascade, cause,
    context::Context,
    events::{self, Observed},
    outcome::JobEnd,
    remarks, sentences, verdict,
};
use crate::log::Facts;

/// Diagnoses a job. Pass default facts if it has no log. Ignores `Session::order`.
///
/// The job's identity (its id, row, run, commit and times) is left for the caller to fill in.
pub fn diagnose(facts: &Facts, context: Context<'_>) -> Job {
    let end = JobEnd::of(facts, &context);
    let mut observed = events::observe(facts, &context, &end);
    cascade::assign_roles(&mut observed, facts, &context, end.outcome);
    let mut job = Job {
        name: facts.job_name.clone().unwrap_or_default(),
        outcome: end.outcome,
        platform: facts.platform.clone(),
        sessions: facts.sessions.iter().map(summarise).collect(),
        ..Job::default()
    };
    let (reasons, mut remarks) = cause::choose(&mut job, &mut observed, &end, facts, &context);
    remarks.extend(remarks::on_events(&observed, facts, &context));
    job.explanation = reasons.iter().map(sentences::explanation).collect();
    job.notes = remarks.iter().map(sentences::note).collect();
    job.verdict = verdict::judge(&observed, facts).map(sentences::verdict);
    job.cascades = cascades(&observed, facts);
    job.events = observed.into_iter().map(|it| it.event).collect();
    job
}

fn cascades(observed: &[Observed<'_>], facts: &Facts) -> Vec<Cascade> {
    let onsets = (0..).zip(observed).filter(|(_, it)| it.event.role == Role::Onset);
    let describe = |(index, onset): (u32, &Observed<'_>)| {
        let poison = onset.cascade.and_then(|cascade| cascade.poison).map(Into::into);
        let mut cascade = Cascade::new(index, poison, onset.victims(observed).count() as u32);
        cascade.verdict = verdict::judge_one(onset, observed, facts).map(sentences::verdict);
        cascade
    };
    onsets.map(describe).collect()
}

fn summarise(session: &crate::log::Session) -> Session {
    let crate::log::Session { runner, counts, line, planned, finished, .. } = session;
    Session { runner: runner.clone(), counts: *counts, line: *line, planned: *planned, finished: *finished }
}
