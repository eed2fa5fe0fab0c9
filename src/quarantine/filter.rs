//! Names the quarantined tests in a runner's own language, so that they can run in a step of their own.

use anyhow::{Result, bail};
use jiff::civil::Date;

use super::{
    Entry, File,
    matching::{distinct, has_row},
};

/// A runner that a filter can be written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Runner {
    /// For --gtest_filter
    Googletest,
    /// For -E, or with --only for -R
    Ctest,
    /// For -E
    Nextest,
}

impl Runner {
    fn runs(self, entry: &Entry) -> bool {
        matches!(
            (self, entry.excuse.runner.as_deref()),
            (_, None)
                | (Self::Googletest, Some("googletest"))
                | (Self::Ctest, Some("ctest"))
                | (Self::Nextest, Some("nextest" | "cargo test"))
        )
    }
}

/// The filter that leaves out the tests which are quarantined on a row, or that leaves `only` them.
pub fn filter(file: &File, runner: Runner, row: &str, only: bool, today: Date) -> Result<String> {
    let applies =
        |entry: &&Entry| entry.is_in_force(today) && runner.runs(entry) && has_row(&entry.excuse, row);
    let tests =
        distinct(file.entries.iter().filter(applies).flat_map(|it| &it.excuse.tests).map(String::as_str));
    if let Some(test) = tests.iter().find(|test| test.contains(char::is_control)) {
        bail!("no filter can name {test:?}, which has a control character");
    }
    let each = |name: fn(&str) -> String, or: &str| Vec::from_iter(tests.iter().map(|it| name(it))).join(or);
    Ok(match (runner, tests.is_empty(), only) {
        (Runner::Googletest, true, false) => "*".to_owned(),
        (Runner::Googletest, true, true) => "-*".to_owned(),
        // It has no escapes, so any one character stands in for one of its own signs.
        (Runner::Googletest, false, _) => {
            format!("{}{}", if only { "" } else { "-" }, each(|test| test.replace([':', '-', '*'], "?"), ":"))
        }
        (Runner::Ctest, true, _) => "^$".to_owned(),
        (Runner::Ctest, false, _) => format!("^({})$", each(|test| escaped(test, r"\^$.|?*+()[]"), "|")),
        (Runner::Nextest, true, false) => "all()".to_owned(),
        (Runner::Nextest, true, true) => "none()".to_owned(),
        (Runner::Nextest, false, false) => format!("not ({})", each(nextest, " | ")),
        (Runner::Nextest, false, true) => each(nextest, " | "),
    })
}

/// nextest puts a test's binary before its name, and `cargo test` does not.
fn nextest(test: &str) -> String {
    let equal = |name: &str| escaped(name, r"\),");
    match test.split_once(' ') {
        Some((binary, name)) => format!("(binary_id(={}) & test(={}))", equal(binary), equal(name)),
        None => format!("test(={})", equal(test)),
    }
}

fn escaped(text: &str, signs: &str) -> String {
    text.chars().flat_map(|it| signs.contains(it).then_some('\\').into_iter().chain([it])).collect()
}
