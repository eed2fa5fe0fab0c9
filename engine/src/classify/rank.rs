//! Ranks the lines of the failing step by how likely each is to be the cause.

use std::fmt;

use firstfault_report::{Category, Kind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Baseline, ending::Span, exit};
use crate::{
    log::{Death, Facts, Signal},
    rules::weight,
};

/// Errors no more than this many lines apart are one burst.
const BURST_GAP: u64 = 30;
/// How far below a heading its error can be.
const HEADING_LINES: u64 = 15;
/// How far above a closing summary a complaint is taken for its reason.
const REASON_LINES: u64 = 5;
/// How far a list of failures reaches.
const LIST_LINES: u64 = 500;
/// An unknown error that a step prints in this many separate places is one that it survives.
const ROUTINE_PLACES: usize = 4;
/// A complaint shorter than this does not say what about.
const TERSE_BYTES: usize = 25;
const GREEN: f32 = -45.0;
const ASIDE: f32 = -25.0;
const SURVIVED: f32 = -20.0;
const ROUTINE: f32 = -15.0;
const SUMMARY: f32 = -12.0;
const ADVICE: f32 = -10.0;
const TERSE: f32 = -3.0;
const CONFIRMED: f32 = 8.0;

/// A line that could be the cause.
#[derive(Clone, Default)]
pub(super) struct Candidate<'a> {
    pub line: u64,
    pub text: &'a str,
    pub weight: u8,
    pub category: Option<Category>,
    pub kind: Kind,
    pub source: Source<'a>,
    /// What raised or lowered it, and by how much.
    adjustments: Vec<(f32, &'static str)>,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Source<'a> {
    Signal(&'a Signal),
    Death,
    #[default]
    Exit,
}

impl<'a> Candidate<'a> {
    pub fn score(&self) -> f32 {
        f32::from(self.weight) + self.adjustments.iter().map(|(points, _)| points).sum::<f32>()
    }

    pub fn signal(&self) -> Option<&'a Signal> {
        if let Source::Signal(signal) = self.source { Some(signal) } else { None }
    }

    pub fn is_aside(&self) -> bool {
        self.signal().is_some_and(|signal| signal.aside)
    }

    pub fn is_summary(&self) -> bool {
        weight::SUMMARY.contains(&self.weight)
    }

    fn is_heading(&self) -> bool {
        self.signal().is_some_and(|signal| signal.heading)
    }

    fn is_complaint(&self) -> bool {
        (weight::LAST_WORDS + 1..weight::SUMMARY.start).contains(&self.weight)
    }

    fn is_terse(&self) -> bool {
        self.is_complaint() && self.text.len() < TERSE_BYTES
    }

    fn streak(&self) -> (u64, u8) {
        (self.signal().map_or(self.line, |signal| signal.streak), self.weight)
    }

    fn overtake(&mut self, score: f32, reason: &'static str) {
        self.adjust(self.score() <= score, score + 0.01 - self.score(), reason);
    }

    fn adjust(&mut self, applies: bool, points: f32, reason: &'static str) {
        if applies && points != 0.0 {
            self.adjustments.push((points, reason));
        }
    }
}

impl<'a> From<&'a Signal> for Candidate<'a> {
    fn from(signal: &'a Signal) -> Self {
        let &Signal { line, ref text, weight, category, kind, .. } = signal;
        Self { line, text, weight, category, kind, source: Source::Signal(signal), adjustments: Vec::new() }
    }
}

impl<'a> From<&'a Death> for Candidate<'a> {
    fn from(death: &'a Death) -> Self {
        let &Death { line, ref text, category, .. } = death;
        let (weight, kind) = (weight::DEATH, kind_of(category));
        Self { line, text, weight, category, kind, source: Source::Death, adjustments: Vec::new() }
    }
}

impl fmt::Display for Candidate<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "scores {:.0}: {} ", self.score(), self.weight)?;
        match (self.source, self.signal().and_then(|signal| signal.rule.as_deref())) {
            (_, Some(rule)) => write!(formatter, "by the rule `{rule}`")?,
            (Source::Death, _) => formatter.write_str("as the report of a fatal signal")?,
            (Source::Exit, _) => formatter.write_str("as the exit code")?,
            _ if self.weight == weight::EXCEPTION => formatter.write_str("as the end of a traceback")?,
            _ if self.weight == weight::MARKED => formatter.write_str("as a line marked as an error")?,
            _ => formatter.write_str("as one of the step's last lines")?,
        }
        let mut shown = self.adjustments.iter().filter(|(points, _)| points.abs() >= 0.5);
        shown.try_for_each(|(points, reason)| write!(formatter, ", {points:+.0} {reason}"))
    }
}

