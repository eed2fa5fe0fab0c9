//! The tests that a session reached, in order.

use serde::{Deserialize, Serialize};

/// How a test that was reached turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Turnout {
    /// It passed.
    Passed,
    /// It was skipped.
    Skipped,
    /// It failed as expected.
    Xfailed,
    /// It passed although expected to fail.
    Xpassed,
    /// It failed, erred, was to be run again, or died.
    Failed,
}

const LETTERS: [(u8, Turnout); 5] = [
    (b'.', Turnout::Passed),
    (b's', Turnout::Skipped),
    (b'x', Turnout::Xfailed),
    (b'X', Turnout::Xpassed),
    (b'F', Turnout::Failed),
];

/// One entry of an [`Order`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reached<'a> {
    /// The test.
    pub test: &'a str,
    /// How it turned out.
    pub turnout: Turnout,
    /// The worker process that ran it; empty if the runner has only one.
    pub worker: &'a str,
}

/// The tests that a session named, in execution order. A test that passed and then failed in its teardown,
/// or that was run again, has an entry for each result.
///
/// It is one string, with a line for each entry, so that a pass costs no allocation to record or to load.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Order(String);

impl Order {
    /// Appends an entry.
    pub fn push(&mut self, Reached { test, turnout, worker }: Reached<'_>) {
        if let Some(&(letter, _)) = LETTERS.iter().find(|(_, known)| *known == turnout) {
            self.0.push(letter.into());
        }
        self.0.push_str(worker);
        self.0.push('\t');
        self.0.push_str(test);
        self.0.push('\n');
    }

    /// The entries, in order.
    pub fn iter(&self) -> impl Iterator<Item = Reached<'_>> {
        let mut start = 0;
        memchr::memchr_iter(b'\n', self.0.as_bytes()).filter_map(move |end| {
            let entry = &self.0[std::mem::replace(&mut start, end + 1)..end];
            let &(_, turnout) =
                LETTERS.iter().find(|(letter, _)| Some(letter) == entry.as_bytes().first())?;
            let tab = entry.bytes().position(|byte| byte == b'\t')?;
            Some(Reached { test: &entry[tab + 1..], turnout, worker: &entry[1..tab] })
        })
    }

    /// Whether the session named no test, as in pytest's dot output.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }
}
