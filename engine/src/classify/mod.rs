//! Turns one log's facts, and what is known of its row, into a diagnosis.

use firstfault_report::{Job, Outcome};

use crate::log::Facts;

/// What other jobs of a row show: what is normal when it is healthy, and the texts that a crash can lose.
#[derive(Clone, Debug, Default)]
pub struct Baseline {}

impl Baseline {
    /// Learns from a green log of the row.
    pub fn learn_healthy(&mut self, _facts: &Facts) {}

    /// Learns whole xfail reasons and errors from any other log of the row. Ignores `Session::order`.
    pub fn learn_sibling(&mut self, _facts: &Facts) {}
}

/// What is known of a job besides its log.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    /// What other jobs of its row show.
    pub baseline: Option<&'a Baseline>,
    /// How GitHub says that it ended.
    pub outcome: Option<Outcome>,
    /// The messages of its annotations.
    pub annotations: &'a [String],
    /// Whether to fill in [`Job::explanation`].
    pub explain: bool,
}

/// Diagnoses a job. Pass default facts if it has no log. Ignores `Session::order`.
///
/// The job's identity (its id, row, run, commit and times) is left for the caller to fill in.
pub fn diagnose(_facts: &Facts, context: Context<'_>) -> Job {
    Job { outcome: context.outcome.unwrap_or_default(), ..Job::default() }
}
