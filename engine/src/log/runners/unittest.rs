//! Python's unittest, and the runners built on it: Django's, absltest and PyTorch's.

use std::mem;

use firstfault_report::{Counts, Phase, Status};

use super::{
    crash::record_death,
    edge::Edge,
    errors_by_test::ErrorsByTest,
    recorder::Recorder,
    runner::{Claim, Runner},
    totals,
};
use crate::{log::line::Line, scan};

pub(super) const EDGES: &[Edge] =
    &[Edge::Start("test"), Edge::Start("ERROR"), Edge::Start("FAIL"), Edge::Start("Ran ")];
pub(super) const OPENINGS: &[&str] = &[
    ") ...",
    " (test_",
    " (__main__.",
    " (tests.",
    "FAIL: ",
    "ERROR: test",
    "ERROR: setUp",
    " test in ",
    " tests in ",
];

pub(super) fn open(text: &str) -> Option<Box<dyn Runner>> {
    let opens = text.starts_with("test") && Named::parse(text).is_some_and(|named| named.is_progress())
        || heading(text).is_some()
        || ran(text).is_some();
    opens.then(|| Box::<Unittest>::default() as _)
}

#[derive(Default)]
struct Unittest {
    errors: ErrorsByTest,
    /// The test that `--verbose` has named and not yet judged, or nothing, and the line that names it.
    running: (String, u64),
    is_reporting: bool,
    /// Whether the last line was a failure's heading, which the first line of the test's docstring may follow.
    follows_heading: bool,
    /// The figure in `Ran 8 tests`, which the other totals follow.
    ran: Option<u32>,
}

/// `test_a (package.Class.test_a)`, or before Python 3.11 `test_a (package.Class)`, and what follows it.
struct Named<'a> {
    method: &'a str,
    path: &'a str,
    rest: &'a str,
}

impl<'a> Named<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let is_dotted = |name: &str| {
            !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '.' || it == '_')
        };
        let (method, rest) = scan::split_at_byte(text, b' ')?;
        let (path, rest) = scan::split_at_byte(rest.strip_prefix('(')?, b')')?;
        let is_method = path.contains('.') || method.ends_with("Module");
        (is_method && is_dotted(method) && is_dotted(path)).then_some(Self { method, path, rest })
    }

    /// The result follows the dots, or a docstring on the next line.
    fn is_progress(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with(" ...")
    }

    /// The name that `python -m unittest` takes, and a subtest's parameters.
    fn id(&self) -> String {
        let parameters = self.rest.split(" ...").next().unwrap_or_default();
        match self.path.strip_suffix(self.method) {
            _ if self.path.contains("._FailedTest") => self.method.to_owned(),
            Some(owner) if owner.ends_with('.') => format!("{}{parameters}", self.path),
            _ => format!("{}.{}{parameters}", self.path, self.method),
        }
    }

    fn phase(&self) -> Option<Phase> {
        let phases = [("setUp", Phase::Setup), ("tearDown", Phase::Teardown)];
        let hook = phases.into_iter().find(|(hook, _)| self.method.starts_with(hook)).map(|(_, phase)| phase);
        hook.or(self.path.contains("._FailedTest").then_some(Phase::Collect))
    }
}

impl Runner for Unittest {
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let text = line.text;
        if let Some(ran) = self.ran {
            return read_totals(ran, text, recorder);
        }
        let follows_heading = mem::take(&mut self.follows_heading);
        if let Some(ran) = ran(text) {
            (self.ran, recorder.session.finished) = (Some(ran), true);
        } else if let Some((status, named)) = heading(text) {
            (self.is_reporting, self.follows_heading) = (true, true);
            let test = named.id();
            if !self.errors.has_failed(&test) {
                self.fail(status, &test, named.phase(), line, recorder);
            }
            self.errors.switch_to(&test, recorder);
        } else if !self.is_reporting {
            return self.read_progress(line, recorder);
        } else if !follows_heading || text.starts_with("Traceback ") {
            self.errors.output.read(line, recorder);
        }
        Claim::Mine
    }

    fn finish(self: Box<Self>, recorder: &mut Recorder<'_>) {
        if !recorder.session.finished && !self.is_reporting {
            record_death(&self.running.0, self.running.1, recorder);
        }
        self.errors.finish(recorder);
    }

    fn is_routine(&self, text: &str) -> bool {
        !self.is_reporting && text.ends_with(" ... ok")
    }

    fn may_have_ended(&self, recorder: &Recorder<'_>) -> bool {
        !self.is_reporting && (recorder.reached == 0 || recorder.session_death().is_some())
    }
}

