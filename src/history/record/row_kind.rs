//! Tells the jobs that test something from those that only speak of other jobs.

use firstfault_engine::{
    classify::checks_results,
    log::{Facts, Purpose},
};
use firstfault_report::{Job, Outcome};
use rustc_hash::{FxHashMap, FxHashSet};

use super::reading::{Listed, Read};

/// What a row's jobs do. Only those that work are rows of a report, and only their failures form families.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RowKind {
    #[default]
    Work,
    /// It passes if the jobs that it needs did.
    Gate,
    /// It is a test reporter's check run, which GitHub lists among the jobs.
    Reporter,
    /// It runs firstfault.
    Watch,
}

/// The row_kind of each row. Settles which of the jobs only follow from another's failure.
pub fn assign(listed: &[Listed<'_>], read: &[Read], jobs: &mut [Job], rows: usize) -> Vec<RowKind> {
    let mut red = FxHashMap::<_, FxHashSet<_>>::default();
    for it in listed.iter().filter(|it| it.job.outcome != Outcome::Passed) {
        red.entry(&it.attempt.commit).or_default().insert(it.name);
    }
    let mut passes_beside_red = vec![0; rows];
    let mut red_attempts = FxHashSet::default();
    red_attempts.extend(
        listed
            .iter()
            .filter(|it| it.job.outcome == Outcome::Failed)
            .map(|it| (it.attempt.run, it.attempt.attempt)),
    );
    for it in listed.iter().filter(|it| red_attempts.contains(&(it.attempt.run, it.attempt.attempt))) {
        passes_beside_red[it.row] += if it.job.outcome == Outcome::Passed { 1 } else { -1 };
    }
    let mut shown = vec![None; rows];
    for ((it, read), job) in listed.iter().zip(read).zip(jobs) {
        let facts = read.as_ref().and_then(|read| read.as_ref().ok()).map(|digest| &digest.facts);
        let is_reporter = is_reporter(it);
        if job.outcome == Outcome::Failed {
            // Its word is all that shows it to be a gate, and it usually passes whatever the others do.
            let is_independent = passes_beside_red[it.row] > 1 && facts.is_some_and(runs_a_script);
            job.consequence =
                (job.consequence && !is_independent || is_reporter) && red[&it.attempt.commit].len() > 1;
        }
        let row_kind = match (facts, job.outcome) {
            _ if is_reporter => RowKind::Reporter,
            (None, _) | (_, Outcome::Cancelled) => continue,
            (Some(facts), _) if runs_firstfault(facts) => RowKind::Watch,
            (_, Outcome::Failed) if job.consequence => RowKind::Gate,
            (Some(facts), Outcome::Passed) if checks_results(facts) => RowKind::Gate,
            // A green gate may have skipped its only step.
            (Some(facts), Outcome::Passed)
                if facts.steps.iter().skip(1).all(|step| step.output_lines <= 2)
                    && facts.sessions.is_empty() =>
            {
                continue;
            }
            _ => RowKind::Work,
        };
        let row = &mut shown[it.row];
        *row = Some(if row.is_none_or(|earlier| earlier == row_kind) { row_kind } else { RowKind::Work });
    }
    shown.into_iter().map(Option::unwrap_or_default).collect()
}

/// A job that was cancelled in the queue has no runner either, but it asked for one.
fn is_reporter(Listed { job, .. }: &Listed<'_>) -> bool {
    job.seconds.is_none()
        && job.runner.is_none()
        && job.labels.is_empty()
        && job.outcome != Outcome::Cancelled
}

fn runs_a_script(facts: &Facts) -> bool {
    facts
        .steps
        .iter()
        .any(|step| step.failed() && !matches!(step.purpose, Purpose::CheckResults | Purpose::Exit))
}

fn runs_firstfault(facts: &Facts) -> bool {
    let is_firstfault = |command: &str| {
        let program = command.split([' ', '@']).next().unwrap_or_default();
        program.rsplit('/').next() == Some(env!("CARGO_PKG_NAME"))
    };
    let mut others_failed = facts.steps.iter().filter(|step| step.failed() && !is_firstfault(&step.command));
    facts.sessions.is_empty()
        && facts.steps.iter().any(|step| is_firstfault(&step.command))
        && others_failed.next().is_none()
}
