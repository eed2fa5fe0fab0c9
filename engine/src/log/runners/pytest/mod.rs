//! pytest, with xdist, run-parallel, rerunfailures, timeout, repeat, subtests, instafail, sugar and pretty.
//!
//! A session says each thing in a different place: the order in its progress, the errors in its
//! tracebacks, and whole names in its summary. Each has a reader, and `join` puts them together.

mod join;
mod letters;
mod progress;
mod pytester;
mod quarantine;
mod sugar_and_pretty;
mod summary;
mod syntax;
mod traceback;

use std::mem;

use firstfault_report::{Category, Counts, Kind, Phase, Status};

pub(in crate::log) use self::pytester::InnerSession;
pub(crate) use self::syntax::outside_brackets;
pub(super) use self::traceback::TracebackReader;
use self::{
    join::Joiner, progress::Progress, quarantine::Excused, summary::Summary, syntax::HEADER,
    traceback::Traceback,
};
use super::{
    edge::Edge,
    recorder::Recorder,
    runner::{Claim, Runner},
};
use crate::log::{
    facts::{Death, Error, TestResult},
    line::Line,
    stack,
};

pub(super) const EDGES: &[Edge] = &[
    Edge::Start("="),
    Edge::End("="),
    Edge::Start(sugar_and_pretty::SUGAR_HEADER),
    Edge::End("%]"),
    Edge::Start("[gw"),
    Edge::Number,
];
pub(super) const OPENINGS: &[&str] = &[
    HEADER,
    "= errors =",
    "= failures =",
    "= reruns =",
    "= xfailures =",
    "= passes =",
    "= xpasses =",
    "= short test summary",
    quarantine::TITLE,
    " passed in ",
    " passed, ",
    " failed in ",
    " failed, ",
    " error in ",
    " errors in ",
    " skipped in ",
    " deselected",
    "no tests ran",
    "%] passed",
    "%] failed",
];

pub(super) fn open(text: &str) -> Option<Box<dyn Runner>> {
    // `-q` prints no header, and a log can be cut anywhere.
    let opens = match text.as_bytes() {
        [b'=', ..] | [.., b'='] => {
            text.contains(HEADER)
                || syntax::title(text, '=').is_some_and(|title| {
                    !matches!(Section::titled(title), Section::Other) || syntax::totals(title).is_some()
                })
        }
        [b'T', b'e', .., b')'] => text.starts_with(sugar_and_pretty::SUGAR_HEADER),
        [.., b']'] | [b'[', b'g', ..] => progress::is_progress(text),
        [b'1'..=b'9', .., b's' | b')'] => text.contains(" passed") && syntax::totals(text).is_some(),
        _ => false,
    };
    opens.then(|| Box::<Pytest>::default() as _)
}

#[derive(Default)]
struct Pytest {
    section: Section,
    root: Option<String>,
    progress: Progress,
    tracebacks: Vec<Traceback>,
    /// Boxed, as thousands of processes can each have a session open.
    reader: Option<Box<TracebackReader>>,
    summary: Summary,
    excused: Excused,
    /// Whether a failing test's captured output is replaying a session of its own.
    nested: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Progress,
    Tracebacks(Status),
    Summary,
    /// What the quarantine plugin excused.
    Excused,
    /// Passing tests' output, in which no error is a cause.
    Passes,
    /// The totals as sugar and pretty print them, one to a line.
    Totals,
    /// Warnings, durations, coverage.
    Other,
}

impl Section {
    fn titled(title: &str) -> Self {
        match title {
            "ERRORS" => Self::Tracebacks(Status::Error),
            "FAILURES" => Self::Tracebacks(Status::Failed),
            "RERUNS" => Self::Tracebacks(Status::Rerun),
            "XFAILURES" => Self::Tracebacks(Status::Xfailed),
            "PASSES" | "XPASSES" => Self::Passes,
            "short test summary info" => Self::Summary,
            quarantine::TITLE => Self::Excused,
            _ => Self::Other,
        }
    }
}