impl Unittest {
    fn read_progress(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let named = Named::parse(line.text.trim_ascii_start())
            .filter(|it| it.rest.is_empty() || it.rest.contains(" ..."));
        if let Some(named) = &named {
            self.running = (named.id(), line.number);
        }
        let test = mem::take(&mut self.running.0);
        let word = line.text.rsplit_once(" ... ").map_or(line.text, |(_, word)| word);
        // PyTorch adds each test's time.
        let word =
            word.ends_with("s)").then(|| word.split_once(" (")).flatten().map_or(word, |(word, _)| word);
        let phase = named.and_then(|named| named.phase());
        match word {
            _ if test.is_empty() => return Claim::Other,
            "ok" => recorder.passed(&test, ""),
            "FAIL" => self.fail(Status::Failed, &test, phase, line, recorder),
            "ERROR" => self.fail(Status::Error, &test, phase, line, recorder),
            "expected failure" => self.fail(Status::Xfailed, &test, phase, line, recorder),
            "unexpected success" => self.fail(Status::Xpassed, &test, phase, line, recorder),
            _ if word.starts_with("skipped ") || word.starts_with("skip: ") => recorder.skipped(&test, ""),
            _ => {
                self.running.0 = test;
                return Claim::Other;
            }
        }
        Claim::Mine
    }

    fn fail(
        &mut self,
        status: Status,
        test: &str,
        phase: Option<Phase>,
        line: &Line<'_>,
        recorder: &mut Recorder<'_>,
    ) {
        if let Some(result) = self.errors.fail(status, test, line, recorder) {
            result.phase = phase;
        }
    }
}

/// Reads `ERROR: test_a (package.Class.test_a)`. PyTorch puts the time before the colon.
fn heading(text: &str) -> Option<(Status, Named<'_>)> {
    let (status, rest) = match text.strip_prefix("ERROR") {
        Some(rest) => (Status::Error, rest),
        None => (Status::Failed, text.strip_prefix("FAIL")?),
    };
    let (time, rest) = rest.split_once(": ")?;
    Some((status, Named::parse(rest).filter(|_| time.is_empty() || time.ends_with("s]"))?))
}

/// Reads `Ran 8 tests in 0.001s`.
fn ran(text: &str) -> Option<u32> {
    let (count, rest) = text.strip_prefix("Ran ")?.split_once(" test")?;
    count.parse().ok().filter(|_| rest.trim_start_matches('s').starts_with(" in ") && rest.ends_with('s'))
}

/// Reads `OK (skipped=1)` or `FAILED (failures=2, errors=1)`.
fn read_totals(ran: u32, text: &str, recorder: &mut Recorder<'_>) -> Claim {
    if !text.starts_with("OK") && !text.starts_with("FAILED (") {
        return if text.is_empty() { Claim::Mine } else { Claim::Over };
    }
    let others = ["(failures=", "errors=", "skipped=", "expected failures=", "successes="]
        .map(|it| totals::after(text, it));
    let [failed, errors, skipped, xfailed, xpassed] = others;
    // Subtests and set-ups add failures without adding tests, so passes that were seen are the better count.
    let passed = others.into_iter().fold(ran, u32::saturating_sub).max(recorder.session.counts.passed);
    recorder.session.counts = Counts { passed, failed, errors, skipped, xfailed, xpassed, rerun: 0 };
    Claim::Last
}
