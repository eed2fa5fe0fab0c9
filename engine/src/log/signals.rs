//! Gathers each step's candidates for the cause, from the lines that no test result accounts for.

use std::{
    cmp::Reverse,
    mem,
    sync::{Arc, LazyLock},
};

use firstfault_report::{Category, Kind};
use memchr::memmem::Finder;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Error, Facts, Signal,
    limits::{SHAPES, SIGNALS, STEP_SIGNALS, excerpt},
    lines::Line,
    tail::Tail,
    wording::{is_aside, is_quotation, shape},
};
use crate::{Rule, Rules, Scope, rules::weight};

pub const TRACEBACK: &str = "Traceback (most recent call last)";

/// How many of a streak's first lines are kept. So is its last.
const STREAK_START: usize = 5;
/// How many of a failing step's last lines are candidates whatever they say.
const LAST_WORDS: usize = 5;
/// How much of each of its last lines the rules without keywords read.
const ENDING_BYTES: usize = 240;
/// How many candidates are kept of a step that did not fail, in case the job is known to have.
const SPARES: usize = 3;
/// A frame in one of these shows that a traceback is not the main thread's.
const BACKGROUND_FRAMES: [&str; 4] = ["in _bootstrap", "in _feed", "in _worker", "in _handle_tasks"];

static OPENING: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(TRACEBACK));
static FILE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("File \""));

pub struct Signals<'a> {
    rules: &'a Rules,
    step: Vec<Signal>,
    /// The streak under way for each rule.
    streaks: FxHashMap<Option<Arc<str>>, Streak>,
    tail: Tail,
    traceback: Option<Traceback>,
    kept: Vec<Signal>,
    shapes: FxHashSet<u32>,
}

#[derive(Default)]
struct Streak {
    first_line: u64,
    last_line: u64,
    length: usize,
    latest: Option<Signal>,
}

/// A Python traceback that has not yet reached its exception.
#[derive(Default)]
struct Traceback {
    /// Where its exception will start, after any indent or prefix.
    column: usize,
    in_background: bool,
}

impl<'a> Signals<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self {
            rules,
            step: Vec::new(),
            streaks: FxHashMap::default(),
            tail: Tail::default(),
            traceback: None,
            kept: Vec::new(),
            shapes: FxHashSet::default(),
        }
    }

    /// Takes a line of output. `is_marked` if the CI service shows it as an error.
    pub fn read(&mut self, line: &Line<'_>, is_marked: bool) {
        if line.text.is_empty() || self.is_frame(line) {
            return;
        }
        let ended = self.traceback.take();
        if !line.flagged && !is_marked && ended.is_none() {
            return self.tail.push(line);
        }
        self.traceback = OPENING.find(line.text.as_bytes()).map(|_| Traceback::default());
        let mut rule = self.rule_for(line.text, Scope::Output);
        if rule.is_none_or(|rule| rule.fallback) && self.traceback.is_none() {
            if is_marked {
                rule = self.rule_for(line.text, Scope::Ending).filter(|rule| !rule.fallback).or(rule);
            } else {
                self.tail.push(line);
            }
        }
        let least = match (&ended, is_marked) {
            _ if rule.is_some_and(|rule| !rule.fallback) => 0,
            (Some(_), _) => weight::EXCEPTION,
            (None, true) => weight::MARKED,
            (None, false) => 0,
        };
        let weight = rule.map_or(least, |rule| rule.weight.max(least));
        if weight > 0 {
            let in_background = ended.is_some_and(|traceback| traceback.in_background);
            self.add(Signal { weight, in_background, ..self.signal(line, rule) });
        }
    }

    /// Forgets the lines from `line` on.
    pub fn forget_from(&mut self, line: u64) {
        self.end_streaks();
        self.step.retain(|signal| signal.line < line);
        self.tail.forget_from(line);
    }

    pub fn end_step(&mut self, may_have_failed: bool) {
        let mut tail = mem::take(&mut self.tail);
        if may_have_failed {
            self.read_ending(&tail);
        }
        self.end_streaks();
        if !may_have_failed {
            let shapes = self.step.iter().map(|it| it.shape).chain(tail.lines().map(|it| shape(it.text)));
            self.shapes.extend(shapes.take(SHAPES.saturating_sub(self.shapes.len())));
            self.keep_heaviest(SPARES);
        }
        self.step.sort_by_key(|signal| signal.line);
        self.kept.truncate(SIGNALS.saturating_sub(self.step.len()));
        self.kept.append(&mut self.step);
        tail.forget_from(0);
        (self.tail, self.traceback) = (tail, None);
    }

    pub fn finish(self, facts: &mut Facts) {
        facts.signals = self.kept;
        facts.shapes = self.shapes.into_iter().collect();
        facts.shapes.sort_unstable();
    }

    /// Whether a line is a frame of the traceback under way, or the source that one quotes.
    fn is_frame(&mut self, line: &Line<'_>) -> bool {
        let Some(traceback) = &mut self.traceback else { return false };
        let text = line.text;
        let Some(file) = FILE.find(text.as_bytes()) else {
            return text.as_bytes().get(traceback.column).is_none_or(u8::is_ascii_whitespace);
        };
        traceback.column = file.saturating_sub(2);
        traceback.in_background |= BACKGROUND_FRAMES.iter().any(|frame| text.contains(frame));
        true
    }

    /// A rule applies to quotations only if its own example is one.
    fn rule_for(&self, text: &str, scope: Scope) -> Option<&'a Rule> {
        let quotes = is_quotation(text);
        self.rules.find_among(text, scope, |rule| !quotes || is_quotation(&rule.example))
    }

    fn signal(&self, line: &Line<'_>, rule: Option<&Rule>) -> Signal {
        let text = excerpt(line.text);
        let plain = Signal { line: line.number, text: text.into(), shape: shape(text), ..Signal::default() };
        let Some(rule) = rule else { return plain };
        let oom = (rule.kind() == Kind::Oom).then(|| Error {
            line: line.number,
            text: text.into(),
            kind: Kind::Oom,
            category: Some(rule.category),
            call: self.rules.operation(text).map(|operation| Box::new((operation, line.quote()))),
            ..Error::default()
        });
        Signal {
            rule: Some(Arc::clone(&rule.name)),
            category: Some(rule.category).filter(|&category| category != Category::Unknown),
            kind: rule.kind(),
            weight: rule.weight,
            heading: rule.heading,
            aside: is_aside(text) && !is_aside(&rule.example),
            oom: oom.map(Box::new),
            ..plain
        }
    }

    fn read_ending(&mut self, tail: &Tail) {
        for line in tail.lines() {
            let opening = &line.text[..line.text.floor_char_boundary(ENDING_BYTES)];
            if let Some(rule) = self.rule_for(opening, Scope::Ending) {
                self.add(self.signal(&line, Some(rule)));
            }
        }
        let speaks = |line: &Line<'_>| line.text.contains(char::is_alphabetic) && !is_quotation(line.text);
        for line in tail.lines().rev().filter(speaks).take(LAST_WORDS) {
            let signal =
                Signal { weight: weight::LAST_WORDS, streak: line.number, ..self.signal(&line, None) };
            self.step.push(signal);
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
        if streak.length <= STREAK_START || signal.in_background {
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

/// How many lines may lie between two of a streak. Specific errors come with pages of notes, and are seldom noise.
fn streak_gap(signal: &Signal) -> u64 {
    match signal.weight {
        weight::SPECIFIC.. => 500,
        weight::TELLING.. if signal.category.is_some() => 200,
        weight::TELLING.. => 50,
        _ => 10,
    }
}