impl Runner for Pytest {
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let text = line.text;
        if self.is_listed_source(text)
            && let Some(reader) = &mut self.reader
        {
            return reader.read(line, recorder);
        }
        let is_replay = self.section == Section::Passes
            || self.reader.as_deref().is_some_and(TracebackReader::is_replaying_output);
        if self.section == Section::Totals {
            return if sugar_and_pretty::read_total(text, &mut recorder.session.counts) {
                Claim::Mine
            } else {
                Claim::Over
            };
        }
        if self.nested {
            self.nested = syntax::totals(text).is_none();
            return Claim::Captured;
        }
        if text.ends_with('=') && text.contains(HEADER) && line.number != recorder.session.line {
            self.nested = is_replay;
            return if is_replay { Claim::Captured } else { Claim::Over };
        }
        if let Some(counts) = syntax::totals(text) {
            (recorder.session.counts, recorder.session.finished) = (counts, true);
            return Claim::Last;
        }
        if sugar_and_pretty::opens_totals(text) {
            (recorder.session.counts, recorder.session.finished) = (Counts::default(), true);
            self.section = Section::Totals;
            return Claim::Mine;
        }
        if let Some(title) = syntax::title(text, '=').filter(|title| self.ends_section(title, is_replay)) {
            self.end_traceback(recorder);
            self.section = Section::titled(title);
            return Claim::Mine;
        }
        if self.section == Section::Progress && recorder.reached == 0 && self.read_header(text, recorder) {
            // Having nothing to run fails a session, and no result will say so.
            return if recorder.session.planned == Some(0) { Claim::Captured } else { Claim::Mine };
        }
        match self.section {
            // With `-q`, no header parts a session that died from the next.
            Section::Progress
                if recorder.session_death().is_some() && self.progress.is_restarted_by(text) =>
            {
                Claim::Over
            }
            Section::Progress => self.read_progress(line, recorder),
            Section::Tracebacks(status) => self.read_traceback(status, line, recorder),
            Section::Excused => self.excused.read(line, recorder),
            Section::Summary => {
                self.summary.read(line, recorder);
                if line.flagged && syntax::leading_word(text).is_none() {
                    Claim::Captured
                } else {
                    Claim::Mine
                }
            }
            Section::Passes | Section::Totals => Claim::Mine,
            Section::Other => Claim::Captured,
        }
    }

    fn finish(mut self: Box<Self>, recorder: &mut Recorder<'_>) {
        self.end_traceback(recorder);
        let entries = mem::take(&mut self.summary).finish(recorder);
        let excused = mem::take(&mut self.excused).finish(recorder);
        let joiner =
            Joiner::new(mem::take(&mut recorder.session.results), &self.progress.files, self.root.as_deref());
        recorder.session.results = joiner.join(entries, mem::take(&mut self.tracebacks), excused);
        explain_lost_workers(recorder);
        if self.progress.is_sugared {
            let is_error =
                |it: &&mut TestResult| it.status == Status::Failed && it.phase != Some(Phase::Call);
            recorder.session.results.iter_mut().filter(is_error).for_each(|it| it.status = Status::Error);
        }
        if self.section == Section::Progress && !recorder.session.finished {
            self.record_last_test(recorder);
        }
    }

    fn is_routine(&self, text: &str) -> bool {
        let is_result = || self.reader.is_none() && (text.ends_with("%]") || text.starts_with("[gw"));
        self.is_listed_source(text) || self.section == Section::Progress && is_result()
    }

    fn is_quoting(&self) -> bool {
        self.section != Section::Progress || self.reader.is_some()
    }
}

impl Pytest {
    /// Whether a line is source that a traceback lists, as most of a long report is.
    fn is_listed_source(&self, text: &str) -> bool {
        matches!(self.section, Section::Tracebacks(_))
            && text.starts_with("    ")
            && self.reader.as_ref().is_some_and(|reader| !reader.is_replaying_output())
    }

    /// Tests print titles in rails too, so only pytest's own end the progress or a test's output.
    fn ends_section(&self, title: &str, is_replay: bool) -> bool {
        let is_pytests = Section::titled(title) != Section::Other
            || ["warnings summary", "slowest ", "pytest-", "tests coverage", "rerun test"]
                .iter()
                .any(|known| title.starts_with(known));
        is_pytests || self.section != Section::Progress && !is_replay
    }

    fn read_header(&mut self, text: &str, recorder: &mut Recorder<'_>) -> bool {
        if let Some(root) = text.strip_prefix("rootdir: ") {
            self.root = root.split(", ").next().map(|root| root.trim_end().to_owned());
        } else if let Some(platform) =
            text.strip_prefix("platform ").or_else(|| text.strip_prefix(sugar_and_pretty::SUGAR_HEADER))
        {
            self.progress.is_sugared |= text.starts_with(sugar_and_pretty::SUGAR_HEADER);
            let known = [("linux", "linux"), ("win32", "windows"), ("darwin", "macos")];
            recorder.os = known.iter().find(|(python, _)| platform.starts_with(python)).map(|&(_, os)| os);
        } else if let Some(planned) = planned(text) {
            recorder.session.planned = Some(planned);
        } else {
            return text.starts_with("plugins: ") || text.contains(HEADER);
        }
        true
    }

    /// instafail and sugar print each traceback at once, between the lines of progress.
    fn read_progress(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        if let Some(title) = self.inline_heading(line.text, recorder) {
            self.end_traceback(recorder);
            let status = if title.starts_with("ERROR ") && !self.progress.is_sugared {
                Status::Error
            } else {
                Status::Failed
            };
            self.reader = Some(Box::new(TracebackReader::new(status, title, line.number)));
            return Claim::Mine;
        }
        if let Some(reader) = &mut self.reader {
            let is_last_words =
                line.flagged && letters::LAST_WORDS.iter().any(|it| line.text.starts_with(it));
            if !is_last_words && !self.progress.resumes_with(line.text) {
                return reader.read(line, recorder);
            }
            self.end_traceback(recorder);
        }
        self.progress.read(line, recorder)
    }

