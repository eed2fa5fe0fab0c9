//! Gathers each step's candidates for the cause, from the lines that no test result accounts for.

use std::{cell::LazyCell, cmp::Reverse, mem, sync::Arc};

use firstfault_report::{Category, Kind, Quote};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    facts::{Error, Facts, Signal},
    false_alarms::{is_aside, is_quotation},
    limits::{FINDINGS, SHAPES, SIGNALS, STEP_SIGNALS, excerpt},
    prefix::Prefixes,
    process::Output,
    shape::shape,
    tail::Tail,
    traceback::{Part, Traceback, Tracebacks},
};
use crate::rules::{Evidence, Hit, Listener, Rule, Rules, Scope};

/// How many of a streak's first lines are kept. So is its last.
const STREAK_START: usize = 5;
/// How many of a failing step's last lines are candidates whatever they say.
const LAST_WORDS: usize = 5;
/// How much of each of its last lines the rules without keywords read.
const ENDING_BYTES: usize = 240;
/// How many candidates are kept of a step that did not fail, in case the job is known to have.
const SPARES: usize = 3;

pub struct Signals<'a> {
    rules: &'a Rules,
    step: Vec<Signal>,
    /// The streak under way for each rule.
    streaks: FxHashMap<Option<Arc<str>>, Streak>,
    pub tail: Tail,
    tracebacks: Tracebacks,
    kept: Vec<Signal>,
    findings: Vec<Quote>,
    /// How many of them are from earlier steps.
    earlier_findings: usize,
    shapes: FxHashSet<u32>,
}

#[derive(Default)]
struct Streak {
    first_line: u64,
    last_line: u64,
    length: usize,
    latest: Option<Signal>,
}

/// A rule, and the part of a line that it matches.
type Match<'r, 't> = (&'r Rule, &'t str);