fn kind_of(category: Option<Category>) -> Kind {
    match category {
        Some(Category::Timeout) => Kind::Timeout,
        Some(Category::Crash | Category::HostOom) => Kind::Crash,
        _ => Kind::Failure,
    }
}

/// The step's candidates, best first. Of equals the first in the log wins.
pub(super) fn rank<'a>(span: &Span<'a>, facts: &'a Facts, baseline: Option<&Baseline>) -> Vec<Candidate<'a>> {
    let deaths = span.part(&facts.deaths, |death| death.line);
    let mut all: Vec<Candidate<'_>> =
        span.signals().iter().map(Into::into).chain(deaths.iter().map(Into::into)).collect();
    all.sort_by_key(|it| it.line);
    let is_green =
        |it: &Candidate<'_>| baseline.zip(it.signal()).is_some_and(|(row, it)| row.has_shape(it.shape));
    let distances = distances(&all, span.step.end_line, |it| !is_green(it) && !it.is_aside());
    let summaries: FxHashMap<_, _> =
        all.iter().filter(|it| it.is_summary()).filter_map(|it| Some((it.category?, it.line))).collect();
    let passed = span.sessions().iter().rev().find(|it| {
        it.finished && it.counts.passed > 0 && !it.results.iter().any(|it| it.status.is_failure())
    });
    let closed = all.iter().rfind(|it| it.is_summary()).map_or(u64::MAX, |it| it.line);
    let routine = routine_shapes(span.signals());
    for (it, distance) in all.iter_mut().zip(distances) {
        let summary = it.category.and_then(|category| summaries.get(&category)).filter(|_| !it.is_summary());
        it.adjust(true, distance, "for its distance from the step's end");
        it.adjust(is_green(it), GREEN, "because a green log has it too");
        it.adjust(it.is_aside(), ASIDE, "as a warning or a retry");
        it.adjust(summary.is_some_and(|&line| line > it.line), CONFIRMED, "because a later summary agrees");
        it.adjust(it.is_summary(), SUMMARY, "as a closing summary");
        it.adjust(it.weight < weight::SUMMARY.start && it.line > closed, ADVICE, "for following the summary");
        it.adjust(it.is_terse(), TERSE, "for saying so little");
        let is_routine = it.signal().is_some_and(|signal| routine.contains(&signal.shape));
        it.adjust(is_routine, ROUTINE, "because the step went on after it many times");
        let was_survived = passed.is_some_and(|session| it.line + 3 < session.end_line);
        it.adjust(was_survived, SURVIVED, "because tests passed after it");
    }
    follow_chains(&mut all, is_green);
    follow_headings(&mut all);
    follow_summaries(&mut all, is_green);
    all.extend(span.step.exit.as_ref().map(|(code, quote)| {
        let category = exit::category(*code, facts);
        let weight = match (category, code) {
            (None, _) => weight::EXIT,
            // A missing command exits 127 too, and says so.
            (_, 127) => weight::TELLING,
            _ => weight::FATAL_EXIT,
        };
        Candidate {
            line: quote.line,
            text: &quote.text,
            weight,
            category,
            kind: kind_of(category),
            ..Candidate::default()
        }
    }));
    all.sort_by(|a, b| b.score().total_cmp(&a.score()));
    all
}

/// The shapes of the unknown errors that turn up all through a step.
fn routine_shapes(signals: &[Signal]) -> FxHashSet<u32> {
    let mut places = FxHashMap::<_, FxHashSet<_>>::default();
    for it in signals.iter().filter(|it| (weight::SUMMARY.end..weight::TELLING).contains(&it.weight)) {
        places.entry(it.shape).or_default().insert(it.streak);
    }
    places.into_iter().filter(|(_, places)| places.len() >= ROUTINE_PLACES).map(|(shape, _)| shape).collect()
}

