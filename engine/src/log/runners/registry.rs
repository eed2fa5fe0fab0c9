//! The list of test runners.

use super::{
    cargo_test, ctest,
    edge::{Edge, Edges},
    go_test, googletest, gradle, jest, maven, nextest, playwright, pytest,
    runner::Runner,
    unittest, vitest,
};

/// A runner's name in reports, its `open`, its `EDGES` and its `OPENINGS`.
pub(super) type Listed =
    (&'static str, fn(&str) -> Option<Box<dyn Runner>>, &'static [Edge], &'static [&'static str]);

/// If a line opens the sessions of two, the earlier has it.
pub(super) const RUNNERS: &[Listed] = &[
    ("pytest", pytest::open, pytest::EDGES, pytest::OPENINGS),
    ("googletest", googletest::open, googletest::EDGES, googletest::OPENINGS),
    ("ctest", |text| ctest::open(text, opened_by), ctest::EDGES, ctest::OPENINGS),
    ("cargo test", cargo_test::open, cargo_test::EDGES, cargo_test::OPENINGS),
    ("nextest", nextest::open, nextest::EDGES, nextest::OPENINGS),
    ("go test", go_test::open, go_test::EDGES, go_test::OPENINGS),
    ("unittest", unittest::open, unittest::EDGES, unittest::OPENINGS),
    ("jest", jest::open, jest::EDGES, jest::OPENINGS),
    ("vitest", vitest::open, vitest::EDGES, vitest::OPENINGS),
    ("playwright", playwright::open, playwright::EDGES, playwright::OPENINGS),
    ("maven", maven::open, maven::EDGES, maven::OPENINGS),
    ("gradle", gradle::open, gradle::EDGES, gradle::OPENINGS),
];

static EDGES: Edges = {
    let (mut edges, mut index) = (Edges::NONE, 0);
    while index < RUNNERS.len() {
        edges.add(index, RUNNERS[index].2);
        index += 1;
    }
    edges
};

/// Whether a line may open a session. Nearly every line of every log is asked about, and few do.
#[inline(always)]
pub(super) fn may_open(text: &str) -> bool {
    EDGES.fitting(text) != 0
}

/// The runner whose session a line opens, and its name in reports.
pub(super) fn opened_by(text: &str) -> Option<(&'static str, Box<dyn Runner>)> {
    let mut fitting = EDGES.fitting(text);
    while let Some(&(name, open, ..)) = RUNNERS.get(fitting.trailing_zeros() as usize) {
        if let Some(runner) = open(text) {
            return Some((name, runner));
        }
        fitting &= fitting - 1;
    }
    None
}

/// Words of the lines that open sessions, in any case and of five bytes or more. Only a line with one of them
/// is looked at for a launcher's prefix.
pub fn openings() -> impl Iterator<Item = &'static str> {
    RUNNERS.iter().flat_map(|&(.., openings)| openings).copied()
}

pub fn opens_session(text: &str) -> bool {
    opened_by(text).is_some()
}
