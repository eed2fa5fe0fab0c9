//! Playwright Test: its failing tests, their messages and its totals.

use std::sync::Arc;

use firstfault_report::Status;

use super::{
    edge::Edge,
    errors_by_test::ErrorsByTest,
    recorder::Recorder,
    runner::{Claim, Runner},
    totals,
};
use crate::{log::line::Line, scan};

const SEPARATOR: &str = " › ";

pub(super) const EDGES: &[Edge] = &[Edge::Start("Running "), Edge::Number];
pub(super) const OPENINGS: &[&str] = &[" test using ", " tests using ", SEPARATOR];

pub(super) fn open(text: &str) -> Option<Box<dyn Runner>> {
    let opens = planned(text).is_some() || heading(text).is_some();
    opens.then(|| Box::<Playwright>::default() as _)
}

#[derive(Default)]
struct Playwright {
    errors: ErrorsByTest,
    /// Whether the closing list is now of the tests that passed on a retry.
    is_listing_flaky: bool,
    /// Those tests. Their reports come after their passes.
    flaky: Vec<Arc<str>>,
}

impl Runner for Playwright {
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let text = line.text;
        if let Some((count, word)) = total(text) {
            self.read_total(count, word, recorder);
        } else if recorder.session.finished {
            let Some(title) = text.strip_prefix("    ") else { return Claim::Over };
            if self.is_listing_flaky {
                self.note_flaky(title.trim_end_matches(['─', ' ']), recorder);
            }
        } else if let Some(planned) = planned(text) {
            if line.number != recorder.session.line {
                return Claim::Over;
            }
            recorder.session.planned = Some(planned);
        } else if let Some(title) = heading(text) {
            // The heading goes on to name the step that failed.
            let mut tests = title.rmatch_indices(SEPARATOR).map(|(end, _)| &title[..end]);
            let test = tests.find(|test| self.errors.has_failed(test)).unwrap_or(title);
            self.errors.begin_report(Status::Failed, test, line, recorder);
        } else if let Some((has_passed, test)) = progress(text) {
            self.errors.switch_to("", recorder);
            if has_passed {
                self.note_flaky(test, recorder);
                recorder.passed(test, "");
            } else {
                self.errors.fail_once(Status::Failed, test, line, recorder);
            }
        } else if !self.errors.current().is_empty() && (text.is_empty() || text.starts_with("    ")) {
            self.errors.output.read(line, recorder);
        } else {
            self.errors.switch_to("", recorder);
            return Claim::Other;
        }
        Claim::Mine
    }

    fn finish(mut self: Box<Self>, recorder: &mut Recorder<'_>) {
        let totals = recorder.session.finished.then_some(recorder.session.counts);
        self.flaky.iter().for_each(|test| self.errors.retried(test, recorder));
        recorder.session.counts = totals.unwrap_or(recorder.session.counts);
        // `test.fail()` is shown with a cross, but only the totals say that it was expected.
        let session = &mut recorder.session;
        let is_green = session.finished && session.counts.failed == 0;
        for result in session.results.iter_mut().filter(|result| is_green && result.status == Status::Failed)
        {
            result.status = Status::Xfailed;
        }
        self.errors.finish(recorder);
    }

    fn may_have_ended(&self, _: &Recorder<'_>) -> bool {
        true
    }
}

impl Playwright {
    fn note_flaky(&mut self, test: &str, recorder: &mut Recorder<'_>) {
        if self.errors.has_failed(test) && recorder.has_room_for(size_of::<Arc<str>>()) {
            self.flaky.push(recorder.intern(test));
        }
    }

    fn read_total(&mut self, count: u32, word: &str, recorder: &mut Recorder<'_>) {
        if !std::mem::replace(&mut recorder.session.finished, true) {
            recorder.session.counts = Default::default();
        }
        let counts = &mut recorder.session.counts;
        self.is_listing_flaky = word == "flaky";
        match word {
            "failed" => counts.failed = count,
            "flaky" => counts.rerun = count,
            "skipped" => counts.skipped = count,
            "passed" => counts.passed = count,
            _ => {}
        }
    }
}

/// Reads `Running 5 tests using 1 worker`.
fn planned(text: &str) -> Option<u32> {
    totals::leading(
        text.strip_prefix("Running ").filter(|rest| rest.contains(" using ") && rest.contains(" worker"))?,
    )
}

/// Reads `  1) a.spec.js:3:1 › title ───`.
fn heading(text: &str) -> Option<&str> {
    let (number, title) = scan::split_once(text.strip_prefix("  ")?, ") ")?;
    (number.parse::<u32>().is_ok() && title.contains(SEPARATOR))
        .then(|| title.trim_end_matches(['─', '=', ' ']))
}

/// Reads `  ✘  3 a.spec.js:3:1 › title (retry #1) (5ms)`: whether it passed, and the test.
fn progress(text: &str) -> Option<(bool, &str)> {
    let (mark, rest) = text.strip_prefix("  ")?.split_once(' ')?;
    let has_passed = ["✓", "ok"].contains(&mark);
    if !has_passed && !["✘", "x"].contains(&mark) {
        return None;
    }
    let (test, _time) = rest.trim_ascii_start().split_once(' ')?.1.rsplit_once(" (")?;
    let test = test.rsplit_once(" (retry #").map_or(test, |(test, _)| test);
    test.contains(SEPARATOR).then_some((has_passed, test))
}

/// Reads `  2 failed` or `  1 passed (2.4s)`.
fn total(text: &str) -> Option<(u32, &str)> {
    let (count, rest) = text.strip_prefix("  ")?.split_once(' ')?;
    let word = rest.split(" (").next()?;
    let is_total = matches!(word, "failed" | "interrupted" | "flaky" | "skipped" | "did not run" | "passed");
    Some((count.parse().ok().filter(|_| is_total)?, word))
}
