//! One page on a failure, for someone who has not seen its log.

use firstfault_report::{
    Family, Report,
    answer::{Brief, Diff, JobRef, LogLine},
};

use super::{Sheet, diff, words::origin};
use crate::{
    description::{Depth, Fact, chain, family, job, lookup, words},
    phrase::{code, dim, plain, sentence, strong},
    sheet::Section,
};

/// The labels of a job's facts that are about what followed the first fault, or has nothing to do with it.
const FALLOUT: [&str; 4] = ["victims", "death", "background", "hidden"];
/// Those that the brief says in its own way.
const REPLACED: [&str; 3] = ["file", "run", "chain"];

const OTHER_JOBS: usize = 5;

/// A brief, with the report that it was made from.
pub fn brief(report: &Report, brief: &Brief) -> Sheet {
    let description = job::tell(report, &brief.diagnosis, Depth::Summary);
    let facts = description.facts.iter().filter(|fact| !REPLACED.contains(&fact.label));
    let (fallout, first): (Vec<_>, Vec<_>) = facts.partition(|fact| FALLOUT.contains(&fact.label));
    let mut sections = vec![
        Section::of_description(first).headed("What broke first").showing(30),
        chain(brief).headed("The chain, from the first fault to the job's end").showing(30),
        Section::log("traceback line", &brief.traceback).headed("The first fault in the log").showing(60),
        Section::of_description(fallout).headed("Not the cause: consequences and background").showing(10),
        Section::log("other error line", &brief.other_errors).headed("Other errors in the log").showing(12),
    ];
    for (nth, family) in brief.families.iter().enumerate().filter(|_| report.repository.is_some()) {
        sections.extend(history(report, family).map(|section| section.nth_of(nth, 2)));
    }
    sections.extend(brief.diff.iter().flat_map(|diff| changes(brief, diff)));
    sections.extend(reproduction(brief));
    let other = |job: &JobRef| vec![plain(job.id.unwrap_or_default().to_string()), code(&job.name)];
    sections.extend([
        Section::log("closing line", &brief.ending).headed("How the step ended").showing(10),
        Section::table("other job", ["job", "name"], brief.other_failures.iter().take(OTHER_JOBS).map(other))
            .out_of(brief.other_failures.len())
            .headed("Also failed in this attempt")
            .showing(3),
        Section::words(brief.gaps.iter().map(sentence)).headed("Not known"),
    ]);
    let title = job::badge(&brief.diagnosis) + ": " + code(&brief.job.name).clip(100);
    Sheet { title, lead: origin(&brief.job), sections, ..Sheet::default() }
}

/// Each link with its line, unless the cause is the only one.
fn chain(brief: &Brief) -> Section {
    let links = Some(&brief.diagnosis.chain).filter(|links| links.len() > 1).into_iter().flatten();
    Section::facts(links.enumerate().map(|(at, link)| {
        let told = chain::link(link, at == 0);
        match at {
            // The cause is quoted above.
            0 => ("first", told + link.line.map(|line| dim(format!(", at line {line}")))),
            _ => ("then, as a result", told + ", " + words::quote(link.line, &link.text).clip(200)),
        }
    }))
}

fn history(report: &Report, family: &Family) -> [Section; 2] {
    let description = family::tell(report, family, Depth::Summary);
    // The job's own facts have said these, of the job at hand.
    let is_told = |fact: &&Fact| {
        ["example", "chain", "note", "mechanism", "evidence", "remedy", "to settle"].contains(&fact.label)
    };
    let (suspects, rest): (Vec<_>, Vec<_>) = description
        .facts
        .iter()
        .filter(|fact| !is_told(fact))
        .partition(|fact| ["suspects", "commits"].contains(&fact.label));
    let id = dim(" (family ") + code(lookup::short_id(report, family)) + dim(")");
    let heading = strong("History: ") + description.badge.clone() + " " + code(&family.title) + id;
    [
        Section::of_description(rest).headed_by(heading).showing(15),
        Section::of_description(suspects).headed("Suspects").showing(6),
    ]
}

/// The diff, with a few of the new lines that led up to the failure.
fn changes(brief: &Brief, diff: &Diff) -> [Section; 2] {
    const LINES: usize = 8;
    // What comes after the first fault is new because of it.
    let start = brief.traceback.first().map_or(u64::MAX, |line| line.line);
    let start = brief
        .diagnosis
        .events
        .iter()
        .filter(|it| it.status.is_failure())
        .map(|it| it.line)
        .fold(start, u64::min);
    let is_shown =
        |new: &LogLine| brief.other_errors.iter().chain(&brief.ending).any(|it| it.line == new.line);
    let mut lines: Vec<_> =
        diff.new_lines.iter().filter(|it| it.line < start && !is_shown(it)).cloned().collect();
    let total = lines.len();
    lines.sort_by_key(|line| line.rank);
    lines.truncate(LINES);
    lines.iter_mut().zip(0..).for_each(|(line, rank)| line.rank = rank);
    lines.sort_by_key(|line| line.line);
    [
        Section::facts(diff::changes(diff)).headed("What changed since the nearest green job").showing(12),
        Section::log("new line", &lines)
            .out_of(total)
            .headed("New lines before the first fault")
            .showing(LINES / 2),
    ]
}

fn reproduction(brief: &Brief) -> [Section; 2] {
    let command = |command: &Option<String>| command.as_ref().map(code).unwrap_or_default();
    let facts = Section::facts([
        ("commit", command(&brief.job.commit)),
        ("proved to show it", command(&brief.proved_command)),
        ("test order", code(brief.shuffle.join(" "))),
        ("the test alone", command(&brief.test_command)),
        ("replay and shrink", command(&brief.replay_command)),
    ]);
    let script = Section::log("script line", &brief.script).showing(10);
    let heading = if facts.is_empty() { "To reproduce it, the step's script" } else { "The step's script" };
    [facts.headed("To reproduce it"), script.headed(heading)]
}
