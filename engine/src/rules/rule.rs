//! One error spelling, in the form that the default rules and `firstfault.toml` share.

use std::{
    cmp::Reverse,
    sync::{Arc, OnceLock},
};

use firstfault_report::{Category, Kind};
use serde::Deserialize;

use super::{evidence::Evidence, pattern::Pattern};

/// Where a rule applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// In both places.
    #[default]
    Anywhere,
    /// In the error of a failing test, or the reason of an xfail.
    Tests,
    /// In any other line of a step's output.
    Output,
    /// In the last lines of a failing step. They are few, so such a rule needs no `contains`.
    Ending,
}

/// An error spelling.
#[derive(Debug, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Rule {
    /// What `--explain` calls it. A user's rule replaces the default rule of the same name.
    pub name: Arc<str>,
    /// The category of a job that fails with this error. `unknown` leaves it to the lines around.
    pub category: Category,
    kind: Option<Kind>,
    /// A line must have one of these, in any case. They let nearly every line be passed over unread.
    #[serde(default)]
    pub contains: Vec<String>,
    pattern: Option<Pattern>,
    unless: Option<Pattern>,
    /// Where it applies.
    #[serde(default)]
    pub scope: Scope,
    evidence: Option<Evidence>,
    /// How specific the spelling is, from 0 to 100. The heaviest rule that matches a line wins.
    #[serde(default = "no_weight")]
    pub weight: u8,
    /// Whether the line only announces an error, whose own text may follow.
    #[serde(default)]
    pub heading: bool,
    /// Whether it yields to any other rule that matches, however light.
    #[serde(default)]
    pub fallback: bool,
    /// Whether this error, after a cascade's onset, is one of its victims.
    #[serde(default)]
    pub knock_on: bool,
    /// The lasting state that this error shows, such as `open graph capture`. Such errors can be a cascade.
    pub poison: Option<Arc<str>>,
    /// Whether this error is the machine's fault, whichever test meets it.
    #[serde(default)]
    pub machine: bool,
    /// A line that it must match.
    pub example: String,
    /// Whether the reader takes that line for a quotation. It asks often.
    #[serde(skip)]
    pub(crate) example_quotes: OnceLock<bool>,
}

fn no_weight() -> u8 {
    u8::MAX
}

impl<'de> Deserialize<'de> for Rule {
    /// A rule with no weight of its own has that of its sort of evidence.
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut rule = Self::deserialize(deserializer)?;
        rule.contains.iter_mut().for_each(|keyword| keyword.make_ascii_lowercase());
        let weight = if rule.weight == no_weight() { rule.evidence().weight() } else { rule.weight };
        Ok(Self { weight, ..rule })
    }
}

/// Why a rule cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum RuleError {
    /// `contains` would match nothing or everything.
    #[error("`contains` needs at least one text, and each must have 3 characters or more")]
    Keywords,
    /// `pattern` or `unless` does not compile.
    #[error("`{0}` is not a regular expression: {1}")]
    Pattern(&'static str, String),
    /// The example does not match.
    #[error("it does not match its own `example`")]
    Example,
}

impl Rule {
    /// The kind of event that this error is.
    pub fn kind(&self) -> Kind {
        self.kind.unwrap_or(match self.category {
            Category::GpuOom => Kind::Oom,
            Category::GpuFault => Kind::GpuFault,
            Category::Crash => Kind::Crash,
            Category::Timeout => Kind::Timeout,
            _ => Kind::Failure,
        })
    }

    /// What sort of evidence a line that matches is.
    pub fn evidence(&self) -> Evidence {
        self.evidence.unwrap_or_else(|| Evidence::of_weight(self.weight))
    }

    /// Of the rules that match a line, the least by this wins.
    pub(crate) fn precedence(&self) -> impl Ord + use<> {
        (self.fallback, Reverse(self.weight))
    }

    /// Checks that the rule compiles and matches its example.
    pub fn check(&self) -> Result<(), RuleError> {
        let needs_keywords = self.scope != Scope::Ending || self.pattern.is_none();
        if needs_keywords && self.contains.is_empty() || self.contains.iter().any(|word| word.len() < 3) {
            return Err(RuleError::Keywords);
        }
        for (field, pattern) in [("pattern", &self.pattern), ("unless", &self.unless)] {
            if let Some(error) = pattern.as_ref().and_then(Pattern::fault) {
                return Err(RuleError::Pattern(field, error.clone()));
            }
        }
        let matches = self.has_keyword_in(&self.example.to_ascii_lowercase()) && self.accepts(&self.example);
        matches.then_some(()).ok_or(RuleError::Example)
    }

    /// Whether a line in lower case has one of the keywords, or needs none.
    pub(super) fn has_keyword_in(&self, lower_case: &str) -> bool {
        let has = |keyword: &String| lower_case.contains(keyword);
        self.contains.is_empty() || self.contains.iter().any(has)
    }

    /// Whether a line that has one of the keywords passes the patterns too.
    pub(super) fn accepts(&self, text: &str) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.is_match(text)) && !self.excepts(text)
    }

    pub(crate) fn excepts(&self, text: &str) -> bool {
        self.unless.as_ref().is_some_and(|unless| unless.is_match(text))
    }

    /// Everything that can change what the rule makes of a line.
    pub(crate) fn definition(&self) -> String {
        let Self { name, category, contains, scope, weight, heading, fallback, knock_on, example, .. } = self;
        let patterns = [&self.pattern, &self.unless].map(|pattern| pattern.as_ref().map(|it| &it.source));
        let kind = (self.kind(), self.evidence(), &self.poison);
        let flags = [heading, fallback, knock_on, &self.machine];
        format!("{name} {category} {kind:?} {contains:?} {patterns:?} {scope:?} {weight} {flags:?} {example}")
    }
}
