//! Turns one log's facts, and what is known of its row, into a diagnosis.
//!
//! `ending` finds how the job ended and in which step; `observe` makes an event of each result and restores
//! what a crash lost; `cascade` gives the events their roles; `cause` picks the line to read first, from the
//! events or from the lines that `rank` has weighed; `chain` lists what that brought down; and
//! `verdict` says why memory ran out.

mod baseline;
mod cascade;
mod cause;
mod chain;
mod earlier_error;
mod ending;
mod exit;
mod failed_steps;
mod fingerprint;
mod gate;
mod notes;
mod observe;
mod rank;
mod verdict;

use firstfault_report::{Cascade, Job, Outcome, Role, Session};

pub use self::{
    baseline::Baseline,
    ending::outcome,
    failed_steps::{FailedStep, failed_steps},
    gate::checks_results,
    observe::test_function,
};
use self::{ending::Ending, observe::Observed};
use crate::{Rules, log::Facts};

/// What is known of a job besides its log.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    /// Its name, which can back up other signs that it is a gate.
    pub name: Option<&'a str>,
    /// What other jobs of its row show.
    pub baseline: Option<&'a Baseline>,
    /// How GitHub says that it ended.
    pub outcome: Option<Outcome>,
    /// The messages of its annotations.
    pub annotations: &'a [String],
    /// The rules by which to read them, if there is no log.
    pub rules: Option<&'a Rules>,
    /// Whether to fill in [`Job::explanation`].
    pub explain: bool,
}

/// Diagnoses a job. Pass default facts if it has no log. Ignores `Session::order`.
///
/// The job's identity (its id, row, run, commit and times) is left for the caller to fill in.
pub fn diagnose(facts: &Facts, context: Context<'_>) -> Job {
    let ending = Ending::of(facts, &context);
    let outcome = ending.outcome;
    let mut observed = observe::observe(facts, &context, &ending);
    cascade::assign_roles(&mut observed, facts, &context, outcome);
    let mut job = Job {
        name: facts.job_name.clone().unwrap_or_default(),
        outcome,
        platform: facts.platform.clone(),
        sessions: facts.sessions.iter().map(summarise).collect(),
        ..Job::default()
    };
    cause::choose(&mut job, &mut observed, &ending, facts, &context);
    job.verdict = verdict::judge(&observed, facts);
    job.cascades = cascades(&observed, facts);
    job.notes.extend(notes::notes(&observed, facts, &context));
    job.events = observed.into_iter().map(|it| it.event).collect();
    job
}

fn cascades(observed: &[Observed<'_>], facts: &Facts) -> Vec<Cascade> {
    let onsets = (0..).zip(observed).filter(|(_, it)| it.event.role == Role::Onset);
    let describe = |(index, onset): (u32, &Observed<'_>)| {
        let poison = onset.cascade.and_then(|cascade| cascade.poison).map(Into::into);
        let mut cascade = Cascade::new(index, poison, onset.victims(observed).count() as u32);
        cascade.verdict = verdict::judge_one(onset, observed, facts);
        cascade
    };
    onsets.map(describe).collect()
}

fn summarise(session: &crate::log::Session) -> Session {
    let crate::log::Session { runner, counts, line, planned, finished, .. } = session;
    Session { runner: runner.clone(), counts: *counts, line: *line, planned: *planned, finished: *finished }
}
