//! The test cases of a JUnit report. `input` reads the XML; this makes results of them.

use std::iter;

use firstfault_report::{Phase, Status};

use super::{pytest::TracebackReader, recorder::Recorder, test_output::TestOutput};
use crate::{
    log::{
        facts::{Error, Facts, Step},
        limits::LINE_BYTES,
        line::Line,
    },
    rules::Rules,
};

/// A `<testcase>`.
#[derive(Default)]
pub struct Case {
    pub suite: String,
    pub class: String,
    pub name: String,
    pub file: String,
    /// googletest's and CTest's way to say that it was not run.
    pub status: String,
    pub children: Vec<Child>,
}

/// An element in a test case, such as `<failure>` or `<system-out>`.
#[derive(Default)]
pub struct Child {
    pub element: String,
    /// Its `type`.
    pub kind: String,
    pub message: String,
    pub line: u64,
    /// Its content, with CR for a line break that does not start a line of the file.
    pub body: String,
    pub body_line: u64,
}

/// Gathers a report's cases into one session.
pub struct Junit<'a> {
    recorder: Recorder<'a>,
    /// The test of the case before.
    latest: String,
}

impl<'a> Junit<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let mut recorder = Recorder::new(rules);
        recorder.begin_session("junit", 1);
        Self { recorder, latest: String::new() }
    }

    pub fn read(&mut self, case: &Case) {
        let (test, recorder) = (case.test(), &mut self.recorder);
        let mut problems: Vec<_> =
            case.children.iter().filter_map(|child| Some((child.status()?, child))).collect();
        // googletest has an element for each failed assertion.
        problems.dedup_by(|(one, _), (other, _)| one == other && *one == Status::Failed);
        let is_verdict =
            |&(status, child): &(_, &Child)| status != Status::Rerun && child.phase() != Phase::Teardown;
        // pytest gives a test that fails, and then fails its teardown, a second case.
        let is_sequel = case.is_pytest() && test == self.latest && !problems.is_empty();
        if !is_sequel && !problems.iter().any(is_verdict) {
            let record = if case.is_skipped() { Recorder::skipped } else { Recorder::passed };
            record(recorder, &test, "");
        }
        for (status, child) in problems {
            let error = case.error(child, recorder);
            if let Some(result) = recorder.result(status, &test, "", &line(child.line, &case.name)) {
                (result.error, result.phase) = (error, case.is_pytest().then(|| child.phase()));
            }
        }
        self.latest = test;
    }

    pub fn has_failures(&self) -> bool {
        self.recorder.session.results.iter().any(|result| result.status.is_failure())
    }

    pub fn finish(mut self, lines: u64, is_whole: bool) -> Facts {
        let session = &mut self.recorder.session;
        (session.end_line, session.finished, session.planned) =
            (lines, is_whole, is_whole.then_some(self.recorder.reached));
        self.recorder.end_session();
        let mut facts = Facts { lines, steps: vec![Step { line: 1, ..Step::default() }], ..Facts::default() };
        self.recorder.finish(&mut facts);
        facts
    }
}

impl Case {
    fn is_pytest(&self) -> bool {
        self.suite == "pytest" || self.file.ends_with(".py")
    }

    fn is_skipped(&self) -> bool {
        self.children.iter().any(|child| child.element == "skipped")
            || matches!(&*self.status, "notrun" | "disabled" | "skipped")
    }

    /// The name that the runner's log would give.
    fn test(&self) -> String {
        let Self { class, name, .. } = self;
        match class.as_str() {
            "" if self.is_pytest() && !self.file.is_empty() && name.contains('.') => self.file.clone(),
            "" if self.is_pytest() && name.contains('.') => format!("{}.py", name.replace('.', "/")),
            _ if name.starts_with(class) => name.clone(),
            _ if self.is_pytest() => {
                // A node id is written with dots, and only the capitals tell its classes from its path.
                let parts: Vec<_> = class.split('.').collect();
                let module = self.file.rsplit(['/', '\\']).next().and_then(|file| file.strip_suffix(".py"));
                let last = parts.iter().rposition(|&part| Some(part) == module);
                let last =
                    last.or_else(|| parts.iter().rposition(|part| !part.starts_with(char::is_uppercase)));
                let (path, classes) = parts.split_at(last.unwrap_or(0) + 1);
                format!("{}.py::{}", path.join("/"), [classes, &[name]].concat().join("::"))
            }
            _ => format!("{class}.{name}"),
        }
    }

    fn error(&self, child: &Child, recorder: &mut Recorder<'_>) -> Option<Error> {
        // An xfail's message is its reason. What else the test printed was expected.
        let is_xfail = child.status() == Some(Status::Xfailed);
        let from_pytest = (self.is_pytest() && !is_xfail).then(|| self.traceback(child, recorder)).flatten();
        from_pytest.or_else(|| {
            let mut output = TestOutput::of_report();
            let message = child.message_lines().filter(|_| !child.repeats_message());
            let streams = self.children.iter().filter(|it| it.element.starts_with("system-") && !is_xfail);
            let printed = streams.flat_map(|it| iter::once(line(it.line, "")).chain(it.body_lines()));
            message.chain(child.body_lines()).chain(printed).for_each(|line| output.read(&line, recorder));
            output.into_error(recorder)
        })
    }

    /// Reads pytest's traceback from the body or, where a formatter has indented that, from the message.
    fn traceback(&self, child: &Child, recorder: &mut Recorder<'_>) -> Option<Error> {
        let sources: [Vec<_>; 2] = [child.body_lines().collect(), child.message_lines().collect()];
        let lines =
            sources.into_iter().find(|lines| lines.iter().any(|line| line.text.starts_with("E   ")))?;
        let mut reader = TracebackReader::new(Status::Failed, &self.name, child.line);
        for line in &lines {
            reader.read(line, recorder);
        }
        reader.finish(recorder).error
    }
}

impl Child {
    fn status(&self) -> Option<Status> {
        match self.element.as_str() {
            "failure" => Some(Status::Failed),
            "error" => Some(Status::Error),
            "skipped" if self.kind == "pytest.xfail" => Some(Status::Xfailed),
            "flakyFailure" | "flakyError" | "rerunFailure" | "rerunError" => Some(Status::Rerun),
            _ => None,
        }
    }

    fn phase(&self) -> Phase {
        let openings = [
            ("failed on setup", Phase::Setup),
            ("failed on teardown", Phase::Teardown),
            ("collection failure", Phase::Collect),
        ];
        openings
            .iter()
            .find(|(opening, _)| self.message.starts_with(opening))
            .map_or(Phase::Call, |&(_, phase)| phase)
    }

    /// Most frameworks open the body with the message again, adding its class, and go on to its stack.
    fn repeats_message(&self) -> bool {
        let firsts = self.message.lines().zip(self.body.trim_start().lines()).next();
        firsts.is_some_and(|(message, body)| body.contains(message))
    }

    fn message_lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.message.lines().map(|text| line(self.line, text))
    }

    fn body_lines(&self) -> impl Iterator<Item = Line<'_>> {
        let lines = (self.body_line..).zip(self.body.lines());
        lines.flat_map(|(number, text)| text.split('\r').map(move |text| line(number, text)))
    }
}

fn line(number: u64, text: &str) -> Line<'_> {
    Line { number, text: &text[..text.floor_char_boundary(LINE_BYTES)], flagged: true }
}
