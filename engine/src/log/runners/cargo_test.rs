//! `cargo test`: one session for each test binary.

use firstfault_report::{Category, Counts, Status};

use super::{
    crash::{crash_error, record_death},
    edge::Edge,
    errors_by_test::ErrorsByTest,
    recorder::Recorder,
    runner::{Claim, Runner},
    test_output, totals,
};
use crate::log::{facts::Error, line::Line};

const TOTALS: &str = "test result: ";

pub(super) const EDGES: &[Edge] = &[Edge::Start("running "), Edge::Start("test "), Edge::Start("---- ")];
pub(super) const OPENINGS: &[&str] = &[
    "running 1",
    "running 2",
    "running 3",
    "running 4",
    "running 5",
    "running 6",
    "running 7",
    "running 8",
    "running 9",
    "... FAILED",
    " stdout ----",
];

pub(super) fn open(text: &str) -> Option<Box<dyn Runner>> {
    let opens = planned(text).is_some_and(|planned| planned > 0)
        || progress(text).is_some_and(|(_, word)| matches!(word, "ok" | "FAILED"))
        || heading(text).is_some();
    opens.then(|| Box::<CargoTest>::default() as _)
}

#[derive(Default)]
struct CargoTest {
    errors: ErrorsByTest,
    /// The test that is known to be under way, and the line that says so. With several threads, few are.
    running: Option<(String, u64)>,
    /// Whether the failures' output is being replayed.
    is_replaying: bool,
    /// Whether it is that of passing tests instead, as `--show-output` has it.
    is_in_successes: bool,
    /// Cargo's word on how the process ended.
    crash: Option<Error>,
}

impl Runner for CargoTest {
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let text = line.text;
        if let Some(test) = heading(text) {
            self.is_replaying = true;
            if !self.is_in_successes {
                self.errors.fail_once(Status::Failed, test, line, recorder);
            }
            self.errors.switch_to(test, recorder);
        } else if text.starts_with(TOTALS) && !self.is_quoting() {
            let [passed, failed, skipped] =
                ["passed", "failed", "ignored"].map(|word| totals::before(text, word));
            recorder.session.counts = Counts { passed, failed, skipped, ..Counts::default() };
            recorder.session.finished = true;
            return Claim::Last;
        } else if text == "failures:" || text == "successes:" {
            self.is_in_successes = text == "successes:";
            self.errors.switch_to("", recorder);
        } else if self.is_replaying {
            self.read_output(line, recorder);
            return Claim::Captured;
        } else {
            return self.read_progress(line, recorder);
        }
        Claim::Mine
    }

    fn finish(self: Box<Self>, recorder: &mut Recorder<'_>) {
        if !recorder.session.finished && !self.is_replaying {
            let (test, line) = self.running.unwrap_or_default();
            match self.crash {
                Some(crash) => {
                    let line = Line { number: crash.line, text: &crash.text, flagged: false };
                    if let Some(result) = recorder.result(Status::Died, &test, "", &line) {
                        result.error = Some(crash.clone());
                    }
                }
                None => drop(record_death(&test, line, recorder)),
            }
        }
        self.errors.finish(recorder);
    }

    fn is_routine(&self, text: &str) -> bool {
        text.ends_with(" ... ok") && text.starts_with("test ")
    }

    fn may_have_ended(&self, recorder: &Recorder<'_>) -> bool {
        recorder.session_death().is_some()
    }
}

impl CargoTest {
    /// Whether the lines are one test's replayed output, which may hold another test run's.
    fn is_quoting(&self) -> bool {
        self.is_replaying && !self.errors.current().is_empty()
    }