impl<'a> Signals<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self {
            rules,
            step: Vec::new(),
            streaks: FxHashMap::default(),
            tail: Tail::default(),
            tracebacks: Tracebacks::default(),
            kept: Vec::new(),
            findings: Vec::new(),
            earlier_findings: 0,
            shapes: FxHashSet::default(),
        }
    }

    /// Takes a line of output. `is_marked` if the CI service shows it as an error.
    #[inline(always)]
    pub fn read(&mut self, output: &Output<'_>, hits: &[Hit], is_marked: bool) {
        let message = output.message().text;
        match self.tracebacks.read(&output.for_listener(Listener::Tracebacks, hits)) {
            Part::Stack => {}
            Part::Exception(traceback) => self.weigh(output, hits, is_marked, Some(traceback)),
            Part::None if message.is_empty() => {}
            Part::None if is_marked || !hits.is_empty() => self.weigh(output, hits, is_marked, None),
            Part::None => self.pass_over(output),
        }
    }

    /// Takes a line that no rule knows.
    #[inline(always)]
    fn pass_over(&mut self, output: &Output<'_>) {
        if points_into_source(output.message().text) {
            self.add_finding(output.line.number, output.message().text);
        }
        self.tail.push(&output.line);
    }

    /// `ended` is the traceback whose exception the line is.
    fn weigh(&mut self, output: &Output<'_>, hits: &[Hit], is_marked: bool, ended: Option<Traceback>) {
        let is_mocked = ended.as_ref().is_some_and(|traceback| traceback.is_mocked);
        let mut found = self.find_by_hits(output, hits).filter(|_| !is_mocked);
        if found.is_none() && !is_marked && ended.is_none() {
            return self.pass_over(output);
        }
        let is_specific = |found: &Match<'_, '_>| !found.0.fallback;
        if !found.as_ref().is_some_and(is_specific) {
            if is_marked {
                found = self.find_in_ending(output).filter(is_specific).or(found);
            } else {
                self.tail.push(&output.line);
            }
        }
        let mut signal = self.signal(output, found);
        let by_place =
            if ended.is_some() { Some(Evidence::Error) } else { is_marked.then_some(Evidence::Unspecific) };
        if let Some(evidence) =
            by_place.filter(|it| !found.as_ref().is_some_and(is_specific) && it.weight() > signal.weight)
        {
            (signal.evidence, signal.weight) = (Some(evidence), evidence.weight());
        }
        if let Some(Traceback { process, clock, in_background, was_survived, .. }) = ended {
            signal.aside |= was_survived;
            signal = Signal { process, clock, in_background, ends_traceback: true, ..signal };
        }
        if is_finding(&signal) || !signal.aside && points_into_source(output.message().text) {
            self.add_finding(signal.line, &signal.text);
        }
        if signal.weight > 0 {
            self.add(signal);
        }
    }

    fn add_finding(&mut self, line: u64, text: &str) {
        if self.findings.len() < FINDINGS {
            self.findings.push(Quote { line, text: excerpt(text).into() });
        }
    }

    /// Forgets the lines from `line` on.
    pub fn forget_from(&mut self, line: u64) {
        self.end_streaks();
        self.step.retain(|signal| signal.line < line);
        self.findings.truncate(self.findings.partition_point(|finding| finding.line < line));
        self.tail.forget_from(line);
    }

    pub fn end_step(&mut self, may_have_failed: bool, prefixes: &Prefixes) {
        let mut tail = mem::take(&mut self.tail);
        let ending =
            tail.lines().map(|line| Output::new(line, prefixes.ends_in(line.text).next().unwrap_or(0)));
        if may_have_failed {
            self.read_ending(&ending.collect::<Vec<_>>());
            self.end_streaks();
        } else {
            self.end_streaks();
            let shapes = self.step.iter().map(|it| it.shape).chain(ending.map(|it| shape(it.message().text)));
            self.shapes.extend(shapes.take(SHAPES.saturating_sub(self.shapes.len())));
            self.keep_heaviest(SPARES);
            self.findings.truncate(self.earlier_findings);
        }
        self.earlier_findings = self.findings.len();
        self.step.sort_by_key(|signal| signal.line);
        self.kept.truncate(SIGNALS.saturating_sub(self.step.len()));
        self.kept.append(&mut self.step);
        tail.forget_from(0);
        (self.tail, self.tracebacks) = (tail, Tracebacks::default());
    }

    pub fn finish(self, facts: &mut Facts) {
        (facts.signals, facts.findings) = (self.kept, self.findings);
        facts.shapes = self.shapes.into_iter().collect();
        facts.shapes.sort_unstable();
    }

    fn find_by_hits<'t>(&self, output: &Output<'t>, hits: &[Hit]) -> Option<Match<'a, 't>> {
        let end = output.line.text.len();
        best_match(output, |text, eligible| {
            let own = hits.iter().filter(|hit| hit.start >= end - text.len() && hit.end <= end);
            self.rules.find_by_hits(text, own, Scope::Output, eligible)
        })
    }

    fn find_in_ending<'t>(&self, output: &Output<'t>) -> Option<Match<'a, 't>> {
        best_match(output, |text, eligible| {
            self.rules.find_in_ending(&text[..text.floor_char_boundary(ENDING_BYTES)], eligible)
        })
    }

    fn signal(&self, output: &Output<'_>, found: Option<Match<'_, '_>>) -> Signal {
        let message = output.message();
        let text = excerpt(found.map_or(message.text, |(_, text)| text));
        let plain = Signal {
            line: message.number,
            text: text.into(),
            shape: shape(excerpt(message.text)),
            process: output.process(),
            clock: output.clock(),
            ..Signal::default()
        };
        let Some((rule, _)) = found else { return plain };
        let oom = (rule.kind() == Kind::Oom).then(|| Error {
            line: message.number,
            text: text.into(),
            kind: Kind::Oom,
            category: Some(rule.category),
            call: self.rules.operation(text).map(|operation| Box::new((operation, message.quote()))),
            ..Error::default()
        });
        Signal {
            rule: Some(Arc::clone(&rule.name)),
            category: Some(rule.category).filter(|&category| category != Category::Unknown),
            kind: rule.kind(),
            evidence: Some(rule.evidence()),
            weight: rule.weight,
            heading: rule.heading,
            machine: rule.machine,
            aside: (is_aside(text) || output.is_minor()) && !is_aside(&rule.example),
            oom: oom.map(Box::new),
            ..plain
        }
    }

    fn read_ending(&mut self, ending: &[Output<'_>]) {
        for output in ending {
            if let Some(found) = self.find_in_ending(output) {
                self.add(self.signal(output, Some(found)));
            }
        }
        let speaks = |output: &&Output<'_>| {
            output.message().text.contains(char::is_alphabetic) && !is_quotation(output.message().text)
        };
        for output in ending.iter().rev().filter(speaks).take(LAST_WORDS) {
            let (evidence, weight) = (Some(Evidence::LastWords), Evidence::LastWords.weight());
            self.step.push(Signal {
                evidence,
                weight,
                streak: output.line.number,
                ..self.signal(output, None)
            });
        }
    }

    fn add(&mut self, mut signal: Signal) {
        let streak = self.streaks.entry(signal.rule.clone()).or_default();
        if streak.length == 0 || signal.line > streak.last_line + streak_gap(&signal) {
            self.step.extend(streak.latest.take());
            (streak.first_line, streak.length) = (signal.line, 0);
        }
        (signal.streak, streak.last_line) = (streak.first_line, signal.line);
        streak.length += 1;
        if streak.length <= STREAK_START || signal.ends_traceback {
            self.step.push(signal);
        } else {
            streak.latest = Some(signal);
        }
        if self.step.len() >= STEP_SIGNALS {
            self.keep_heaviest(STEP_SIGNALS / 2);
        }
    }

    fn end_streaks(&mut self) {
        self.step.extend(self.streaks.drain().filter_map(|(_, streak)| streak.latest));
        self.step.sort_by_key(|signal| (signal.line, signal.weight));
    }

    fn keep_heaviest(&mut self, count: usize) {
        self.step.sort_by_key(|signal| (signal.aside, Reverse((signal.weight, signal.streak)), signal.line));
        self.step.truncate(count);
    }
}

