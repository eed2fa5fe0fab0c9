//! The answer to "is this failure mine?".

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cause, Outlook, Retried, State, Triage};

words! {
    /// Whose a failure is, the gravest first.
    #[derive(Default)]
    Ruling {
        /// The history does not have it, so the change probably caused it.
        New = "new",
        /// The log or the history does not settle it.
        #[default]
        Unknown = "unknown",
        /// The base branch has it, or had it where the change was cut.
        BrokenOnBase = "broken_on_base",
        /// It is flaky without the change too.
        KnownFlake = "known_flake",
        /// The runner, the network or the disk failed.
        Infrastructure = "infrastructure",
        /// The job failed only because another did.
        Consequence = "consequence",
    }
}

impl Ruling {
    /// Whether the change's author should look into it.
    pub fn needs_attention(self) -> bool {
        matches!(self, Self::New | Self::Unknown)
    }
}

/// What `why` says about a run or a pull request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Why {
    /// The version of this format.
    pub schema: u32,
    /// The run's or pull request's title.
    pub title: String,
    /// Its web page.
    pub url: Option<String>,
    /// The full SHA of its head commit.
    pub commit: String,
    /// How many of its jobs passed in their newest attempt.
    pub passed: u32,
    /// The others, the gravest first.
    pub jobs: Vec<RuledJob>,
    /// How many of those stand for a run that has not finished.
    pub unfinished: u32,
    /// The jobs that have been run again.
    pub retried: Vec<Retried>,
    /// For each run with a job that did not pass, whether another attempt is worth it.
    pub outlooks: Vec<Outlook>,
    /// Whether it fixes the family that was asked about.
    pub family: Option<FixCheck>,
    /// What is missing from the history and why, a sentence each.
    pub gaps: Vec<String>,
}

impl Why {
    /// Whether the change's author has something to look into, or has yet to fix the family that was asked about.
    pub fn needs_attention(&self) -> bool {
        self.family.as_ref().is_some_and(|check| matches!(check.state, State::Active | State::Silenced))
            || self.jobs.iter().any(|job| job.ruling.needs_attention())
    }
}

/// A job that did not pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RuledJob {
    /// GitHub's id.
    pub id: u64,
    /// Its name.
    pub name: String,
    /// Its web page.
    pub url: Option<String>,
    /// The gravest ruling among its faults.
    pub ruling: Ruling,
    /// What went wrong in it, the gravest first. There is at least one.
    pub faults: Vec<RuledFault>,
}

/// One reason for a job's failure.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RuledFault {
    /// Whose it is.
    pub ruling: Ruling,
    /// The counts behind that ruling, in a sentence.
    pub reason: String,
    /// The id of its family.
    pub family: Option<String>,
    /// That family's title.
    pub title: Option<String>,
    /// Where the job's log shows it.
    pub cause: Option<Cause>,
    /// The same family's error in the newest job without the change.
    pub known: Option<Cause>,
    /// What the team wrote about the family.
    pub triage: Option<Triage>,
}

/// How a family fared in a change's jobs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FixCheck {
    /// The family's id.
    pub id: String,
    /// Its title.
    pub title: String,
    /// The change's jobs that showed it.
    pub hits: u32,
    /// Those that could have.
    pub of: u32,
    /// How many would at its rate elsewhere.
    pub expected: f64,
    /// What that proves.
    pub state: State,
    /// The same, in a sentence.
    pub summary: String,
    /// What the team wrote about it.
    pub triage: Option<Triage>,
}
