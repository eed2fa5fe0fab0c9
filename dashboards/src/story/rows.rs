//! The table of platform rows.

use std::cmp::Reverse;

use firstfault_report::{Report, Row};

use super::words;
use crate::phrase::{Phrase, Tone, code, dim, plain, toned};

/// The headings of [`counts`].
pub(crate) const COUNTS: [&str; 7] =
    ["jobs", "failed", "logs", "crashes", "xfails", "hidden OOMs", "cascades"];

/// The rows, with the most troubled first.
pub(crate) fn ranked(report: &Report) -> Vec<&Row> {
    let mut rows: Vec<_> = report.rows.iter().collect();
    rows.sort_by_key(|row| Reverse((row.failed, row.cascades, row.hidden_ooms)));
    rows
}

pub(crate) fn counts(row: &Row) -> [Phrase; 7] {
    let counts = [
        (row.jobs, Tone::Plain),
        (row.failed, Tone::Bad),
        (row.logs, Tone::Plain),
        (row.crashes, Tone::Fatal),
        (row.xfails, Tone::Plain),
        (row.hidden_ooms, Tone::Muted),
        (row.cascades, Tone::Warning),
    ];
    counts.map(|(count, tone)| toned(if count == 0 { Tone::Dim } else { tone }, count.to_string()))
}

/// Where its cascades most often began: `52% test_a.py::test_b (3 of 4)`.
pub(crate) fn onset(row: &Row) -> Phrase {
    let Some(onset) = row.onsets.first() else { return Phrase::default() };
    onset.percent.map(|percent| plain(format!("{percent}% "))).unwrap_or_default()
        + code(words::short_test(&onset.test))
        + dim(format!(" ({} of {})", onset.jobs, row.cascades))
}
