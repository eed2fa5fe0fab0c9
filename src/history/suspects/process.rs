//! The tests that one process ran.

use crate::history::record::Step;

/// The tests that one process ran.
pub(super) struct Process {
    pub(super) steps: Vec<Step>,
    /// Where the cascade began, if it did.
    pub(super) onset: Option<usize>,
    /// How many tests the whole session had, of which these are a part.
    pub(super) suite: f64,
}

impl Process {
    pub(super) fn before_onset(&self) -> &[Step] {
        &self.steps[..self.onset.unwrap_or(self.steps.len())]
    }
}