    fn inline_heading<'t>(&self, text: &'t str, recorder: &Recorder<'_>) -> Option<&'t str> {
        if self.progress.is_sugared {
            return syntax::title(text, sugar_and_pretty::SUGAR_RAIL);
        }
        let title = syntax::title(text, '_').filter(|title| !title.starts_with("_ _"))?;
        let latest = recorder.session.results.last()?;
        (latest.status.is_failure() && latest.position + 1 == recorder.reached).then_some(title)
    }

    fn read_traceback(&mut self, status: Status, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let text = line.text;
        if let Some(title) = syntax::title(text, '_').filter(|title| !title.starts_with("_ _")) {
            self.end_traceback(recorder);
            self.reader = Some(Box::new(TracebackReader::new(status, title, line.number)));
            return Claim::Mine;
        }
        if let Some(reader) = &mut self.reader {
            return reader.read(line, recorder);
        }
        // `--tb=line` has no headings, and a line for each failure.
        if let Some((file, _, message)) = traceback::location(text) {
            let rule = recorder.rule_for(message).filter(|_| !stack::is_mock(file));
            let error =
                Some(Error { mocked: stack::is_mock(file), ..recorder.error_by(rule, line.number, message) });
            self.keep(
                Traceback { error, ..TracebackReader::new(status, "", line.number).finish(recorder) },
                recorder,
            );
        }
        Claim::Mine
    }

    fn end_traceback(&mut self, recorder: &mut Recorder<'_>) {
        if let Some(reader) = self.reader.take() {
            self.keep(reader.finish(recorder), recorder);
        }
    }

    fn keep(&mut self, traceback: Traceback, recorder: &mut Recorder<'_>) {
        if recorder.has_room_for(traceback.heading.len() + size_of::<Traceback>()) {
            self.tracebacks.push(traceback);
        }
    }

    /// Records the test that was running when the output stopped, with what struck it if anything did.
    fn record_last_test(&self, recorder: &mut Recorder<'_>) {
        let running = self.progress.running();
        let on_stack = |death: &Death| stack::test_on(&death.frames, self.root.as_deref());
        let is_elsewhere = |death: &Death, test: &str| on_stack(death).is_some() && !is_on_stack(test, death);
        // Windows reports exceptions that the process goes on to survive.
        let was_survived = |death: &&Death| {
            running.is_some_and(|(test, line)| death.line < line && is_elsewhere(death, test))
        };
        let death = recorder.session_death().filter(|death| !was_survived(death)).cloned();
        let (test, number) = match (running, &death) {
            (Some((test, _)), Some(death)) if !is_elsewhere(death, test) => (test.to_owned(), death.line),
            (_, Some(death)) => (on_stack(death).unwrap_or_default(), death.line),
            (Some((test, line)), None) => (test.to_owned(), line),
            (None, None) => (String::new(), recorder.session.end_line),
        };
        let counts = recorder.session.counts;
        if let Some(result) =
            recorder.result(Status::Died, &test, "", &Line { number, text: &test, flagged: false })
        {
            (result.percent, result.error) = (self.progress.percent, death.as_ref().map(Error::from));
        }
        // pytest never said that it failed.
        recorder.session.counts = counts;
    }
}

/// Gives each test that took an xdist worker down the dump that the worker left.
fn explain_lost_workers(recorder: &mut Recorder<'_>) {
    let mut results = mem::take(&mut recorder.session.results);
    let mut deaths: Vec<_> = recorder.session_deaths().collect();
    for result in results.iter_mut().filter(|result| result.status == Status::Died) {
        let test = result.test.as_deref().unwrap_or_default();
        let unclaimed =
            |death: &&Death| death.line < result.line && stack::test_on(&death.frames, None).is_none();
        let own = deaths
            .iter()
            .position(|death| is_on_stack(test, death))
            .or_else(|| deaths.iter().rposition(unclaimed));
        let error = result.error.get_or_insert_with(|| Error {
            line: result.line,
            text: result.status_text.as_deref().unwrap_or(test).into(),
            ..Error::default()
        });
        match own {
            Some(at) => *error = deaths.remove(at).into(),
            None => (error.kind, error.category) = (Kind::Crash, Some(Category::Crash)),
        }
    }
    recorder.session.results = results;
}

fn is_on_stack(test: &str, death: &Death) -> bool {
    let function = test.split('[').next().and_then(|name| name.rsplit("::").next());
    death.frames.iter().any(|frame| Some(frame.function.as_str()) == function)
}

/// How many tests a header line says will run.
fn planned(text: &str) -> Option<u32> {
    let last_number = |before: &str| before.rsplit([' ', '[']).next()?.parse().ok();
    if text.ends_with(" items]") || text.ends_with(" item]") {
        return last_number(text.rsplit_once(' ')?.0);
    }
    let (_, collected) = text.strip_prefix("collect").and(text.split_once("collected "))?;
    last_number(collected.strip_suffix(" selected").or_else(|| Some(collected.split_once(' ')?.0))?)
}
