//! Scores each line by the table in `weights`.

use firstfault_report::Category;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    candidate::Candidate,
    weights::{BURST_GAP, DISTANCE, FACTORS, FAULT_DISTANCE, Factor},
};
use crate::{
    classify::{baseline::Baseline, step_span::Span},
    rules::Evidence,
};

/// An unspecific error that a step prints in this many separate places is one that it survives.
const ROUTINE_PLACES: usize = 4;
/// A complaint shorter than this does not say what about.
const TERSE_BYTES: usize = 25;

/// What a step's lines say about each other.
struct Surroundings<'b> {
    baseline: Option<&'b Baseline>,
    /// The line before the end of the last session in which every test passed.
    tests_passed: u64,
    last_summary: u64,
    /// The last summary of each category.
    summaries: FxHashMap<Category, u64>,
    /// The streaks in which each unspecific error turns up, by its shape.
    places: FxHashMap<u32, FxHashSet<u64>>,
}

pub fn score(all: &mut [Candidate<'_>], span: &Span<'_>, baseline: Option<&Baseline>) {
    let step = Surroundings::of(all, span, baseline);
    let distances = distances(all, span.step.end_line, |it| !step.is_green(it) && !it.is_survived());
    for (it, distance) in all.iter_mut().zip(distances) {
        it.factors = FACTORS.into_iter().filter(|&(factor, _)| step.applies(factor, it)).collect();
        it.distance = distance;
    }
}

impl<'b> Surroundings<'b> {
    fn of(all: &[Candidate<'_>], span: &Span<'_>, baseline: Option<&'b Baseline>) -> Self {
        let passed = span.sessions().iter().rev().find(|it| {
            it.finished && it.counts.passed > 0 && !it.results.iter().any(|it| it.status.is_failure())
        });
        let mut places = FxHashMap::<_, FxHashSet<_>>::default();
        for it in span.signals().iter().filter(|it| it.evidence() == Evidence::Unspecific) {
            places.entry(it.shape).or_default().insert(it.streak);
        }
        let summaries = || all.iter().filter(|it| it.is_summary());
        Self {
            baseline,
            // A coverage check reports just above the totals.
            tests_passed: passed.map_or(0, |session| session.end_line.saturating_sub(3)),
            last_summary: summaries().next_back().map_or(u64::MAX, |it| it.line),
            summaries: summaries().filter_map(|it| Some((it.category?, it.line))).collect(),
            places,
        }
    }

    fn applies(&self, factor: Factor, it: &Candidate<'_>) -> bool {
        match factor {
            Factor::InGreenLog => self.is_green(it),
            Factor::Survived => it.is_survived(),
            Factor::TestsPassedAfter => it.line < self.tests_passed,
            Factor::Routine => self.is_routine(it),
            Factor::Summary => it.is_summary(),
            Factor::AfterSummary => is_mere_words(it) && it.line > self.last_summary,
            Factor::Terse => is_terse(it),
            Factor::Uncaught => it.ends_traceback() && it.evidence == Evidence::Error,
            Factor::SummaryAgrees => self.has_summary_after(it),
        }
    }

    fn is_green(&self, it: &Candidate<'_>) -> bool {
        self.baseline.zip(it.signal()).is_some_and(|(row, signal)| row.has_line(&signal.text, signal.shape))
    }

    fn is_routine(&self, it: &Candidate<'_>) -> bool {
        let places = it.signal().and_then(|signal| self.places.get(&signal.shape));
        places.is_some_and(|places| places.len() >= ROUTINE_PLACES)
    }

    fn has_summary_after(&self, it: &Candidate<'_>) -> bool {
        let summary = it.category.and_then(|category| self.summaries.get(&category));
        !it.is_summary() && summary.is_some_and(|&line| line > it.line)
    }
}

fn is_mere_words(it: &Candidate<'_>) -> bool {
    matches!(it.evidence, Evidence::Complaint | Evidence::LastWords)
}

pub fn is_terse(it: &Candidate<'_>) -> bool {
    it.evidence == Evidence::Complaint && it.text.len() < TERSE_BYTES
}

pub fn doublings(lines: u64) -> f32 {
    (1.0 + lines as f32 / 10.0).log2()
}

/// What each candidate loses for lying far from the step's end.
///
/// A streak's lines all count from its last, so that its first wins. Half of the loss is counted from the end
/// of the burst, so that the error which starts it is not outrun by the rest.
fn distances(all: &[Candidate<'_>], end: u64, counts: impl Fn(&Candidate<'_>) -> bool) -> Vec<f32> {
    let streak = |it: &Candidate<'_>| (it.signal().map_or(it.line, |signal| signal.streak), it.weight);
    let streak_ends: FxHashMap<_, _> =
        all.iter().filter(|it| counts(it)).map(|it| (streak(it), it.line)).collect();
    let reach = |it: &Candidate<'_>| streak_ends.get(&streak(it)).map_or(it.line, |&last| last.max(it.line));
    let mut bursts: Vec<(u64, u64)> = Vec::new();
    for it in all.iter().filter(|it| counts(it) && (it.evidence.states_error() || it.is_summary())) {
        match bursts.last_mut().filter(|(_, last)| it.line <= *last + BURST_GAP) {
            Some((_, last)) => *last = reach(it).max(*last),
            None => bursts.push((it.line, reach(it))),
        }
    }
    let loss = |it: &Candidate<'_>| {
        let burst = bursts[..bursts.partition_point(|&(first, _)| first <= reach(it))].last();
        let burst_end = burst.map_or(0, |&(_, last)| last).max(reach(it));
        let rate = if it.evidence == Evidence::Fault { FAULT_DISTANCE } else { DISTANCE };
        rate * (doublings(end.saturating_sub(reach(it))) + doublings(end.saturating_sub(burst_end))) / 2.0
    };
    all.iter().map(loss).collect()
}
