//! cargo-nextest, which gives each test a process of its own.

use firstfault_report::{Category, Status};

use super::{
    cargo_test::read_libtest_output,
    crash::{crash_error, record_death},
    edge::Edge,
    errors_by_test::ErrorsByTest,
    recorder::Recorder,
    runner::{Claim, Runner},
    totals,
};
use crate::{log::line::Line, scan};

/// Its words are aligned to the right of a column of this width.
const COLUMN: usize = 12;

pub(super) const EDGES: &[Edge] =
    &[Edge::Start("Starting "), Edge::Start("PASS"), Edge::Start("FAIL"), Edge::Start("TRY ")];
pub(super) const OPENINGS: &[&str] = &[" across ", "PASS [", "FAIL ["];

pub(super) fn open(text: &str) -> Option<Box<dyn Runner>> {
    let opens = planned(text).is_some()
        || Report::parse(text).is_some_and(|report| matches!(report.word, "PASS" | "FAIL"));
    opens.then(|| Box::<Nextest>::default() as _)
}

#[derive(Default)]
struct Nextest {
    errors: ErrorsByTest,
    /// The test that was last called slow and has not ended, and the line that says so.
    slow: Option<(String, u64)>,
}

/// `  TRY 2 FAIL [   0.008s] (1/9) binary test::name`.
struct Report<'a> {
    word: &'a str,
    is_retry: bool,
    rest: &'a str,
}

impl<'a> Report<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (words, rest) = text.split_at_checked(COLUMN)?;
        let (time, rest) = scan::split_at_byte(rest.strip_prefix(" [")?, b']')?;
        let rest = rest.strip_prefix(' ')?;
        let (is_retry, word) = match words.trim_ascii_start().strip_prefix("TRY ") {
            Some(tried) => tried.split_once(' ').map(|(attempt, word)| (attempt != "1", word))?,
            None => (false, words.trim_ascii_start()),
        };
        let rest = if rest.starts_with('(') { scan::split_at_byte(rest, b')')?.1 } else { rest };
        time.ends_with(['s', ' ']).then_some(Self { word, is_retry, rest: rest.trim_ascii() })
    }

    /// What struck the process, if it did not exit by itself.
    fn crash(&self) -> Option<Category> {
        match self.word.strip_prefix("SIG").unwrap_or(self.word) {
            "TIMEOUT" | "TMT" => Some(Category::Timeout),
            "KILL" => Some(Category::HostOom),
            "SEGV" | "ABRT" | "ABORT" | "BUS" | "ILL" | "FPE" | "TRAP" => Some(Category::Crash),
            _ => None,
        }
    }
}

impl Runner for Nextest {
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        if let Some(report) = Report::parse(line.text) {
            return self.read_report(&report, line, recorder);
        }
        if let Some(planned) = planned(line.text) {
            if line.number != recorder.session.line {
                return Claim::Over;
            }
            recorder.session.planned = Some(planned);
            return Claim::Mine;
        }
        if line.text == "error: test run failed" {
            return Claim::Last;
        }
        if self.errors.current().is_empty() {
            return Claim::Other;
        }
        read_libtest_output(&mut self.errors.output, line, recorder);
        Claim::Captured
    }

    fn finish(self: Box<Self>, recorder: &mut Recorder<'_>) {
        recorder.session.process_per_test = true;
        if let Some((test, line)) = self.slow.filter(|_| !recorder.session.finished) {
            record_death(&test, line, recorder);
        }
        self.errors.finish(recorder);
    }

    fn is_routine(&self, text: &str) -> bool {
        text.starts_with("        PASS [")
    }
}

impl Nextest {
    fn read_report(&mut self, report: &Report<'_>, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let test = report.rest;
        self.slow.take_if(|(slow, _)| slow == test);
        self.errors.switch_to("", recorder);
        if report.is_retry && !recorder.session.finished {
            self.errors.retried(test, recorder);
        }
        match report.word {
            "Summary" => return read_totals(report.rest, recorder),
            word if word.contains("FAIL") || report.crash().is_some() => self.fail(report, line, recorder),
            // After the totals, the results are only repeated.
            _ if recorder.session.finished => {}
            "PASS" | "LEAK" => recorder.passed(test, ""),
            "SKIP" => recorder.skipped(test, ""),
            "SLOW" => self.slow = Some((test.to_owned(), line.number)),
            _ => {}
        }
        Claim::Mine
    }

    fn fail(&mut self, report: &Report<'_>, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        let counts = recorder.session.counts;
        if !self.errors.has_failed(report.rest) {
            let error = report.crash().map(|crash| crash_error(crash, line, recorder));
            let status = if error.is_some() { Status::Died } else { Status::Failed };
            if let Some(result) = self.errors.fail(status, report.rest, line, recorder) {
                result.error = error;
            }
        }
        if recorder.session.finished {
            recorder.session.counts = counts;
        }
        self.errors.switch_to(report.rest, recorder);
    }
}

fn read_totals(text: &str, recorder: &mut Recorder<'_>) -> Claim {
    let counts = &mut recorder.session.counts;
    [counts.passed, counts.skipped] = ["passed", "skipped"].map(|word| totals::before(text, word));
    counts.failed = totals::before(text, "failed").saturating_add(totals::before(text, "timed out"));
    recorder.session.finished = true;
    if counts.failed == 0 { Claim::Last } else { Claim::Mine }
}

/// Reads `Starting 8 tests across 2 binaries`.
fn planned(text: &str) -> Option<u32> {
    totals::leading(text.strip_prefix("    Starting ").filter(|rest| rest.contains(" across "))?)
}
