//! What there is to say about a report, in an order and in words that all the drawings share.

pub(crate) mod chain;
pub(crate) mod event;
pub(crate) mod family;
pub(crate) mod job;
pub(crate) mod lookup;
mod next;
pub(crate) mod overview;
pub(crate) mod rows;
mod seen;
mod verdict;
pub(crate) mod words;
pub(crate) mod xfail;

use firstfault_report::plural;

use crate::{
    phrase::{Phrase, dim, join},
    strip::Strip,
};

/// How much of a description is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Depth {
    /// A line or two.
    Glance,
    /// What is needed to act.
    Summary,
    /// Everything.
    Full,
}

/// A job or a family.
#[derive(Clone, Debug)]
pub(crate) struct Description {
    /// What sort of thing it is, in capitals.
    pub badge: Phrase,
    pub title: Phrase,
    pub facts: Vec<Fact>,
}

/// One statement. Facts that follow each other may share a label.
#[derive(Clone, Debug)]
pub(crate) struct Fact {
    pub label: &'static str,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Words(Phrase),
    Strip(Box<Strip>),
}

/// Collects the facts that belong to one depth.
struct Describer {
    depth: Depth,
    facts: Vec<Fact>,
}

impl Describer {
    fn new(depth: Depth) -> Self {
        Self { depth, facts: Vec::new() }
    }

    /// Adds each of `phrases` that is not empty, if the description goes as deep as `from`.
    fn say(&mut self, from: Depth, label: &'static str, phrases: impl IntoIterator<Item = Phrase>) {
        if self.depth >= from {
            let said = phrases.into_iter().filter(|phrase| !phrase.is_empty());
            self.facts.extend(said.map(|phrase| Fact { label, body: Body::Words(phrase) }));
        }
    }

    fn draw(&mut self, label: &'static str, strip: Option<Strip>) {
        let strip = strip.filter(|_| self.depth >= Depth::Summary);
        self.facts.extend(strip.map(|strip| Fact { label, body: Body::Strip(Box::new(strip)) }));
    }

    /// Says that a list of `total` items goes on after the first `shown`.
    fn say_rest(&mut self, label: &'static str, total: usize, shown: usize, noun: &str) {
        let rest = total.saturating_sub(shown);
        let words = (rest > 0).then(|| dim(format!("and {}", plural(rest, &format!("more {noun}")))));
        self.say(Depth::Summary, label, words);
    }

    /// How many items of a list to give: `few` in a summary.
    fn at_most(&self, few: usize) -> usize {
        const MANY: usize = 20;
        if self.depth == Depth::Full { MANY } else { few }
    }
}

impl Description {
    pub fn heading(&self) -> Phrase {
        join([self.badge.clone(), self.title.clone()], "  ")
    }

    /// Its facts, in runs that share a label.
    pub fn paragraphs(&self) -> impl Iterator<Item = (&'static str, &[Fact])> {
        self.facts.chunk_by(|a, b| a.label == b.label).map(|facts| (facts[0].label, facts))
    }
}
