//! Maven's Surefire and Failsafe: their failing tests, the messages and the totals.

use firstfault_report::{Counts, Status};

use super::{
    edge::Edge,
    errors_by_test::ErrorsByTest,
    recorder::Recorder,
    runner::{Claim, Runner},
    totals,
};
use crate::log::line::Line;

const TOTALS: &str = "Tests run: ";
const TIME: &str = "Time elapsed: ";

pub(super) const EDGES: &[Edge] = &[Edge::End(" T E S T S"), Edge::End("!")];
pub(super) const OPENINGS: &[&str] = &[" T E S T S", "<<< FAILURE!", "<<< ERROR!"];

pub(super) fn open(text: &str) -> Option<Box<dyn Runner>> {
    let opens = text.ends_with(" T E S T S") || failure(text).is_some();
    opens.then(|| Box::<Maven>::default() as _)
}

#[derive(Default)]
struct Maven {
    errors: ErrorsByTest,
    /// The class whose failures are being reported.
    class: String,
}

impl Runner for Maven {
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let (is_logged, text) = without_level(line.text);
        if text.starts_with(TOTALS) && !text.contains(TIME) {
            let [run, failed, errors, skipped, rerun] =
                [TOTALS, "Failures: ", "Errors: ", "Skipped: ", "Flakes: "]
                    .map(|label| totals::after(text, label));
            let passed = [failed, errors, skipped].into_iter().fold(run, u32::saturating_sub);
            recorder.session.counts = Counts { passed, failed, errors, skipped, rerun, ..Counts::default() };
            recorder.session.finished = true;
            return Claim::Last;
        }
        if let Some(class) =
            text.strip_prefix("Running ").or_else(|| Some(text.strip_prefix(TOTALS)?.rsplit_once(" in ")?.1))
        {
            self.class.replace_range(.., class);
            self.errors.switch_to("", recorder);
        } else if let Some((status, name)) = failure(text).filter(|_| !text.starts_with(TOTALS)) {
            self.errors.begin_report(status, &self.qualified(name), line, recorder);
        } else if text.starts_with("BUILD ") {
            return Claim::Over;
        } else if !is_logged && !self.errors.current().is_empty() {
            self.errors.output.read(line, recorder);
        } else {
            self.errors.switch_to("", recorder);
            return Claim::Other;
        }
        Claim::Mine
    }

    fn finish(self: Box<Self>, recorder: &mut Recorder<'_>) {
        self.errors.finish(recorder);
        // With `rerunFailingTestsCount`, a try is reported like any failure.
        let session = &mut recorder.session;
        if session.finished && session.counts.failed == 0 && session.counts.errors == 0 {
            session.results.iter_mut().for_each(|result| result.status = Status::Rerun);
        }
    }

    fn may_have_ended(&self, _: &Recorder<'_>) -> bool {
        true
    }
}

impl Maven {
    /// `a.Class.method`, from any of `a.Class.method`, `method(a.Class)` and `method`.
    fn qualified(&self, name: &str) -> String {
        match name.strip_suffix(')').and_then(|name| name.rsplit_once('(')) {
            _ if name.starts_with(&self.class) && !self.class.is_empty() => name.to_owned(),
            Some((method, class)) if class.contains('.') => format!("{class}.{method}"),
            _ if self.class.is_empty() || name.contains('.') => name.to_owned(),
            _ => format!("{}.{name}", self.class),
        }
    }
}

/// Whether Maven itself logged a line, and the line without its level and any time before that.
fn without_level(text: &str) -> (bool, &str) {
    let unstamped = text.trim_start_matches(|it: char| it.is_ascii_digit() || ":., ".contains(it));
    match ["[INFO]", "[ERROR]", "[WARNING]"].iter().find_map(|level| unstamped.strip_prefix(level)) {
        Some(rest) => (true, rest.trim_ascii()),
        None => (false, text),
    }
}

/// Reads `name -- Time elapsed: 0.02 s <<< FAILURE!`.
fn failure(text: &str) -> Option<(Status, &str)> {
    let status = match text.strip_suffix('!')?.rsplit_once("<<< ")?.1 {
        "FAILURE" => Status::Failed,
        "ERROR" => Status::Error,
        _ => return None,
    };
    Some((status, text.split_once(TIME)?.0.trim_end_matches([' ', '-'])))
}
