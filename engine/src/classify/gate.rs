//! Jobs that exist only to fail when another does.

use super::{rank::Candidate, step_span::Span};
use crate::log::{Facts, Purpose};

/// A gate has little to say.
const MOST_LINES: u64 = 60;

/// Words in the names of gates. They back up what a job says, and prove nothing by themselves.
const NAMES: [&str; 8] = ["all", "gate", "status", "result", "results", "required", "conclusion", "success"];

/// Words for the other jobs of a run. The second sort could be said of anything, unless a kind of job follows.
const OTHERS: [&str; 4] = ["job", "jobs", "dependencies", "upstream"];
const AWAITED: [&str; 3] = ["needed", "required", "matrix"];
const KINDS_OF_JOB: [&str; 5] = ["check", "build", "test", "status", "workflow"];
const FAILED: [&str; 6] = ["failed", "failure", "cancelled", "unsuccessful", "did not", "not all"];

/// What shows that a job failed only because another did.
#[derive(Clone, Copy)]
pub(super) enum Sign {
    ChecksResults,
    OnlyExits,
    BlamesOthers,
}

pub(super) fn sign(
    name: &str,
    span: Option<&Span<'_>>,
    ranked: &[Candidate<'_>],
    facts: &Facts,
) -> Option<Sign> {
    let Span { step, .. } = span?;
    let has_own_error =
        ranked.first().is_some_and(|best| best.evidence.is_original() && best.category.is_some());
    let has_other_failure = facts.steps.iter().filter(|step| step.failed()).count() > 1;
    if !facts.sessions.is_empty() || has_own_error || has_other_failure || step.output_lines > MOST_LINES {
        return None;
    }
    // The set-up is a step too.
    let does_nothing_else = facts.steps.len() <= 3;
    match step.purpose {
        Purpose::CheckResults => Some(Sign::ChecksResults),
        Purpose::Install | Purpose::Build | Purpose::Lint | Purpose::Test => None,
        Purpose::Exit if does_nothing_else && step.output_lines == 0 => Some(Sign::OnlyExits),
        _ if (does_nothing_else || step.purpose == Purpose::Exit || is_gate_name(name))
            && ranked.iter().any(|it| blames_others(it.text)) =>
        {
            Some(Sign::BlamesOthers)
        }
        _ => None,
    }
}

/// Whether a job does little but look at the results of others, whatever they were.
pub fn checks_results(facts: &Facts) -> bool {
    /// The set-up, a checkout, the check, and the closing steps.
    const MOST_STEPS: usize = 6;
    let mut after_set_up = facts.steps.iter().skip(1);
    facts.sessions.is_empty()
        && facts.steps.len() <= MOST_STEPS
        && facts.steps.iter().any(|step| step.purpose == Purpose::CheckResults)
        && after_set_up.all(|step| step.output_lines <= MOST_LINES)
}

fn is_gate_name(name: &str) -> bool {
    name.split(|it: char| !it.is_alphabetic()).any(|word| NAMES.contains(&word.to_ascii_lowercase().as_str()))
}

pub(super) fn blames_others(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let words: Vec<_> = text.split(|it: char| !it.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let is_awaited = |pair: &[&str]| {
        AWAITED.contains(&pair[0]) && KINDS_OF_JOB.iter().any(|kind| pair[1].starts_with(kind))
    };
    (words.iter().any(|word| OTHERS.contains(word)) || words.windows(2).any(is_awaited))
        && FAILED.iter().any(|word| text.contains(word))
        && !text.contains("failed to ")
}
