//! Sessions that a test runs through pytester. Their failures are planted, so none of their lines is evidence.

use std::sync::Arc;

use super::{
    sugar_and_pretty,
    syntax::{self, HEADER},
};
use crate::{
    log::{
        line::{Ahead, Line},
        process::Output,
    },
    scan,
};

/// How far below its header a session names its root folder.
const HEADER_LINES: usize = 6;
/// Past this, an inner session has died before its totals.
const LONGEST: u64 = 1000;

/// The inner session under way: its process and its first line.
#[derive(Default)]
pub struct InnerSession(Option<(Option<Arc<str>>, u64)>);

impl InnerSession {
    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }

    /// The part of a line that is not an inner session's. The line is flagged if it may open a session.
    #[inline]
    pub fn filter<'a>(&mut self, output: &Output<'a>, ahead: Ahead<'_>) -> Option<Line<'a>> {
        let line = output.line;
        if let Some((process, first_line)) = &self.0 {
            if *process != output.process() {
                return Some(line);
            }
            let text = output.message().text;
            if syntax::totals(text).is_some()
                || sugar_and_pretty::opens_totals(text)
                || line.number > first_line + LONGEST
            {
                self.0 = None;
            }
            return None;
        }
        let header = line.flagged.then(|| scan::find(line.text, HEADER)).flatten();
        let Some(header) = header.filter(|_| runs_in_test_folder(ahead)) else { return Some(line) };
        self.0 = Some((output.process(), line.number));
        // The outer test's name comes first.
        let end = line.text[..header].trim_end_matches(['=', ' ']).len();
        (end > output.label().len()).then(|| Line { text: &line.text[..end], ..line })
    }
}

/// pytester makes a numbered folder for each test, and names it after the test.
fn runs_in_test_folder(ahead: Ahead<'_>) -> bool {
    let root = ahead.lines().take(HEADER_LINES).find_map(|line| line.split_once("rootdir: "));
    root.is_some_and(|(_, root)| {
        let root = root.split(", ").next().unwrap_or(root).trim_end();
        let folder = root.rsplit(['/', '\\']).next().unwrap_or(root);
        folder.ends_with(|last: char| last.is_ascii_digit())
            && (root.contains("pytest-of-") || folder.starts_with("test_"))
    })
}
