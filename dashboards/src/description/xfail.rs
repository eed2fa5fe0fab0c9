//! One expected failure on one row.

use firstfault_report::{Event, ExpectedFailure, Report, Role, Row, plural};

use super::{
    Depth::{self, *},
    Describer, Description,
};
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

/// What an xfail amounts to.
#[derive(Clone, Copy)]
pub(crate) enum Standing {
    NowPasses,
    HidesOom,
    /// It hides an OOM only when a cascade is under way.
    Victim,
    Expected,
}

impl Standing {
    pub fn of(report: &Report, xfail: &ExpectedFailure) -> Self {
        match xfail {
            ExpectedFailure { now_passes: true, .. } => Self::NowPasses,
            ExpectedFailure { hides_oom: true, .. } => Self::HidesOom,
            _ if example(report, xfail).is_some_and(|event| event.role == Role::Victim) => Self::Victim,
            _ => Self::Expected,
        }
    }

    pub fn badge(self) -> Phrase {
        match self {
            Self::NowPasses => toned(Tone::Good, "NOW PASSES"),
            Self::HidesOom => toned(Tone::Muted, "HIDES OOM"),
            Self::Victim => toned(Tone::Warning, "victim"),
            Self::Expected => toned(Tone::Dim, "expected"),
        }
    }

    fn meaning(self) -> &'static str {
        match self {
            Self::NowPasses => "It passes in each of the row's newest logs, so its mark can go.",
            Self::HidesOom => "An allocation fails here, and the xfail keeps that from turning the job red.",
            Self::Victim => "In its example job, it xfailed because a cascade was under way.",
            Self::Expected => "",
        }
    }
}

/// Its event in its example job.
pub(crate) fn example<'a>(report: &'a Report, xfail: &ExpectedFailure) -> Option<&'a Event> {
    report.jobs.get(xfail.example)?.events.iter().find(|event| event.test.as_deref() == Some(&xfail.test))
}

pub(crate) fn tell(report: &Report, row: &Row, xfail: &ExpectedFailure) -> Description {
    let mut describer = Describer::new(Depth::Full);
    let seen = format!(
        "xfailed in {} and passed in {}, of {}",
        xfail.xfailed,
        xfail.xpassed,
        plural(row.logs, "log")
    );
    let standing = Standing::of(report, xfail);
    describer.say(Glance, "row", [code(&row.name)]);
    describer.say(Glance, "reason", [code(&xfail.reason)]);
    describer.say(Glance, "seen", [plain(seen)]);
    describer.say(Glance, "meaning", [plain(standing.meaning())]);
    Description { badge: standing.badge(), title: code(&xfail.test), facts: describer.facts }
}
