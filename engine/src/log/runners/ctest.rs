//! CTest. Each of its tests is a process, and often a whole session of another runner.

use std::collections::BTreeMap;

use firstfault_report::{Category, Status};

use super::{
    crash::{cause_of_death, crash_error, record_death},
    edge::Edge,
    errors_by_test::ErrorsByTest,
    nested::Nested,
    recorder::Recorder,
    runner::{Claim, Opener, Runner},
    test_output::TestOutput,
    totals,
};
use crate::log::{facts::Error, line::Line};

/// The most tests that are followed at once.
const MOST_JOBS: usize = 1024;
const HEADER: &str = "Test project ";
const EXCUSES: [&str; 3] =
    ["Unable to find executable: ", "Unable to find required file: ", "Failed test dependencies: "];

pub(super) const EDGES: &[Edge] = &[Edge::Start(HEADER), Edge::End(" sec")];
pub(super) const OPENINGS: &[&str] =
    &[HEADER, "....   Passed", ".***Failed", "***Exception", "***Timeout", "***Not Run"];

pub(super) fn open(text: &str, inner: Opener) -> Option<Box<dyn Runner>> {
    // With its count cut off, a verdict would make that count look like a launcher's prefix.
    let opens = text.starts_with(HEADER) || !text.starts_with("Test") && Verdict::parse(text).is_some();
    opens.then(|| {
        Box::new(Ctest {
            inner,
            errors: ErrorsByTest::default(),
            running: BTreeMap::new(),
            failed: None,
            excuse: None,
        }) as _
    })
}

struct Ctest {
    /// Finds the sessions of other runners in a test's output.
    inner: Opener,
    errors: ErrorsByTest,
    /// By CTest's number.
    running: BTreeMap<u32, Test>,
    /// The latest failure, whose output `--output-on-failure` prints next, and its place among the results.
    failed: Option<(Test, usize)>,
    /// Why a test cannot run, which comes before its verdict.
    excuse: Option<Error>,
}

#[derive(Default)]
struct Test {
    name: String,
    line: u64,
    output: TestOutput,
    nested: Nested,
}

/// `3/9 Test #3: name ......***Failed    0.01 sec`.
struct Verdict<'a> {
    planned: Option<u32>,
    number: u32,
    name: &'a str,
    words: &'a str,
}

impl<'a> Verdict<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (before, rest) = text.strip_suffix(" sec")?.split_once('#')?;
        let progress =
            before.trim_end().strip_suffix("Test").or_else(|| before.trim_end().strip_suffix("MemCheck"))?;
        let (number, rest) = rest.split_once(": ")?;
        let (name, words) = rest.split_at(rest.find("***").or_else(|| rest.rfind("   Passed "))?);
        Some(Self {
            planned: progress.rsplit_once('/').and_then(|(_, planned)| totals::leading(planned)),
            number: number.parse().ok()?,
            name: name.trim_end_matches('.').trim_end(),
            words: words.trim_start_matches(['*', ' ']),
        })
    }

    /// What struck the process, if it did not exit by itself.
    fn crash(&self) -> Option<Category> {
        if self.words.starts_with("Timeout") {
            return Some(Category::Timeout);
        }
        // Older versions put the signal's name before the stars.
        let is_killed = self.words.contains("killed") || self.name.ends_with("killed");
        self.words.starts_with("Exception").then_some(if is_killed {
            Category::HostOom
        } else {
            Category::Crash
        })
    }

    fn test(&self) -> &'a str {
        self.name.split_once(" ..").map_or(self.name, |(name, _)| name)
    }
}

