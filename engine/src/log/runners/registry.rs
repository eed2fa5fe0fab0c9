//! The list of test runners. A new one goes into both [`opened_by`] and [`openings`].

use super::{
    cargo_test, ctest, go_test, googletest, gradle, jest, maven, nextest, playwright, pytest, runner::Runner,
    unittest, vitest,
};

/// The runner whose session a line opens, and its name in reports.
///
/// It sees nearly every line of every log, so each `open` must be quick. Calling them through a table would
/// keep them from being inlined, and take three times as long.
pub(super) fn opened_by(text: &str) -> Option<(&'static str, Box<dyn Runner>)> {
    let named = |name, runner: Option<_>| runner.map(|runner| (name, runner));
    named("pytest", pytest::open(text))
        .or_else(|| named("googletest", googletest::open(text)))
        .or_else(|| named("ctest", ctest::open(text, opened_by)))
        .or_else(|| named("cargo test", cargo_test::open(text)))
        .or_else(|| named("nextest", nextest::open(text)))
        .or_else(|| named("go test", go_test::open(text)))
        .or_else(|| named("unittest", unittest::open(text)))
        .or_else(|| named("jest", jest::open(text)))
        .or_else(|| named("vitest", vitest::open(text)))
        .or_else(|| named("playwright", playwright::open(text)))
        .or_else(|| named("maven", maven::open(text)))
        .or_else(|| named("gradle", gradle::open(text)))
}

/// Words of the lines that open sessions, in any case and of five bytes or more. Only a line with one of them
/// is looked at for a launcher's prefix.
pub fn openings() -> impl Iterator<Item = &'static str> {
    let all = [
        pytest::OPENINGS,
        googletest::OPENINGS,
        ctest::OPENINGS,
        cargo_test::OPENINGS,
        nextest::OPENINGS,
        go_test::OPENINGS,
        unittest::OPENINGS,
        jest::OPENINGS,
        vitest::OPENINGS,
        playwright::OPENINGS,
        maven::OPENINGS,
        gradle::OPENINGS,
    ];
    all.into_iter().flatten().copied()
}

pub fn opens_session(text: &str) -> bool {
    opened_by(text).is_some()
}
