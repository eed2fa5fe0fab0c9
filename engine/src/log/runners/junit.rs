//! The test cases of a JUnit report. `input` reads the XML; this makes results of them.

use firstfault_report::{Phase, Status};

use super::{Recorder, account::Account, pytest::TracebackReader};
use crate::{
    Rules,
    log::{Error, Facts, Step, limits::LINE_BYTES, lines::Line},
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
pub struct Junit<'a>(Recorder<'a>);

impl<'a> Junit<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let mut recorder = Recorder::new(rules);
        recorder.begin_session("junit", 1);
        Self(recorder)
    }

    pub fn read(&mut self, case: &Case) {
        let (test, recorder) = (case.test(), &mut self.0);
        let mut problems = case.children.iter().filter_map(|child| Some((child.status()?, child))).peekable();
        let has_ended = problems.clone().any(|(status, _)| status != Status::Rerun);
        while let Some((status, child)) = problems.next() {
            // googletest has an element for each failed assertion.
            while problems.next_if(|&(next, _)| next == status && status == Status::Failed).is_some() {}
            let error = case.error(child, recorder);
            let line = Line { number: child.line, text: &case.name, flagged: false };
            if let Some(result) = recorder.result(status, &test, "", &line) {
                (result.error, result.phase) = (error, case.is_pytest().then(|| child.phase()));
            }
        }
        let is_skipped = case.children.iter().any(|child| child.element == "skipped")
            || matches!(&*case.status, "notrun" | "disabled" | "skipped");
        match (has_ended, is_skipped) {
            (true, _) => {}
            (false, true) => recorder.skipped(&test, ""),
            (false, false) => recorder.passed(&test, ""),
        }
    }

    pub fn has_failures(&self) -> bool {
        self.0.session.results.iter().any(|result| result.status.is_failure())
    }

    pub fn finish(mut self, lines: u64, is_whole: bool) -> Facts {
        let session = &mut self.0.session;
        (session.end_line, session.finished, session.planned) =
            (lines, is_whole, is_whole.then_some(self.0.reached));
        self.0.end_session();
        let mut facts = Facts { lines, steps: vec![Step { line: 1, ..Step::default() }], ..Facts::default() };
        self.0.finish(&mut facts);
        facts
    }
}

impl Case {
    fn is_pytest(&self) -> bool {
        self.suite == "pytest" || self.file.ends_with(".py")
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
        if self.is_pytest() && child.status() != Some(Status::Xfailed) && child.body.contains("E   ") {
            let mut reader = TracebackReader::new(Status::Failed, &self.name, child.line);
            child.body_lines().for_each(|line| _ = reader.read(&line, recorder));
            if let Some(error) = reader.finish(recorder).error {
                return Some(error);
            }
        }
        let mut account = Account::of_report();
        let message = child.message.lines().map(|text| line(child.line, text));
        let output = self
            .children
            .iter()
            .filter(|it| it.element.starts_with("system-") && child.status() != Some(Status::Xfailed));
        // Test frameworks repeat the message in the body, with its class and its stack.
        let repeats =
            child.message.lines().next().is_some_and(|first| {
                child.body.trim_start().lines().next().is_some_and(|it| it.contains(first))
            });
        message.filter(|_| !repeats).chain(child.body_lines()).for_each(|line| account.read(&line, recorder));
        for line in
            output.flat_map(|output| [self::line(output.line, "")].into_iter().chain(output.body_lines()))
        {
            account.read(&line, recorder);
        }
        account.into_error(recorder)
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

    fn body_lines(&self) -> impl Iterator<Item = Line<'_>> {
        let lines = (self.body_line..).zip(self.body.lines());
        lines.flat_map(|(number, text)| text.split('\r').map(move |text| line(number, text)))
    }
}

fn line(number: u64, text: &str) -> Line<'_> {
    Line { number, text: &text[..text.floor_char_boundary(LINE_BYTES)], flagged: true }
}
