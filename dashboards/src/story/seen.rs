//! How often a family was seen, where, and since when.

use firstfault_report::{Axis, Concentration, Family, Nature, Report, Row, plural, short_sha};

use super::{job, words};
use crate::phrase::{Phrase, code, dim, join, plain, strong};

/// `61 of 99 jobs on va40 since 3f9c2e1, 0 of 53 elsewhere`.
pub(super) fn summary(report: &Report, family: &Family) -> Phrase {
    let inferred = (family.inferred > 0).then(|| dim(format!(" ({} inferred)", family.inferred)));
    let green = (family.nature == Nature::Background).then(|| plain(", green ones too"));
    let jobs = |hits, of| strong(format!("{hits} of {}", plural(of, "job")));
    let rate = match family.explained_by.first() {
        Some(Concentration { inside, outside, .. }) => {
            let since = since(family).map(|commit| plain(" since ") + commit);
            let elsewhere = (outside.of > 0).then(|| plain(format!("; {} elsewhere", words::rate(*outside))));
            jobs(inside.hits, inside.of) + inferred + " on " + place(family) + since + green + elsewhere
        }
        None if report.repository.is_none() => {
            let members = family.members.iter().filter_map(|&index| report.jobs.get(index));
            let logs = strong(format!("{} of {}", family.members.len(), plural(report.jobs.len(), "log")));
            logs + inferred + green + ": " + words::some_of(members.map(job::short_name), 1)
        }
        None => {
            let since = since(family).map(|commit| plain("; it began at ") + commit);
            jobs(family.rate.hits, family.rate.of) + inferred + green + confinement(report, family) + since
        }
    };
    rate + family.fixed_at.as_ref().map(|commit| plain(", fixed at ") + code(short_sha(commit)))
        + family.branch.as_ref().map(|branch| plain(", only on branch ") + code(branch))
}

/// The axis values that explain it: `windows + L4`.
pub(super) fn place(family: &Family) -> Phrase {
    join(family.explained_by.iter().map(|found| axis_value(&found.axis, &found.value)), " + ")
}

pub(super) fn since(family: &Family) -> Option<Phrase> {
    family.first_bad.as_ref().map(|commit| code(short_sha(commit)).linked(family.compare_url.as_deref()))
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
    let is_everywhere = |axis: &Axis| report.rows.iter().all(|row| row.axes.contains(axis));
    let is_shared = |axis: &&Axis| others.iter().all(|row| row.axes.contains(axis)) && !is_everywhere(axis);
    let shared = first.axes.iter().filter(is_shared).map(|it| axis_value(&it.axis, &it.value));
    let shared = join(shared, " + ");
    let detail = match shared.is_empty() {
        // What most rows share, such as the job's name, tells nothing.
        _ if rows.len() * 2 > report.rows.len() => Phrase::default(),
        true => plain(": ") + words::some_of(rows.iter().map(|row| row.name.as_str()), 2),
        false => plain(", all with ") + shared + dim(" (which may be chance)"),
    };
    Some(plain(format!(", on {} of {}", rows.len(), plural(report.rows.len(), "row"))) + detail)
}

/// The value alone, unless it means nothing without its axis.
fn axis_value(axis: &str, value: &str) -> Phrase {
    match value.to_lowercase().as_str() {
        "true" | "false" | "yes" | "no" | "0" | "1" | "" => code(format!("{axis}={value}")),
        _ => code(value),
    }
}
