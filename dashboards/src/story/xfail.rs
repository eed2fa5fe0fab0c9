//! One expected failure on one row.

use firstfault_report::{ExpectedFailure, Report, Row, plural};

use super::{Depth, Depth::*, Story, Teller};
use crate::phrase::{Phrase, Tone, code, plain, toned};

/// Each row's xfails, as indexes of the row and of the xfail: hidden OOMs, those that now pass, the rest.
pub(crate) fn ranked(report: &Report) -> Vec<(usize, usize)> {
    let of_row =
        |(index, row): (usize, &Row)| (0..row.expected_failures.len()).map(move |xfail| (index, xfail));
    let mut all: Vec<_> = report.rows.iter().enumerate().flat_map(of_row).collect();
    all.sort_by_key(|&(row, xfail)| {
        let xfail = &report.rows[row].expected_failures[xfail];
        (!xfail.hides_oom, !xfail.now_passes)
    });
    all
}

pub(crate) fn status(xfail: &ExpectedFailure) -> (Tone, &'static str) {
    match (xfail.now_passes, xfail.hides_oom) {
        (true, _) => (Tone::Good, "NOW PASSES"),
        (_, true) => (Tone::Muted, "HIDES OOM"),
        _ => (Tone::Dim, "expected"),
    }
}

pub(crate) fn badge(xfail: &ExpectedFailure) -> Phrase {
    let (tone, words) = status(xfail);
    toned(tone, words)
}

pub(crate) fn tell(row: &Row, xfail: &ExpectedFailure) -> Story {
    let mut teller = Teller::new(Depth::Full);
    let seen = format!(
        "xfailed in {} and passed in {}, of {}",
        xfail.xfailed,
        xfail.xpassed,
        plural(row.logs, "log")
    );
    let advice = match (xfail.now_passes, xfail.hides_oom) {
        (true, _) => "It passes in each of the row's newest logs, so its mark can go.",
        (_, true) => "An allocation fails here, and the xfail keeps that from turning the job red.",
        _ => "",
    };
    teller.say(Glance, "row", [code(&row.name)]);
    teller.say(Glance, "reason", [code(&xfail.reason)]);
    teller.say(Glance, "seen", [plain(seen)]);
    teller.say(Glance, "meaning", [plain(advice)]);
    Story { badge: badge(xfail), title: code(&xfail.test), facts: teller.facts }
}
