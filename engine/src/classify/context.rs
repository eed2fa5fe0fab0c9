//! What is known of a job besides its log.

use firstfault_report::Outcome;

use super::baseline::Baseline;
use crate::rules::Rules;

/// What is known of a job besides its log.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    /// Its name, which can back up other signs that it is a gate.
    pub name: Option<&'a str>,
    /// What other jobs of its row show.
    pub baseline: Option<&'a Baseline>,
    /// How GitHub says that it ended.
    pub outcome: Option<Outcome>,
    /// The messages of its annotations.
    pub annotations: &'a [String],
    /// The rules by which to read them, if there is no log.
    pub rules: Option<&'a Rules>,
    /// Whether to fill in [`Job::explanation`](firstfault_report::Job::explanation).
    pub explain: bool,
}
