//! Jobs that exist only to fail when another does.

use super::{ending::Span, rank::Candidate};
use crate::log::{Facts, Purpose};

/// A gate has little to say.
const MOST_LINES: u64 = 60;

/// Names that are only ever given to gates, with everything but their letters left out.
const NAMES: &[&str] = &[
    "allgreen",
    "allsgreen",
    "allchecks",
    "alljobs",
    "allpass",
    "alltestspass",
    "allgood",
    "alldone",
    "allrequired",
    "cisuccess",
    "cipass",
    "cigate",
    "cistatus",
    "ciresult",
    "cicomplete",
    "cidone",
    "statuscheck",
    "checkstatus",
    "requiredchecks",
    "requiredjobs",
    "mergegate",
    "conclusion",
    "finalstatus",
    "testspass",
    "testssuccess",
    "buildsuccess",
    "checkspass",
    "branchprotection",
    "prbuilder",
];

const OTHERS: [&str; 7] = ["job", "jobs", "dependencies", "upstream", "needed", "required", "matrix"];
const FAILED: [&str; 6] = ["failed", "failure", "cancelled", "unsuccessful", "did not", "not all"];

/// What shows that the job failed only because another did, as the end of a sentence.
pub(super) fn sign(
    name: &str,
    span: Option<&Span<'_>>,
    ranked: &[Candidate<'_>],
    facts: &Facts,
) -> Option<&'static str> {
    let by_name = is_gate_name(name).then_some("it is named like a gate, and shows no error of its own");
    let Some(Span { step, .. }) = span else { return by_name };
    let has_own_error =
        ranked.first().is_some_and(|best| best.evidence.is_original() && best.category.is_some());
    let has_other_failure = facts.steps.iter().filter(|step| step.failed()).count() > 1;
    if !facts.sessions.is_empty() || has_own_error || has_other_failure || step.output_lines > MOST_LINES {
        return None;
    }
    // The set-up is a step too.
    let does_nothing_else = facts.steps.len() <= 3;
    match step.purpose {
        Purpose::CheckResults => Some("its script looks at the results of other jobs"),
        Purpose::Install | Purpose::Build | Purpose::Lint | Purpose::Test => None,
        Purpose::Exit if does_nothing_else && step.output_lines == 0 => Some("it does nothing but exit"),
        _ if (does_nothing_else || step.purpose == Purpose::Exit)
            && ranked.iter().any(|it| blames_others(it.text)) =>
        {
            Some("it says that other jobs failed")
        }
        _ => by_name,
    }
}

fn is_gate_name(name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).collect();
    let letters = letters.to_ascii_lowercase();
    NAMES.iter().any(|known| letters.starts_with(known) || letters.ends_with(known))
}

fn blames_others(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.split(|it: char| !it.is_alphabetic()).any(|word| OTHERS.contains(&word))
        && FAILED.iter().any(|word| text.contains(word))
}
