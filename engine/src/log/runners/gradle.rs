//! Gradle's test task: its failing tests, their messages and its totals.

use firstfault_report::{Counts, Status};

use super::{
    edge::Edge,
    errors_by_test::ErrorsByTest,
    recorder::Recorder,
    runner::{Claim, Runner},
    totals,
};
use crate::log::line::Line;

pub(super) const EDGES: &[Edge] = &[Edge::End("FAILED"), Edge::End("PASSED"), Edge::End("SKIPPED")];
pub(super) const OPENINGS: &[&str] = &[" FAILED", "() PASSED", "() SKIPPED"];

pub(super) fn open(text: &str) -> Option<Box<dyn Runner>> {
    verdict(text).is_some().then(|| Box::<Gradle>::default() as _)
}

#[derive(Default)]
struct Gradle {
    errors: ErrorsByTest,
}

impl Runner for Gradle {
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let text = line.text;
        if let Some((test, word)) = verdict(text) {
            self.errors.switch_to("", recorder);
            self.errors.retried(test, recorder);
            match word {
                "FAILED" => self.errors.begin_report(Status::Failed, test, line, recorder),
                "PASSED" => recorder.passed(test, ""),
                _ => recorder.skipped(test, ""),
            }
        } else if let Some(run) = totals::leading(text).filter(|_| text.contains(" completed, ")) {
            let [failed, skipped] = ["failed", "skipped"].map(|word| totals::before(text, word));
            let passed = run.saturating_sub(failed).saturating_sub(skipped);
            recorder.session.counts = Counts { passed, failed, skipped, ..recorder.session.counts };
            recorder.session.finished = true;
            return Claim::Last;
        } else if text.starts_with("BUILD ") || text.starts_with("FAILURE: Build ") {
            // It prints totals only if a test failed.
            recorder.session.finished = true;
            return Claim::Over;
        } else if !self.errors.current().is_empty() && text.starts_with([' ', '\t']) {
            self.errors.output.read(line, recorder);
        } else {
            self.errors.switch_to("", recorder);
            return Claim::Other;
        }
        Claim::Mine
    }

    fn finish(self: Box<Self>, recorder: &mut Recorder<'_>) {
        self.errors.finish(recorder);
    }

    fn may_have_ended(&self, _: &Recorder<'_>) -> bool {
        true
    }
}

/// Reads `a.Class > method() FAILED`.
fn verdict(text: &str) -> Option<(&str, &str)> {
    let (test, word) = text.trim_ascii_end().rsplit_once(' ')?;
    let is_verdict = matches!(word, "FAILED" | "PASSED" | "SKIPPED") && test.starts_with(char::is_alphabetic);
    (is_verdict && test.contains(" > ") && !test.contains("::")).then_some((test.trim_ascii_end(), word))
}
