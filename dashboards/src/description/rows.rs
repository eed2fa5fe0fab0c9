//! The table of platform rows.

use firstfault_report::{Report, Row, Run, plural, short_sha};

use super::words;
use crate::{
    grid::Group,
    phrase::{Phrase, Tone, code, dim, join, plain, strong, toned},
};

/// The headings of [`cells`].
pub(crate) const HEADINGS: [&str; 9] =
    ["row", "jobs", "failed", "logs", "crashes", "xfails", "hidden OOMs", "cascades", "began at"];

/// Its name, its totals and where its cascades began.
pub(crate) fn cells(row: &Row) -> [Phrase; 9] {
    let count = |count: u32, tone| toned(if count == 0 { Tone::Dim } else { tone }, count.to_string());
    [
        code(&row.name),
        count(row.jobs, Tone::Plain),
        count(row.failed, Tone::Bad),
        count(row.logs, Tone::Plain),
        count(row.crashes, Tone::Fatal),
        count(row.xfails, Tone::Plain),
        count(row.hidden_ooms, Tone::Muted),
        count(row.cascades, Tone::Warning),
        onset(row, usize::MAX),
    ]
}

/// Where its cascades most often began, in `width` columns: `52% test_a.py::test_b (3 of 4)`.
pub(crate) fn onset(row: &Row, width: usize) -> Phrase {
    let Some(onset) = row.onsets.first() else { return Phrase::default() };
    let percent = onset.percent.map(|percent| plain(format!("{percent}% "))).unwrap_or_default();
    let count = dim(format!(" ({} of {})", onset.jobs, row.cascades));
    let room = width.saturating_sub(percent.width() + count.width());
    // The start of its name says more than its parameters do.
    percent + words::fitted_test(&onset.test, room, Phrase::clip) + count
}

/// `gpu = L4  30 of 80 jobs failed`.
pub(crate) fn group_heading(axis: &str, group: &Group) -> Phrase {
    let name = group.value.as_ref().map_or_else(|| format!("no {axis}"), |value| format!("{axis} = {value}"));
    strong(name) + dim(format!("  {} of {} failed", group.failed, plural(group.jobs, "job")))
}

/// `run 9, 2026-01-02, 3f9c2e1 on main: Its title`.
pub(crate) fn run(run: &Run) -> Phrase {
    let day = run.created_at.map(|time| plain(time.strftime("%Y-%m-%d").to_string()));
    let commit =
        code(short_sha(&run.commit)) + run.branch.as_ref().map(|branch| plain(" on ") + code(branch));
    let about =
        join([Some(plain(format!("run {}", run.number))), day, Some(commit)].into_iter().flatten(), ", ");
    join([about, plain(&run.title)], ": ")
}

/// The rows' names without the job's own, if they all have the same: `a, b` for `test (a, b)`.
pub(crate) fn short_names(report: &Report) -> Vec<String> {
    let split = |row: &Row| {
        let (job, axes) = row.name.strip_suffix(')')?.split_once(" (")?;
        Some((job.to_owned(), axes.to_owned()))
    };
    match report.rows.iter().map(split).collect::<Option<Vec<_>>>() {
        Some(parts) if parts.windows(2).all(|pair| pair[0].0 == pair[1].0) => {
            parts.into_iter().map(|it| it.1).collect()
        }
        _ => report.rows.iter().map(|row| row.name.clone()).collect(),
    }
}
