//! Puts what `reproduce` has proved in place of what the history suspected.

use firstfault_report::{Conclusion, Family, Report, Reproduction, Suspect, plural};

use super::mask;

/// Adds results, oldest first, to a report. A family's newest culprits become its suspects.
pub(crate) fn apply(report: &mut Report, mut results: Vec<Reproduction>) {
    results.iter_mut().for_each(mask_result);
    for family in &mut report.families {
        let own: Vec<_> = results
            .iter()
            .filter(|result| family.ids().any(|id| result.family.as_deref() == Some(id)))
            .collect();
        let is_answer = |result: &&Reproduction| {
            matches!(result.conclusion, Conclusion::Culprits | Conclusion::FailsAlone)
        };
        if let Some(at) = own.iter().rposition(is_answer) {
            let verified = own[at..]
                .iter()
                .rfind(|it| matches!(it.conclusion, Conclusion::Fixed | Conclusion::NotFixed));
            convict(family, own[at], verified.copied());
        }
    }
    report.reproductions = results;
}

fn convict(family: &mut Family, result: &Reproduction, verified: Option<&Reproduction>) {
    let suspect = |test: &String| {
        let clue = result.clues.iter().find(|clue| clue.test == *test);
        let reason = clue.map_or("the fault does not strike without it", |clue| &clue.text);
        Suspect { test: test.clone(), reason: format!("proved culprit: {reason}"), ..Default::default() }
    };
    family.suspects = result.culprits.iter().map(suspect).collect();
    let since = verified.map(|it| format!(" Since then: {}", it.summary)).unwrap_or_default();
    let runs = plural(result.runs, "run");
    family.suspects_basis =
        Some(format!("Proved by `firstfault reproduce` in {runs}. {}{since}", result.summary));
}

fn mask_result(result: &mut Reproduction) {
    let Reproduction { victim, error, summary, culprits, also_needed, clues, command, notes, .. } = result;
    let clues = clues.iter_mut().flat_map(|clue| [&mut clue.test, &mut clue.text]);
    let lists = [culprits, also_needed, notes].into_iter().flatten();
    [victim, summary].into_iter().chain(error).chain(command).chain(lists).chain(clues).for_each(mask);
}
