//! `go test`: one session for each package.

use firstfault_report::{Category, Quote, Status};
use rustc_hash::FxHashSet;

use super::{
    crash::{crash_error, record_death},
    edge::Edge,
    errors_by_test::ErrorsByTest,
    recorder::Recorder,
    runner::{Claim, Runner},
    test_output::is_gpu,
};
use crate::log::{
    facts::{Error, Frame},
    limits::{FRAMES, excerpt},
    line::Line,
};

const TIMEOUT: &str = "panic: test timed out after ";

pub(super) const EDGES: &[Edge] = &[Edge::Start("=== RUN"), Edge::Start("--- "), Edge::Start(TIMEOUT)];
pub(super) const OPENINGS: &[&str] = &["=== RUN ", "--- PASS: ", "--- FAIL: ", "--- SKIP: ", TIMEOUT];

pub(super) fn open(text: &str) -> Option<Box<dyn Runner>> {
    let opens = text.starts_with("=== RUN   ")
        || text.starts_with("--- ") && verdict(text).is_some()
        || text.starts_with(TIMEOUT);
    opens.then(|| Box::<GoTest>::default() as _)
}

#[derive(Default)]
struct GoTest {
    errors: ErrorsByTest,
    /// The line on which the current test last began to run, until it ends.
    running_since: Option<u64>,
    /// The last line that it printed, in case it ends the process, as `log.Fatal` does.
    last_words: Quote,
    panic: Option<Panic>,
}

/// What ended the package's process.
struct Panic {
    error: Error,
    test: String,
    /// The function whose place the next line gives.
    function: String,
    frames: Vec<Frame>,
}

impl Runner for GoTest {
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let text = line.text;
        if text.starts_with("ok  \t") || text.starts_with("FAIL\t") || text == "PASS" || text == "FAIL" {
            // A package's line also follows a process that exited in mid-test.
            let exited_in =
                self.running_since.take_if(|_| text.starts_with("FAIL\t") && self.panic.is_none());
            recorder.session.finished = self.panic.is_none() && exited_in.is_none();
            if let Some(since) = exited_in {
                self.record_exit(since, line, recorder);
            }
            return Claim::Last;
        }
        if let Some(panic) = &mut self.panic {
            panic.read(text);
        } else if let Some((word, test)) = verdict(text) {
            self.judge(word, test, line, recorder);
        } else if let Some((word, test)) = text.strip_prefix("=== ").and_then(|rest| rest.split_once(' ')) {
            self.running_since = (word != "PAUSE").then_some(line.number);
            self.errors.switch_to(test.trim_ascii(), recorder);
        } else if let Some(category) = crash_in(text) {
            // A test that has ended is still the subject, and only a panic that the harness caught is its own.
            if self.running_since.is_none() && !text.contains("[recovered") {
                self.errors.switch_to("", recorder);
            }
            let (error, test) = (crash_error(category, line, recorder), self.errors.current().to_owned());
            self.panic = Some(Panic { error, test, function: String::new(), frames: Vec::new() });
            self.errors.output.read(line, recorder);
        } else {
            self.read_output(line, recorder);
            return Claim::Other;
        }
        Claim::Mine
    }

    fn finish(mut self: Box<Self>, recorder: &mut Recorder<'_>) {
        if let Some(panic) = self.panic.take() {
            self.record_panic(panic, recorder);
        } else if let Some(line) = self.running_since.filter(|_| !recorder.session.finished) {
            record_death(self.errors.current(), line, recorder);
        }
        self.errors.finish(recorder);
        drop_parents(recorder);
    }

    fn may_have_ended(&self, _: &Recorder<'_>) -> bool {
        self.running_since.is_none()
    }
}

impl GoTest {
    fn judge(&mut self, word: &str, test: &str, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        self.running_since = None;
        match word {
            "PASS" => recorder.passed(test, ""),
            "SKIP" => recorder.skipped(test, ""),
            _ => drop(self.errors.fail(Status::Failed, test, line, recorder)),
        }
        if word != "FAIL" {
            self.errors.forget(test);
        }
        // Without `-v`, a failure's messages follow it.
        self.errors.switch_to(if word == "FAIL" { test } else { "" }, recorder);
    }

    fn read_output(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        let (output, words) = (&mut self.errors.output, line.text.trim_ascii());
        if !words.is_empty() && !words.starts_with("exit status ") {
            self.last_words.line = line.number;
            self.last_words.text.replace_range(.., excerpt(words));
        }
        // testify and Ginkgo mark their errors. `t.Error` and `t.Log` print alike.
        if ["Error:  ", "Error:\t", "[FAILED] ", "WARNING: DATA RACE"]
            .iter()
            .any(|mark| words.starts_with(mark))
        {
            return output.state(line.number, words, recorder);
        }
        if words.len() < line.text.len()
            && words.split_once(": ").is_some_and(|(place, _)| place.contains(".go:"))
        {
            output.suggest(line.number, words);
        }
        output.read(line, recorder);
    }

