//! Jest: its failing tests, their messages and its totals.

use firstfault_report::{Phase, Status};

use super::{
    edge::Edge,
    errors_by_test::ErrorsByTest,
    recorder::Recorder,
    runner::{Claim, Runner},
    totals,
};
use crate::log::line::Line;

pub(super) const EDGES: &[Edge] = &[Edge::Start("PASS "), Edge::Start("FAIL ")];
pub(super) const OPENINGS: &[&str] = &["PASS ", "FAIL "];

pub(super) fn open(text: &str) -> Option<Box<dyn Runner>> {
    suite(text).is_some().then(|| Box::<Jest>::default() as _)
}

#[derive(Default)]
struct Jest {
    errors: ErrorsByTest,
    /// The file whose failures are being reported, or nothing.
    file: String,
}

impl Runner for Jest {
    fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        let text = line.text;
        if let Some((has_failed, file)) = suite(text) {
            self.file.replace_range(.., if has_failed { file } else { "" });
            self.errors.switch_to("", recorder);
        } else if let Some(title) = text.strip_prefix("  ● ").filter(|_| !self.file.is_empty()) {
            match title.trim_ascii() {
                "Console" => self.errors.switch_to("", recorder),
                "Test suite failed to run" => {
                    if !self.errors.has_failed(&self.file)
                        && let Some(result) = self.errors.fail(Status::Error, &self.file, line, recorder)
                    {
                        result.phase = Some(Phase::Collect);
                    }
                    self.errors.begin_report(Status::Error, &self.file, line, recorder);
                }
                title => self.errors.begin_report(
                    Status::Failed,
                    &format!("{} › {title}", self.file),
                    line,
                    recorder,
                ),
            }
        } else if text.starts_with("Tests: ") && text.ends_with(" total") {
            let counts = &mut recorder.session.counts;
            [counts.passed, counts.failed, counts.skipped] =
                ["passed", "failed", "skipped"].map(|it| totals::before(text, it));
            recorder.session.finished = true;
            return Claim::Last;
        } else if !self.errors.current().is_empty() && (text.is_empty() || text.starts_with("  ")) {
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

/// Reads `FAIL [project] src/a.test.js (5.1 s)`: whether it failed, and the file.
fn suite(text: &str) -> Option<(bool, &str)> {
    let text = text.strip_prefix(' ').unwrap_or(text);
    let rest = text.strip_prefix("FAIL ").or_else(|| text.strip_prefix("PASS "))?;
    let is_script = |word: &&str| {
        [".js", ".jsx", ".ts", ".tsx", ".mjs", ".cjs", ".mts", ".cts"].iter().any(|it| word.ends_with(it))
    };
    Some((text.starts_with('F'), rest.split(' ').find(is_script)?))
}
