//! One test's report under ERRORS, FAILURES, RERUNS or XFAILURES, in any traceback style.

use std::sync::Arc;

use firstfault_report::{Kind, Phase, Status};

use super::syntax::{outside_brackets, with_colons};
use crate::log::{
    facts::{Error, Frame},
    false_alarms::merely_mentions_errors,
    line::Line,
    runners::{error_builder::ErrorBuilder, recorder::Recorder, runner::Claim},
    stack,
};
use crate::scan;

/// A finished report.
pub struct Traceback {
    pub status: Status,
    pub phase: Phase,
    /// The test as the heading names it: `TestClass.test_name[parameters]`. Empty with `--tb=line`.
    pub heading: String,
    /// The test's file, if a frame shows it.
    pub file: Option<String>,
    /// The test and worker, if the report is xdist's account of a crash.
    pub crashed: Option<(Arc<str>, Arc<str>)>,
    pub error: Option<Error>,
    pub lines: (u64, u64),
}

/// A report that is being read.
pub struct TracebackReader {
    traceback: Traceback,
    builder: ErrorBuilder,
    part: Part,
    /// The function whose source the long style is listing.
    function: String,
    /// The first line of plain text, which is all that `pytest.fail(pytrace=False)` leaves.
    plain: Option<(u64, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Frames,
    /// The frames of `--tb=native`, which the first unindented line ends.
    NativeFrames,
    /// An exception's message, whose own lines have this indent.
    Message(usize),
    /// pytest's explanation of an assertion, which only quotes values.
    Explanation,
    Captured,
}

impl TracebackReader {
    pub fn new(status: Status, title: &str, line: u64) -> Self {
        let (phase, heading) = match title.strip_prefix("ERROR ") {
            Some(rest) => match rest.strip_prefix("at ").and_then(|rest| rest.split_once(" of ")) {
                Some((phase, heading)) => (phase.parse().unwrap_or(Phase::Call), heading),
                None => (Phase::Collect, rest.trim_start_matches("collecting ")),
            },
            None => (Phase::Call, title.trim_start_matches("[doctest] ")),
        };
        let heading = heading.to_owned();
        let traceback =
            Traceback { status, phase, heading, file: None, crashed: None, error: None, lines: (line, line) };
        Self {
            traceback,
            builder: ErrorBuilder::default(),
            part: Part::Frames,
            function: String::new(),
            plain: None,
        }
    }

    pub fn is_replaying_output(&self) -> bool {
        self.part == Part::Captured
    }

    pub fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        self.traceback.lines.1 = line.number;
        let text = line.text;
        if text.starts_with('-') && text.contains("- Captured ") {
            self.part = Part::Captured;
        }
        match text.as_bytes() {
            _ if self.part == Part::Captured => return Claim::Captured,
            [b'E'] | [] => {}
            [b'E', b' ', b' ', ..] => self.read_message(&text[1..], line, recorder),
            [b'>', b' ', ..] => {
                // What came before was the test's arguments, in case the log is cut before the error.
                self.plain = None;
                self.builder.source(line.number, text);
            }
            [b' ', ..] => self.read_indented(line, recorder),
            _ => self.read_unindented(line, recorder),
        }
        Claim::Mine
    }

    pub fn finish(mut self, recorder: &mut Recorder<'_>) -> Traceback {
        if let Some((line, text)) = self.plain.filter(|_| self.builder.is_empty()) {
            self.builder.headline(line, &text, recorder);
        }
        let mut error = self.builder.finish(recorder);
        if let Some(error) = error.as_mut().filter(|_| self.traceback.crashed.is_some()) {
            error.kind = Kind::Crash;
        }
        Traceback { error, ..self.traceback }
    }

    fn read_message(&mut self, text: &str, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        let words = text.trim_start();
        let indent = text.len() - words.len();
        match self.part {
            // A syntax error shows the place before it names the error.
            Part::Frames if words.starts_with("File \"") => {
                self.part = Part::Message(indent.saturating_sub(2))
            }
            Part::Frames | Part::NativeFrames => {
                self.part = Part::Message(indent);
                self.builder.headline(line.number, words, recorder);
            }
            Part::Message(own) if indent > own => self.python_frame(line, words, recorder),
            // A wrapper, such as a child process's traceback, ends in the exception that matters.
            Part::Message(_) if is_exception(words) => self.builder.headline(line.number, words, recorder),
            Part::Message(_) if line.flagged => self.builder.detail(line.number, words, recorder),
            _ => {}
        }
        if merely_mentions_errors(words) {
            self.part = Part::Explanation;
        }
    }

