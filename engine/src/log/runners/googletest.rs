//! googletest, and UCX's fork of it.

use std::mem;

use firstfault_report::{Phase, Status};

use super::{
    crash::{cause_of_death, record_death},
    edge::Edge,
    errors_by_test::ErrorsByTest,
    recorder::Recorder,
    runner::{Claim, Runner},
    test_output::{TestOutput, assertion_place},
    totals,
};
use crate::{log::line::Line, scan};

const BANNER: &str = "[==========] ";
const SECTION: &str = "[----------] ";
const RUN: &str = "[ RUN      ] ";
const OK: &str = "[       OK ] ";
const FAILED: &str = "[  FAILED  ] ";
const SKIPPED: &str = "[  SKIPPED ] ";
const PASSED: &str = "[  PASSED  ] ";
/// UCX prints this inside a test, and then calls the test OK.
const UCX_SKIP: &str = "[     SKIP ] ";

pub(super) const EDGES: &[Edge] =
    &[Edge::Start(BANNER), Edge::Start(RUN), Edge::Start(FAILED), Edge::End(": Failure")];
pub(super) const OPENINGS: &[&str] = &["=] Running ", RUN, FAILED, ": Failure"];

pub(super) fn open(text: &str) -> Option<Box<dyn Runner>> {
    let is_tagged =
        is_header(text) || text.starts_with(RUN) || text.starts_with(FAILED) && text.ends_with(" ms)");
    // With `--gtest_brief`, a failed assertion is the first thing printed.
    let opens = is_tagged || assertion_place(text).is_some();
    opens.then(|| Box::<Googletest>::default() as _)
}

fn is_header(text: &str) -> bool {
    text.strip_prefix(BANNER).is_some_and(|rest| rest.starts_with("Running "))
}

#[derive(Default)]
struct Googletest {
    errors: ErrorsByTest,
    output: TestOutput,
    /// The test under way, and the line on which it began.
    running: (String, u64),
    is_skipping: bool,
    /// The suite under way, or the global environment.
    section: String,
    /// Whether an assertion has failed since the last test ended.
    has_failed_outside: bool,
}

impl Runner for Googletest {
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        if recorder.session.finished {
            return self.read_summary(line, recorder);
        }
        match tagged(line.text) {
            Some((BANNER, _)) if is_header(line.text) && line.number != recorder.session.line => {
                return Claim::Over;
            }
            Some((BANNER, rest)) => match rest.strip_prefix("Running ") {
                Some(planned) => recorder.session.planned = totals::leading(planned),
                None => {
                    self.end_hook(Phase::Teardown, line, recorder);
                    recorder.session.finished = rest.contains(" ran.");
                }
            },
            Some((SECTION, rest)) => {
                let phase = if self.section.ends_with("set-up") { Phase::Setup } else { Phase::Teardown };
                self.end_hook(phase, line, recorder);
                self.section.replace_range(.., section(rest));
            }
            Some((RUN, rest)) => {
                self.end_hook(Phase::Setup, line, recorder);
                name(rest).clone_into(&mut self.running.0);
                self.running.1 = line.number;
                (self.output, self.is_skipping) = (TestOutput::default(), false);
            }
            Some((UCX_SKIP, _)) => self.is_skipping = true,
            Some((tag @ (OK | SKIPPED | FAILED), rest)) => self.end_test(tag, rest, line, recorder),
            _ => {
                self.read_output(line, recorder);
                return Claim::Other;
            }
        }
        Claim::Mine
    }

    fn finish(self: Box<Self>, recorder: &mut Recorder<'_>) {
        if !recorder.session.finished {
            let printed = self.output.into_error(recorder);
            if let Some(result) = record_death(&self.running.0, self.running.1, recorder) {
                result.error = cause_of_death(result.error.take(), printed);
            }
        }
    }

    fn is_routine(&self, text: &str) -> bool {
        text.starts_with(RUN) || text.starts_with(OK)
    }

    fn may_have_ended(&self, recorder: &Recorder<'_>) -> bool {
        self.running.0.is_empty() || recorder.session_death().is_some()
    }
}

impl Googletest {
    fn read_output(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        // MSVC's form has the message on the same line.
        let message = scan::split_once(line.text, "): error: ").map(|(_, message)| message);
        match message {
            Some(message) => self.output.state(line.number, message, recorder),
            None => self.output.read(line, recorder),
        }
        let is_assertion = message.is_some() || assertion_place(line.text).is_some();
        self.has_failed_outside |= is_assertion && self.running.0.is_empty() && !self.section.is_empty();
    }

    fn end_test(&mut self, tag: &str, rest: &str, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        let (test, output) = (name(rest), mem::take(&mut self.output));
        self.running.0.clear();
        self.has_failed_outside = false;
        match (tag, mem::take(&mut self.is_skipping)) {
            (FAILED, _) => {
                let error = output.into_error(recorder);
                if let Some(result) = self.errors.fail(Status::Failed, test, line, recorder) {
                    result.error = error;
                }
            }
            (OK, false) => recorder.passed(test, ""),
            _ => recorder.skipped(test, ""),
        }
    }

    /// Records the failure, if there was one, of the set-up or teardown that `line` follows.
    fn end_hook(&mut self, phase: Phase, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        if mem::take(&mut self.has_failed_outside) {
            let error = mem::take(&mut self.output).into_error(recorder);
            if let Some(result) = self.errors.fail(Status::Error, &self.section, line, recorder) {
                (result.phase, result.error) = (Some(phase), error);
            }
        }
    }

    /// The closing lists have the totals, and the failures that a cut log has lost.
    fn read_summary(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let Some((tag @ (PASSED | SKIPPED | FAILED), rest)) = tagged(line.text) else {
            let is_trailer = line.text.is_empty()
                || line.text.contains(" FAILED TEST")
                || line.text.starts_with("  YOU HAVE");
            return if is_trailer { Claim::Mine } else { Claim::Over };
        };
        let counts = &mut recorder.session.counts;
        match (tag, totals::leading(rest).filter(|_| rest.contains(" test"))) {
            // UCX counts its skips as passes.
            (PASSED, Some(total)) if counts.skipped == 0 => counts.passed = total,
            (SKIPPED, Some(total)) => counts.skipped = total,
            (FAILED, None) => match rest.strip_suffix(": SetUpTestSuite or TearDownTestSuite") {
                Some(suite) => self.errors.fail_once(Status::Error, suite, line, recorder),
                None => self.errors.fail_once(Status::Failed, name(rest), line, recorder),
            },
            _ => {}
        }
        Claim::Mine
    }
}

/// A line's tag and what follows it. A result can follow output that lacks its newline.
fn tagged(text: &str) -> Option<(&str, &str)> {
    let start = if text.ends_with(" ms)") && !text.starts_with(OK) {
        [OK, FAILED, SKIPPED].iter().find_map(|tag| text.find(tag))
    } else {
        None
    };
    let text = &text[start.unwrap_or(0)..];
    text.split_at_checked(RUN.len()).filter(|(tag, _)| tag.starts_with('[') && tag.ends_with("] "))
}

/// The suite in `2 tests from Pool (1 ms total)`, or all of `Global test environment set-up`.
fn section(rest: &str) -> &str {
    rest.split_once(" from ").map_or(rest.trim_end_matches('.'), |(_, suite)| name(suite))
}

/// The name alone, without `, where GetParam() = ...`, UCX's `<parameters>` or the time.
fn name(rest: &str) -> &str {
    &rest[..memchr::memchr2(b' ', b',', rest.as_bytes()).unwrap_or(rest.len())]
}
