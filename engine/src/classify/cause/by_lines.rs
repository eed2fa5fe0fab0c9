//! The cause of a step in which no test failed.

use firstfault_report::{Category, Cause, Event, Kind, Status};
use rustc_hash::FxHashSet;

use super::{
    reason::Reason,
    search::{Choice, Search, choice, fault},
};
use crate::{
    classify::{
        events::{self, Observed},
        rank::{Candidate, Source},
    },
    log::Purpose,
    rules::Evidence,
};

/// How many of the lines that lost are shown by `--explain`.
const RUNNERS_UP: usize = 3;
/// A line that scores within this of the winner can lend it a category.
const CLOSE: f32 = 15.0;
/// How far above a missing package the network's failure can be.
const OUTAGE_LINES: u64 = 3;
/// A lighter network error says only that a download failed, which a missing package explains too.
const OUTAGE: u8 = 70;

impl Search<'_, '_> {
    pub(super) fn by_lines(&mut self) -> Option<Choice> {
        let best = self.ranked.first()?.clone();
        self.explain(|| Reason::Won(best.clone()));
        if self.context.explain {
            let mut seen = FxHashSet::from_iter([best.line]);
            let others = self.ranked.iter().filter(|it| seen.insert(it.line));
            self.reasons.extend(others.take(RUNNERS_UP).cloned().map(Reason::Lost));
        }
        let (category, inferred) = self.category_of_line(&best);
        let is_fault = !matches!(best.kind, Kind::Failure | Kind::Unknown);
        if is_fault && !matches!(best.source, Source::Death) {
            events::insert_in_order(self.observed, fault(&best, Event::default()), self.facts);
        }
        let deaths = self
            .facts
            .deaths
            .iter()
            .filter(|it| it.line >= best.line && !it.announced && self.job_end.covers(it.line));
        deaths.for_each(|death| events::add_death(self.observed, death, self.facts));
        let died =
            self.observed.iter().find(|it| it.event.status == Status::Died && it.event.line >= best.line);
        let test = died.and_then(Observed::test).map(Into::into);
        Some(Choice { inferred, ..choice(Cause { test, ..(&best).into() }, category) })
    }

    /// A resolver that cannot reach its index says that the package does not exist.
    fn outage_before(&self, best: &Candidate<'_>) -> Option<u64> {
        let above = best.line.saturating_sub(OUTAGE_LINES)..best.line;
        let is_outage = |it: &&Candidate<'_>| {
            it.category == Some(Category::Network) && it.weight >= OUTAGE && above.contains(&it.line)
        };
        let reached_index = best.text.split_once("from versions: ").is_some_and(|(_, list)| list != "none)");
        let is_suspect = best.category == Some(Category::Dependency) && !reached_index;
        self.ranked.iter().find(is_outage).filter(|_| is_suspect).map(|it| it.line)
    }

    /// A line's own category, or else the one that the lines around it or the step's command suggest.
    fn category_of_line(&mut self, best: &Candidate<'_>) -> (Category, bool) {
        if let Some(line) = self.outage_before(best) {
            self.explain(|| Reason::Outage(line));
            return (Category::Network, true);
        }
        if let Some(category) = best.category {
            return (category, best.is_category_guessed());
        }
        let step = self.job_end.step.as_ref().map(|span| span.step);
        // A command that could not be started did none of its work.
        let purpose = step.filter(|step| !matches!(step.exit, Some((126, _)))).map(|step| step.purpose);
        let by_command = match purpose.filter(|_| best.evidence != Evidence::Routine) {
            Some(Purpose::Install) => Some(Category::Dependency),
            Some(Purpose::Build) => Some(Category::Build),
            Some(Purpose::Lint) => Some(Category::Lint),
            Some(Purpose::Test) => Some(Category::TestFailure),
            _ => None,
        };
        let with_category =
            || self.ranked.iter().filter(|it| !it.is_survived()).filter_map(|it| Some((it, it.category?)));
        let summary = with_category()
            .filter(|(it, _)| it.is_summary() && it.line >= best.line)
            .min_by_key(|(it, _)| it.line);
        let close =
            with_category().find(|(it, _)| it.score() + CLOSE >= best.standing() && it.kind == Kind::Failure);
        // A linter that is built on a compiler closes with the compiler's summary.
        let lender = summary.or(close).filter(|_| by_command != Some(Category::Lint));
        match (lender.map(|(it, category)| (it.line, category)), by_command) {
            (Some((line, category)), _) => {
                self.explain(|| Reason::CategoryOfLine(line));
                (category, false)
            }
            (None, Some(category)) => {
                self.explain(|| Reason::CategoryOfCommand);
                (category, true)
            }
            (None, None)
                if !matches!(best.evidence, Evidence::LastWords | Evidence::Routine)
                    || self.ranked.iter().any(Candidate::is_summary) =>
            {
                (Category::Other, false)
            }
            (None, None) => (Category::Unknown, false),
        }
    }
}
