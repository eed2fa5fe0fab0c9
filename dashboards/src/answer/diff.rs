//! What changed since a green job.

use firstfault_report::{
    answer::{Diff, SlowerStep, Versions},
    plural,
};

use super::{
    Sheet,
    words::{address, duration, origin},
};
use crate::{
    description::words,
    phrase::{Phrase, code, dim, join, plain, sentence, strong},
    sheet::Section,
};

/// How a job differs from a green one.
pub fn diff(diff: &Diff) -> Sheet {
    const LINES: usize = 25;
    let facts = [("this job", origin(&diff.job))].into_iter().chain(changes(diff));
    let sections = vec![Section::facts(facts), new_lines(diff).showing(LINES)];
    Sheet { title: strong("What changed in ") + code(&diff.job.name).clip(100), sections, ..Sheet::default() }
}

/// All but the new lines.
pub(super) fn changes(diff: &Diff) -> Vec<(&'static str, Phrase)> {
    const NAMED: usize = 5;
    let gap = diff.job.started_at.zip(diff.green.started_at).map(|(job, green)| {
        let side = if green <= job { "earlier" } else { "later" };
        dim(format!(" ({} {side})", duration(job.duration_since(green).abs().as_secs_f64())))
    });
    let commits = match (&diff.job.commit, &diff.green.commit) {
        (Some(own), Some(green)) if own == green => plain("none: both jobs tested the same commit"),
        _ => address(diff.compare_url.as_deref()),
    };
    let runner = diff.green.runner.as_ref().zip(diff.job.runner.as_ref()).filter(|(green, own)| green != own);
    let step = |step: &SlowerStep| {
        let [now, before] = [step.seconds, step.green_seconds].map(|seconds| duration(seconds as f64));
        ("slower", plain(format!("{before} to {now}, ")) + words::quote(Some(step.line), &step.command))
    };
    let mut facts = vec![("green job", origin(&diff.green) + gap), ("commits", commits)];
    facts.extend(runner.map(|(green, own)| ("runner", code(green) + " to " + code(own))));
    facts.extend(versions(&diff.versions));
    for (label, tests) in [("new tests", &diff.new_tests), ("tests gone", &diff.gone_tests)] {
        facts.push((label, words::some_of(tests.iter().map(String::as_str), NAMED)));
    }
    facts.extend(diff.slower_steps.iter().map(step));
    facts.extend(diff.notes.iter().map(|note| ("note", sentence(note))));
    facts
}

/// A few to a line, since a rebuilt image can change hundreds.
fn versions(changes: &[Versions]) -> Vec<(&'static str, Phrase)> {
    const NAMED: usize = 8;
    let told = |change: &Versions| match (&change.from, &change.to) {
        (Some(from), Some(to)) => ("versions", code(&change.name) + " " + code(from) + " to " + code(to)),
        (None, version) => ("added", code(&change.name) + version.as_ref().map(|it| code(it).after(" "))),
        (Some(version), None) => ("removed", code(&change.name) + " " + code(version)),
    };
    let of_label = |label: &'static str| {
        let mut all = changes.iter().map(told).filter(|(own, _)| *own == label).map(|(_, words)| words);
        let named = join(all.by_ref().take(NAMED), ", ");
        (
            label,
            named + Some(all.count()).filter(|&rest| rest > 0).map(|rest| plain(format!(" and {rest} more"))),
        )
    };
    ["versions", "added", "removed"].map(of_label).into()
}

fn new_lines(diff: &Diff) -> Section {
    match diff.new_line_count {
        None => Section::words([]),
        Some(0) => Section::words([plain("No line is new, apart from numbers, times, addresses and order.")]),
        Some(count) => Section::log("new line", &diff.new_lines).out_of(count as usize).headed_by(
            strong(plural(count, "new line")) + dim(", ignoring numbers, times, addresses and order"),
        ),
    }
}