    fn read_indented(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        let words = line.text.trim_ascii_start();
        if let Some(name) = words.strip_prefix("def ").or_else(|| words.strip_prefix("async def ")) {
            scan::split_at_byte(name, b'(').map_or(name, |(name, _)| name).clone_into(&mut self.function);
        } else if let Some(member) = words.strip_prefix("| ").filter(|member| is_exception(member)) {
            // The members of an exception group follow the group.
            self.builder.headline(line.number, member, recorder);
        } else if self.part == Part::NativeFrames {
            self.python_frame(line, words, recorder);
        }
    }

    fn read_unindented(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        let text = line.text;
        if text.starts_with("Traceback (most recent call last)") {
            self.builder.next_exception();
            self.part = Part::NativeFrames;
        } else if text.starts_with("The above exception was")
            || text.starts_with("During handling of the above")
        {
            self.builder.next_exception();
            self.part = Part::Frames;
        } else if let Some((file, number, rest)) = location(text) {
            let function =
                rest.strip_prefix("in ").map_or_else(|| std::mem::take(&mut self.function), str::to_owned);
            self.frame(Frame { function, file: file.to_owned(), line: Some(number) }, line, recorder);
        } else if let Some((worker, test)) = crashed_worker(text) {
            self.traceback.crashed = Some((recorder.intern(test), recorder.intern(worker)));
            self.builder.headline(line.number, text, recorder);
        } else if matches!(self.part, Part::NativeFrames | Part::Message(0)) {
            self.read_message(text, line, recorder);
        } else if self.plain.is_none() && !text.starts_with("[gw") {
            self.plain = Some((line.number, text.to_owned()));
        }
    }

    fn python_frame(&mut self, line: &Line<'_>, words: &str, recorder: &Recorder<'_>) {
        if let Some(frame) = Frame::python(words) {
            self.frame(frame, line, recorder);
        }
    }

    fn frame(&mut self, frame: Frame, line: &Line<'_>, recorder: &Recorder<'_>) {
        let heading = &self.traceback.heading;
        let end = outside_brackets(heading).find(|&(_, it)| it == '[').map_or(heading.len(), |(at, _)| at);
        let is_test = heading[..end].rsplit('.').next() == Some(&frame.function);
        // A decorator's frames come first, and may be all that there is.
        if is_test || self.traceback.file.is_none() && stack::is_test_file(&frame.file) {
            self.traceback.file = Some(frame.file.clone());
        }
        self.builder.frame(frame, line.number, line.text, recorder);
    }
}

/// Reads `tests/test_a.py:12: in test_a`, `tests/test_a.py:12: ValueError` or `tests/test_a.py:12:`.
pub fn location(text: &str) -> Option<(&str, u32, &str)> {
    let (place, rest) = scan::split_at_byte(text, b' ').unwrap_or((text, ""));
    let (file, number) = place.strip_suffix(':')?.rsplit_once(':')?;
    Some((file, number.parse().ok()?, rest.trim_end()))
}

/// Reads `worker 'gw1' crashed while running 'tests/test_a.py::test_a'`.
pub fn crashed_worker(text: &str) -> Option<(&str, &str)> {
    let (worker, test) = text.strip_prefix("worker '")?.split_once("' crashed while running ")?;
    Some((worker, test.trim_end().get(1..)?.strip_suffix(['\'', '"'])?))
}

/// Whether a line has the form `package.SomeError: message`.
fn is_exception(text: &str) -> bool {
    let name =
        scan::split_at_byte(text, b' ').and_then(|(first, _)| first.strip_suffix(':')).unwrap_or_default();
    name.len() > "Error".len() && (name.ends_with("Error") || name.ends_with("Exception"))
}

impl Traceback {
    /// The heading without a subtest's description, and whether it had one.
    pub fn name(&self) -> (&str, bool) {
        let heading = self.heading.as_str();
        let after_parameters = match outside_brackets(heading)
            .find(|(_, it)| matches!(it, '[' | ' '))
            .map(|(at, _)| at)
        {
            Some(at) if heading[at..].starts_with('[') => {
                ["] [", "] ("].iter().filter_map(|gap| heading[at..].find(gap)).min().map(|end| at + end + 1)
            }
            Some(at) => heading[at..]
                .starts_with(" [")
                .then_some(at)
                .or(heading[at..].starts_with(" (").then_some(at)),
            None => None,
        };
        after_parameters.map_or((heading, false), |end| (&heading[..end], true))
    }

    /// The node id that the heading stands for, given the test's file if the progress showed it.
    pub fn node_id(&self, file: Option<&str>, root: Option<&str>) -> String {
        let (name, _) = self.name();
        if self.phase == Phase::Collect {
            return name.to_owned();
        }
        let file = file.map(str::to_owned).or_else(|| Some(stack::relative_path(self.file.as_ref()?, root)));
        file.map(|file| file + "::").unwrap_or_default() + &with_colons(name)
    }
}
