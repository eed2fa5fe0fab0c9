//! How often a family was seen, where, and since when.

use std::collections::BTreeSet;

use firstfault_report::{Concentration, Family, Nature, Report, Row, Standing, plural, short_sha};

use super::{job, words};
use crate::phrase::{Phrase, code, dim, join, plain, strong};

/// `61 of 99 jobs on va40; 0 of 53 elsewhere; since 3f9c2e1 (2026-03-01)`.
pub(super) fn summary(report: &Report, family: &Family) -> Phrase {
    let inferred = (family.inferred > 0).then(|| dim(format!(" ({} inferred)", family.inferred)));
    let green = (family.nature == Nature::Background).then(|| plain(", green ones too"));
    let jobs = |hits, of| strong(format!("{hits} of {}", plural(of, "job")));
    let rate = match family.explained_by.first() {
        Some(Concentration { inside, outside, .. }) if family.runner.is_some() => {
            let (noun, whose, them) = if family.explained_by.len() > 1 {
                ("runners", "their", "them")
            } else {
                ("runner", "its", "it")
            };
            let advice = family
                .runner
                .as_ref()
                .filter(|runner| runner.drain)
                .map(|_| plain(format!(": drain {them}")));
            let siblings = plain(format!("; {} on {whose} siblings", words::rate(*outside)));
            jobs(inside.hits, inside.of)
                + plain(format!(" on the {noun} "))
                + place(report, family)
                + siblings
                + advice
        }
        Some(Concentration { inside, outside, .. }) => {
            let elsewhere = (outside.of > 0).then(|| plain(format!("; {} elsewhere", words::rate(*outside))));
            jobs(inside.hits, inside.of) + inferred + " on " + place(report, family) + green + elsewhere
        }
        None if report.repository.is_none() => {
            let members = family.members.iter().filter_map(|&index| report.jobs.get(index));
            let logs = strong(format!("{} of {}", family.members.len(), plural(report.jobs.len(), "log")));
            logs + inferred + green + ": " + words::some_of(members.map(job::short_name), 1)
        }
        None => jobs(family.rate.hits, family.rate.of) + inferred + green + confinement(report, family),
    };
    rate + onset(report, family).map(|onset| plain("; ") + onset)
        + family.fixed_at.as_ref().map(|commit| plain(", fixed at ") + code(short_sha(commit)))
        + family.branch.as_ref().map(|branch| plain(", only on branch ") + code(branch))
}

/// The axis values that explain it: `windows + L4`.
pub(super) fn place(report: &Report, family: &Family) -> Phrase {
    let row =
        |found: &Concentration| report.rows.iter().find(|row| found.axis == "row" && row.id == found.value);
    let term =
        |found| row(found).map_or_else(|| axis_value(&found.axis, &found.value), |row| code(&row.name));
    join(family.explained_by.iter().map(term), " + ")
}

/// Its first bad commit, or else the day on which something else changed.
pub(super) fn since(family: &Family) -> Option<Phrase> {
    match &family.first_bad {
        Some(commit) => Some(code(short_sha(commit)).linked(family.compare_url.as_deref())),
        None if family.standing == Some(Standing::Backlog) => Some(dim("before")),
        None if family.standing == Some(Standing::Blocking) || !family.environment.is_empty() => {
            family.first_seen.map(|time| plain(words::day(time)))
        }
        None => None,
    }
}

fn onset(report: &Report, family: &Family) -> Option<Phrase> {
    let tested = |commit| report.runs.iter().find(|run| run.commit == commit)?.created_at;
    let since = plain("since ") + since(family)?;
    Some(match family.first_bad.as_deref() {
        Some(commit) => {
            let is_older =
                family.nature == Nature::Flaky && family.rise.is_some() && family.first_seen < tested(commit);
            plain(if is_older { "more often " } else { "" })
                + since
                + tested(commit).map(|time| plain(format!(" ({})", words::day(time))))
        }
        None if family.standing == Some(Standing::Backlog) => {
            plain("broken since before ") + family.first_seen.map(|time| plain(words::day(time)))
        }
        None => since,
    })
}

/// The statistics behind one explaining value.
pub(super) fn axis(found: &Concentration) -> Phrase {
    let rivals = found.confounded_with.iter().map(|rival| code(format!("{}={}", rival.axis, rival.value)));
    let p =
        if found.p_value < 0.001 { "p under 0.001".to_owned() } else { format!("p = {:.3}", found.p_value) };
    let interval = format!("{:.0}% to {:.0}%", found.inside.low * 100.0, found.inside.high * 100.0);
    code(format!("{}={}", found.axis, found.value))
        + plain(format!(": {interval} of its jobs (95% interval), {p}"))
        + join(rivals, ", ").after("; cannot be told from ")
}

/// The rows that it was seen on, commonest first.
pub(super) fn rows<'a>(report: &'a Report, family: &'a Family) -> impl Iterator<Item = &'a Row> {
    family.rows.iter().filter_map(|id| report.rows.iter().find(|row| row.id == *id))
}

/// Where a family that no axis explains was seen, unless that is everywhere.
fn confinement(report: &Report, family: &Family) -> Option<Phrase> {
    let rows: Vec<_> = rows(report, family).collect();
    let (first, others) = rows.split_first().filter(|_| rows.len() < report.rows.len())?;
    if others.is_empty() {
        return Some(plain(", only on ") + code(&first.name));
    }
    let names: BTreeSet<_> = rows.iter().map(|row| row.name.as_str()).collect();
    let is_few = names.len() <= 3 && rows.len() * 2 <= report.rows.len();
    let detail = is_few.then(|| plain(": ") + join(names.into_iter().map(code), ", "));
    Some(plain(format!(", on {} of {}", rows.len(), plural(report.rows.len(), "row"))) + detail)
}

/// The value alone, unless it means nothing without its axis.
fn axis_value(axis: &str, value: &str) -> Phrase {
    match value.to_lowercase().as_str() {
        "true" | "false" | "yes" | "no" | "0" | "1" | "" => code(format!("{axis}={value}")),
        _ => code(value),
    }
}
