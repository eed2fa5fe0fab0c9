//! Vitest: its failing tests, their messages and its totals.

use firstfault_report::Status;

use super::{
    edge::Edge,
    errors_by_test::ErrorsByTest,
    recorder::Recorder,
    runner::{Claim, Runner},
    totals,
};
use crate::log::{facts::Frame, line::Line};

const RULE: char = '⎯';

pub(super) const EDGES: &[Edge] = &[Edge::Start("RUN "), Edge::Start("⎯")];
pub(super) const OPENINGS: &[&str] = &[" RUN  v", "⎯ Failed "];

pub(super) fn open(text: &str) -> Option<Box<dyn Runner>> {
    let opens = text.starts_with(" RUN  v") || text.starts_with(RULE) && text.contains(" Failed ");
    opens.then(|| Box::<Vitest>::default() as _)
}

#[derive(Default)]
struct Vitest {
    errors: ErrorsByTest,
}

impl Runner for Vitest {
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let (text, words) = (line.text, line.text.trim_ascii());
        if let Some(test) = text.strip_prefix(" FAIL ") {
            // A file that did not load is named twice: `a.test.js [ a.test.js ]`.
            match test.split_once(" [ ").filter(|_| !test.contains(" > ")) {
                Some((file, _)) => self.errors.begin_report(Status::Error, file.trim_ascii(), line, recorder),
                None => self.errors.begin_report(Status::Failed, test.trim_ascii(), line, recorder),
            }
        } else if text.starts_with(RULE) {
            self.errors.switch_to("", recorder);
        } else if words.starts_with("Tests  ") {
            let counts = &mut recorder.session.counts;
            [counts.passed, counts.failed, counts.skipped] =
                ["passed", "failed", "skipped"].map(|it| totals::before(text, it));
            recorder.session.finished = true;
            return Claim::Last;
        } else if self.errors.current().is_empty() {
            return Claim::Other;
        } else if let Some(frame) = words.strip_prefix("❯ ") {
            let (function, place) = frame.rsplit_once(' ').unwrap_or(("", frame));
            self.errors.output.frame(Frame::at(function, place), line);
        } else {
            self.errors.output.read(line, recorder);
        }
        Claim::Mine
    }

    fn finish(self: Box<Self>, recorder: &mut Recorder<'_>) {
        self.errors.finish(recorder);
        // Tests with the same error are listed together above one copy of it.
        let mut below = None;
        for result in recorder.session.results.iter_mut().rev() {
            result.error = result.error.take().or(below);
            below = result.error.clone();
        }
    }

    fn may_have_ended(&self, _: &Recorder<'_>) -> bool {
        true
    }
}