    /// Records that the test that began on line `since` ended the process, of which `line` is the only sign.
    fn record_exit(&mut self, since: u64, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        let Quote { line: spoken, text } = &self.last_words;
        let error = match recorder.session_death() {
            Some(death) => death.into(),
            None if *spoken > since => recorder.error(*spoken, text),
            None => recorder.error_by(None, line.number, line.text),
        };
        if let Some(result) = recorder.result(Status::Died, self.errors.current(), "", line) {
            result.error = Some(error);
        }
    }

    fn record_panic(&mut self, Panic { mut error, test, frames, .. }: Panic, recorder: &mut Recorder<'_>) {
        error.frames = recorder.intern_stack(frames.iter());
        let (number, text) = (error.line, error.text.clone());
        // A test that panics is first reported as failed.
        let result =
            match recorder.session.results.last_mut().filter(|last| last.test.as_deref() == Some(&test)) {
                Some(last) => Some(last),
                None => self.errors.fail(
                    Status::Died,
                    &test,
                    &Line { number, text: &text, flagged: false },
                    recorder,
                ),
            };
        if let Some(result) = result {
            (result.status, result.error) = (Status::Died, Some(error));
        }
    }
}

impl Panic {
    fn read(&mut self, text: &str) {
        if let Some((test, _)) = text.strip_prefix("\t\t").and_then(|running| running.split_once(" (")) {
            // A timeout lists the running tests, each parent before its subtests.
            if self.function.is_empty() || test.starts_with(&self.test) {
                self.test = test.to_owned();
            }
            self.function = "testing.".to_owned();
        } else if let Some(place) = text.strip_prefix('\t').filter(|place| place.contains(".go:")) {
            let is_harness = ["testing.", "runtime.", "panic", "created by ", "main.main"]
                .iter()
                .any(|it| self.function.starts_with(it));
            if self.test.is_empty() {
                let test = self.function.rsplit('/').next().and_then(|it| it.split('.').nth(1));
                self.test.extend(test.filter(|test| test.starts_with("Test") && *test != "TestMain"));
            }
            if !is_harness && self.frames.len() < FRAMES {
                self.frames.push(Frame::at(&self.function, place.split(" +0x").next().unwrap_or(place)));
            }
        } else if !text.starts_with('\t') && !text.is_empty() {
            self.function.replace_range(.., text.rsplit_once('(').map_or(text, |(function, _)| function));
        }
    }
}

/// Reads `--- FAIL: TestName (0.00s)`, which is indented for a subtest, and can follow output that lacks its newline.
fn verdict(text: &str) -> Option<(&str, &str)> {
    let (before, rest) = text.strip_suffix(')')?.split_once("--- ")?;
    let (word, rest) = rest.split_once(": ")?;
    let (test, _) = rest.rsplit_once(" (")?;
    // A test that logs another run's result is only quoting it.
    let is_quoted = before.starts_with(' ') && before.contains(".go:");
    (matches!(word, "PASS" | "FAIL" | "SKIP") && !is_quoted).then_some((word, test))
}

fn crash_in(text: &str) -> Option<Category> {
    if text.starts_with(TIMEOUT) || text.starts_with("*** Test killed") {
        Some(Category::Timeout)
    } else if text == "signal: killed" || text.starts_with("fatal error: ") && text.contains("out of memory")
    {
        Some(Category::HostOom)
    } else {
        let openings = ["panic: ", "fatal error: ", "SIGSEGV: ", "SIGABRT: ", "signal: "];
        openings.iter().any(|opening| text.starts_with(opening)).then_some(Category::Crash)
    }
}

/// A test fails whenever a subtest does. That is no failure of its own, unless the GPU was at fault in it.
fn drop_parents(recorder: &mut Recorder<'_>) {
    let results = &mut recorder.session.results;
    let names: Vec<_> = results.iter().filter_map(|result| result.test.clone()).collect();
    let parents: FxHashSet<_> = names.iter().filter_map(|test| Some(test.rsplit_once('/')?.0)).collect();
    results.retain(|result| {
        result.status == Status::Died
            || result.error.as_ref().is_some_and(|error| is_gpu(error.kind))
            || result.test.as_deref().is_none_or(|test| !parents.contains(test))
    });
}