    fn read_progress(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let text = line.text;
        if let Some((test, rest)) =
            progress(text).or_else(|| Some((text.strip_suffix(" --- FAILED")?, "FAILED")))
        {
            if !self.judge(test, rest, line, recorder) {
                // With one thread the name comes first, and the test's own output follows it.
                self.running = Some((test.to_owned(), line.number));
                self.errors.switch_to(test, recorder);
                self.read_output(&Line { text: rest, ..*line }, recorder);
                return Claim::Other;
            }
        } else if let Some((test, _)) = self.running.take_if(|_| matches!(text, "ok" | "FAILED")) {
            self.judge(&test, text, line, recorder);
        } else if let Some(planned) = planned(text) {
            if line.number != recorder.session.line {
                return Claim::Over;
            }
            recorder.session.planned = Some(planned);
        } else if let Some(category) = crash_in(text) {
            self.crash = Some(crash_error(category, line, recorder));
            return Claim::Last;
        } else {
            if let Some(test) = in_trouble(text) {
                self.running = Some((test.to_owned(), line.number));
            } else if let Some((thread, _)) = test_output::panic(text).filter(|_| self.running.is_none()) {
                self.errors.switch_to(thread, recorder);
            }
            self.read_output(line, recorder);
            return Claim::Other;
        }
        Claim::Mine
    }

    /// Records a result, if that is what `word` is.
    fn judge(&mut self, test: &str, word: &str, line: &Line<'_>, recorder: &mut Recorder<'_>) -> bool {
        match word.split([' ', ',']).next() {
            Some("FAILED") => drop(self.errors.fail(Status::Failed, test, line, recorder)),
            Some("ok" | "bench:") => recorder.passed(test, ""),
            Some("ignored") => recorder.skipped(test, ""),
            _ => return false,
        }
        if !word.starts_with("FAILED") {
            self.errors.forget(test);
        }
        self.running.take_if(|(running, _)| running == test);
        true
    }

    fn read_output(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        read_libtest_output(&mut self.errors.output, line, recorder);
    }
}

/// Reads a test's output, in which the harness has two errors of its own besides a panic.
pub(super) fn read_libtest_output(
    output: &mut test_output::TestOutput,
    line: &Line<'_>,
    recorder: &mut Recorder<'_>,
) {
    let words = line.text.trim_ascii_start();
    if words.starts_with("Error: ") || words.starts_with("note: test did not panic") {
        output.state(line.number, words, recorder);
    } else {
        output.read(line, recorder);
    }
}

/// Reads Cargo's word that the test binary did not exit by itself.
fn crash_in(text: &str) -> Option<Category> {
    let rest = text.trim_ascii_start().strip_prefix("process didn't exit successfully")?;
    let (_, status) = rest.rsplit_once("` (")?;
    Some(if status.contains("SIGKILL") { Category::HostOom } else { Category::Crash })
}

/// Reads `running 5 tests`.
fn planned(text: &str) -> Option<u32> {
    let (count, noun) = text.strip_prefix("running ")?.split_once(' ')?;
    count.parse().ok().filter(|_| matches!(noun, "test" | "tests"))
}

/// Reads `test name ... rest`.
fn progress(text: &str) -> Option<(&str, &str)> {
    let named = text.strip_prefix("test ")?;
    let space = memchr::memchr_iter(b' ', named.as_bytes()).find(|&at| named[at..].starts_with(" ..."))?;
    let (test, rest) = (&named[..space], &named[space + " ...".len()..]);
    let test = [" - should panic", " - compile fail", " - compile"]
        .iter()
        .find_map(|mode| test.strip_suffix(mode))
        .unwrap_or(test);
    Some((test.trim_ascii_end(), rest.trim_ascii()))
}

/// Reads `---- name stdout ----`.
fn heading(text: &str) -> Option<&str> {
    text.strip_prefix("---- ")?.strip_suffix(" stdout ----")
}

/// The test that a line shows to be slow, or out of stack.
fn in_trouble(text: &str) -> Option<&str> {
    let slow =
        text.strip_prefix("test ").and_then(|rest| Some(rest.split_once(" has been running for over")?.0));
    slow.or_else(|| {
        text.strip_suffix(" has overflowed its stack")?.split('\'').nth(1).filter(|&thread| thread != "main")
    })
}