impl Runner for Ctest {
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let text = line.text;
        if recorder.session.finished {
            let is_list = text.is_empty()
                || ["\t", "The following tests", "Total Test time"].iter().any(|it| text.starts_with(it));
            return if is_list { Claim::Mine } else { Claim::Over };
        }
        if let Some((test, text)) =
            numbered(text).and_then(|(number, text)| Some((self.running.get_mut(&number)?, text)))
        {
            test.read(&Line { text, ..*line }, self.inner, recorder);
            return Claim::Captured;
        }
        if let Some(verdict) = Verdict::parse(text) {
            self.end_failure(recorder);
            self.judge(&verdict, line, recorder);
        } else if EXCUSES.iter().any(|excuse| text.starts_with(excuse)) {
            self.excuse = Some(recorder.error(line.number, text));
        } else if text.strip_prefix("test ").is_some_and(|number| number.parse::<u32>().is_ok()) {
            // `--verbose` announces each test so. It is not the last words of the one before.
        } else if let Some((number, name)) = start(text) {
            self.end_failure(recorder);
            if self.running.len() < MOST_JOBS {
                self.running
                    .insert(number, Test { name: name.to_owned(), line: line.number, ..Test::default() });
            }
        } else if totals::leading(text).is_some() && text.contains("% tests passed") {
            self.end_failure(recorder);
            recorder.session.finished = true;
        } else if text.starts_with("No tests were found") || text.starts_with("Total Tests: ") {
            recorder.session.finished = true;
            return Claim::Over;
        } else if text.starts_with(HEADER) && line.number != recorder.session.line && self.failed.is_none() {
            return Claim::Over;
        } else if let Some((test, _)) = &mut self.failed {
            test.read(line, self.inner, recorder);
            return Claim::Captured;
        } else {
            return Claim::Other;
        }
        Claim::Mine
    }

    fn finish(mut self: Box<Self>, recorder: &mut Recorder<'_>) {
        recorder.session.process_per_test = true;
        self.end_failure(recorder);
        // Of the tests still running, the oldest is the likeliest to have hung.
        if let Some(test) =
            self.running.into_values().min_by_key(|test| test.line).filter(|_| !recorder.session.finished)
        {
            test.nested.finish(None, recorder);
            record_death(&test.name, test.line, recorder);
        }
    }

    fn is_quoting(&self) -> bool {
        true
    }
}

impl Ctest {
    fn judge(&mut self, verdict: &Verdict<'_>, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        let (name, test) = (verdict.test(), self.running.remove(&verdict.number).unwrap_or_default());
        recorder.session.planned = verdict.planned.or(recorder.session.planned);
        self.errors.retried(name, recorder);
        let excuse = self.excuse.take();
        let status = match verdict.words {
            words if words.starts_with("Passed") => {
                recorder.passed(name, "");
                return drop(test.nested.finish(None, recorder));
            }
            words if words.starts_with("Skipped") || words.contains("(Disabled)") => {
                return recorder.skipped(name, "");
            }
            words if words.starts_with("Not Run") => Status::Error,
            _ if verdict.crash().is_some() => Status::Died,
            _ => Status::Failed,
        };
        let has_run = status != Status::Error;
        let error =
            if has_run { verdict.crash().map(|crash| crash_error(crash, line, recorder)) } else { excuse };
        let index = recorder.session.results.len();
        if let Some(result) = self.errors.fail(status, name, line, recorder) {
            result.error = error;
            self.failed = has_run.then_some((test, index));
        }
    }

    fn end_failure(&mut self, recorder: &mut Recorder<'_>) {
        let Some((test, index)) = self.failed.take() else { return };
        let crash = recorder.session.results[index].error.take();
        let printed =
            test.nested.finish(crash.as_ref(), recorder).or_else(|| test.output.into_error(recorder));
        recorder.session.results[index].error =
            if crash.is_some() { cause_of_death(crash, printed) } else { printed };
    }
}

impl Test {
    fn read(&mut self, line: &Line<'_>, inner: Opener, recorder: &mut Recorder<'_>) {
        let preamble =
            ["Test command: ", "Working Directory: ", "Test timeout computed", "Environment variables:"];
        if !preamble.iter().any(|opening| line.text.starts_with(opening)) {
            self.nested.read(line, inner, recorder);
            self.output.read(line, recorder);
            self.output.suggest(line.number, line.text);
        }
    }
}

/// Reads `    Start 12: name`.
fn start(text: &str) -> Option<(u32, &str)> {
    numbered(text.trim_ascii_start().strip_prefix("Start ")?.trim_ascii_start())
}

/// Reads `12: text`, as `--verbose` prints each line of a test's output.
fn numbered(text: &str) -> Option<(u32, &str)> {
    let number = totals::leading(text)?;
    let rest = text.trim_start_matches(|it: char| it.is_ascii_digit()).strip_prefix(':')?;
    Some((number, rest.strip_prefix(' ').unwrap_or(rest)))
}
