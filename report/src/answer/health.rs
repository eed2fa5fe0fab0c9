//! The answer to "is CI better than last week?".

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

words! {
    /// One of a week's figures.
    #[non_exhaustive]
    Measure {
        /// How much of the time the default branch was green.
        Green = "green",
        /// The same for its scheduled runs.
        ScheduledGreen = "scheduled_green",
        /// The share of runs that passed at the first attempt.
        FirstAttempts = "first_attempts",
        /// The share of the merge queue's entries that were ejected.
        Ejections = "ejections",
        /// The share of runner time that went on failed jobs.
        HoursLost = "hours_lost",
        /// How long the default branch stayed red.
        TimeToMend = "time_to_mend",
    }
}

/// How CI has fared, by week.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Health {
    /// Oldest first. They are counted back from the end of the newest job, so only the oldest can be short.
    pub weeks: Vec<Week>,
    /// What is clearly better in the newest week than in the one before.
    pub better: Vec<Measure>,
    /// What is clearly worse.
    pub worse: Vec<Measure>,
    /// Since when the default branch has been red, if it is.
    #[schemars(with = "Option<String>")]
    pub red_since: Option<Timestamp>,
}

/// The figures of seven days.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Week {
    /// Its start.
    #[schemars(with = "String")]
    pub from: Timestamp,
    /// Its end.
    #[schemars(with = "String")]
    pub to: Timestamp,
    /// The share of its time, from 0 to 1, in which every workflow's newest push to the default branch was
    /// green. Null if no push shows it.
    pub green: Option<f64>,
    /// The same for the default branch's scheduled runs.
    pub scheduled_green: Option<f64>,
    /// Runs, on any branch, whose first attempt passed or failed.
    pub runs: u32,
    /// Those in which it passed.
    pub first_attempt_passes: u32,
    /// Entries that the merge queue tested.
    pub queue_entries: u32,
    /// Those that failed there.
    pub ejections: u32,
    /// The runner time of all jobs.
    pub hours: f64,
    /// That of failed jobs.
    pub hours_lost: f64,
    /// How often a push or a re-run turned the default branch from red to green.
    pub mends: u32,
    /// The median time for which it had been red.
    pub hours_to_mend: Option<f64>,
}