/// The best rule for a line's message, unless a better one needs its header too.
fn best_match<'r, 't>(
    output: &Output<'t>,
    find: impl Fn(&str, &dyn Fn(&Rule) -> bool) -> Option<&'r Rule>,
) -> Option<Match<'r, 't>> {
    let message = output.message().text;
    // A rule applies to quotations only if its own example is one.
    let quotes = LazyCell::new(|| is_quotation(message));
    let is_eligible =
        |rule: &Rule| !*quotes || *rule.example_quotes.get_or_init(|| is_quotation(&rule.example));
    let holds = |(rule, text): &Match<'_, '_>| text.len() == message.len() || !rule.excepts(message);
    let texts = [Some(output.message()), output.with_header()].into_iter().flatten();
    let matches = texts.filter_map(|line| Some((find(line.text, &is_eligible)?, line.text)));
    matches.filter(holds).min_by_key(|(rule, _)| rule.precedence())
}

/// How many lines may lie between two of a streak. Faults come with pages of notes, and are seldom noise.
fn streak_gap(signal: &Signal) -> u64 {
    match signal.evidence() {
        Evidence::Fault => 500,
        Evidence::Error | Evidence::Symptom if signal.category.is_some() => 200,
        Evidence::Error | Evidence::Symptom | Evidence::Wrapper => 50,
        _ => 10,
    }
}

fn is_finding(signal: &Signal) -> bool {
    matches!(signal.category, Some(Category::Lint | Category::Build))
        && signal.evidence().is_original()
        && !signal.aside
}

/// Whether a line begins with `file.ext:12:`, as most linters' do in any words, and is no mere remark.
#[inline(always)]
fn points_into_source(text: &str) -> bool {
    let text = text.trim_ascii_start();
    let text = text.strip_prefix("--> ").unwrap_or(text);
    let first_stop = memchr::memchr2(b':', b' ', text.as_bytes());
    first_stop
        .is_some_and(|at| matches!(text.as_bytes()[at..], [b':', b'0'..=b'9', ..]) && is_finding_at(text, at))
}

#[inline(never)]
fn is_finding_at(text: &str, colon: usize) -> bool {
    let (file, rest) = text.split_at(colon);
    let after_number = rest[1..].trim_start_matches(|it: char| it.is_ascii_digit());
    after_number.starts_with(':')
        && file.rsplit_once('.').is_some_and(|(_, ending)| ending.bytes().all(|it| it.is_ascii_alphabetic()))
        && !["arning", "note:", ": in "].iter().any(|remark| rest.contains(remark))
}
