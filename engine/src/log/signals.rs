//! Lines outside any test result that could be a cause.

use super::{Signal, limits::excerpt, lines::Line};
use crate::{Rules, Scope};

const MOST_SIGNALS: usize = 2000;

#[derive(Default)]
pub struct Signals(Vec<Signal>);

impl Signals {
    pub fn read(&mut self, line: &Line<'_>, rules: &Rules) {
        if line.flagged
            && self.0.len() < MOST_SIGNALS
            && let Some(rule) = rules.find(line.text, Scope::Output)
        {
            self.0.push(Signal {
                line: line.number,
                text: excerpt(line.text).into(),
                rule: Some(rule.name.clone()),
                category: Some(rule.category),
                kind: rule.kind(),
                weight: rule.weight,
            });
        }
    }

    /// Forgets the lines from `line` on, which have turned out to be a script's echo.
    pub fn forget_from(&mut self, line: u64) {
        self.0.truncate(self.0.partition_point(|signal| signal.line < line));
    }

    pub fn finish(self) -> Vec<Signal> {
        self.0
    }
}