/// What each candidate loses for lying far from the step's end.
///
/// A streak's lines all count from its last, so that its first wins. Half of the loss is counted from the end
/// of the burst, so that the error which starts a chain of wrappers is not outrun by them.
fn distances(all: &[Candidate<'_>], end: u64, counts: impl Fn(&Candidate<'_>) -> bool) -> Vec<f32> {
    let streak_ends: FxHashMap<_, _> =
        all.iter().filter(|it| counts(it)).map(|it| (it.streak(), it.line)).collect();
    let reach = |it: &Candidate<'_>| streak_ends.get(&it.streak()).map_or(it.line, |&last| last.max(it.line));
    let mut bursts: Vec<(u64, u64)> = Vec::new();
    for it in all.iter().filter(|it| counts(it) && it.weight >= weight::SUMMARY.start) {
        match bursts.last_mut().filter(|(_, last)| it.line <= *last + BURST_GAP) {
            Some((_, last)) => *last = reach(it).max(*last),
            None => bursts.push((it.line, reach(it))),
        }
    }
    let doublings = |line: u64| (1.0 + end.saturating_sub(line) as f32 / 10.0).log2();
    let loss = |it: &Candidate<'_>| {
        let burst = bursts[..bursts.partition_point(|&(first, _)| first <= reach(it))].last();
        let burst_end = burst.map_or(0, |&(_, last)| last).max(reach(it));
        let rate = if it.weight >= weight::SPECIFIC { 3.0 } else { 4.5 };
        -rate * (doublings(reach(it)) + doublings(burst_end)) / 2.0
    };
    all.iter().map(loss).collect()
}

/// Puts a specific error ahead of those that follow on its heels, unless they weigh more, and the first
/// failing test ahead of the rest.
fn follow_chains(all: &mut [Candidate<'_>], is_green: impl Fn(&Candidate<'_>) -> bool) {
    for at in (0..all.len()).rev() {
        let Some((it, after)) = all[at..].split_first_mut() else { continue };
        if it.weight >= weight::SPECIFIC && !it.is_aside() && !is_green(it) {
            let opens_list = it.is_heading() && it.category == Some(Category::TestFailure);
            let follows = |next: &&Candidate<'_>| {
                next.line <= it.line + BURST_GAP && next.weight <= it.weight
                    || opens_list && next.category == it.category
            };
            let reach = it.line + if opens_list { LIST_LINES } else { BURST_GAP };
            let close = after.iter().take_while(|next| next.line <= reach);
            let best = close.filter(follows).map(Candidate::score).fold(0.0, f32::max);
            it.overtake(best, "as the first of a burst");
        }
    }
}

/// Puts the error that a heading announces just ahead of it. Under a failing test, any error is that test's.
fn follow_headings(all: &mut [Candidate<'_>]) {
    for at in 0..all.len() {
        let (before, after) = all.split_at_mut(at + 1);
        let heading = &before[at];
        if !heading.is_heading() {
            continue;
        }
        let is_test = heading.category == Some(Category::TestFailure);
        let is_under = |it: &&mut Candidate<'_>| {
            it.line <= heading.line + HEADING_LINES && !(is_test && it.is_summary())
        };
        let mut below = after.iter_mut().take_while(is_under);
        let is_error = |it: &&mut Candidate<'_>| {
            it.weight >= weight::SUMMARY.end && !it.is_aside() && it.signal().is_some() && !it.is_heading()
        };
        if let Some(error) = below.find(is_error) {
            error.overtake(heading.score(), "as the error under a heading");
            if error.category.is_none() || is_test && error.weight < weight::SPECIFIC {
                error.category = heading.category;
            }
        }
    }
}

/// Puts what a tool said just above the closing summaries ahead of them: its first complaint, or else its last
/// words, if all that follows is a wrapper's report that it failed.
fn follow_summaries(all: &mut [Candidate<'_>], is_green: impl Fn(&Candidate<'_>) -> bool) {
    let (mut first, mut best, mut is_wrapper) = (u64::MAX, f32::MIN, false);
    for it in all.iter().rev().filter(|it| it.is_summary()) {
        if first == u64::MAX || it.line + BURST_GAP >= first {
            (first, best, is_wrapper) = (it.line, best.max(it.score()), it.category.is_none());
        }
    }
    let above = first.saturating_sub(REASON_LINES)..first;
    let counts = |it: &Candidate<'_>| above.contains(&it.line) && !it.is_aside() && !is_green(it);
    let complaint = all.iter().position(|it| counts(it) && it.is_complaint() && !it.is_terse());
    let is_last_word = |it: &Candidate<'_>| counts(it) && it.weight == weight::LAST_WORDS;
    if let Some(at) = complaint.or_else(|| all.iter().rposition(is_last_word).filter(|_| is_wrapper)) {
        all[at].overtake(best, "for coming just above the summary");
    }
}
