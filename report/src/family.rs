//! One cause, across jobs and rows.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Category, Commit, Kind, Rise, RunnerHealth, Scope, Standing, Verdict, VersionChange, rate::Rate,
};

words! {
    /// How a family behaves over time.
    #[derive(Default)]
    Nature {
        /// It both passes and fails on the same code.
        Flaky = "flaky",
        /// It fails whenever its test is reached.
        Regression = "regression",
        /// It is there in green jobs.
        Background = "background",
        /// The runner, the network or the disk failed, and not the code.
        Infrastructure = "infrastructure",
        /// The history does not settle it.
        #[default]
        Unknown = "unknown",
    }
}

words! {
    /// Whether a family is still happening.
    #[derive(Default)]
    State {
        /// Nothing shows that it ended.
        #[default]
        Active = "active",
        /// It has not been seen lately, but too few clean jobs have run to prove a fix.
        Quiet = "quiet",
        /// The clean jobs since prove a fix.
        Fixed = "fixed",
        /// Its test is now skipped, xfailed or gone.
        Silenced = "silenced",
    }
}

/// One cause, with the jobs that show it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Family {
    /// Stable from one report to the next. Commands accept any unique prefix.
    pub id: String,
    /// The ids that its parts would have as families of their own. They lead to it too.
    pub merged_ids: Vec<String>,
    /// Its rank by what to do today, from 1.
    pub priority: u32,
    /// Why it has that rank. Null for a report on files.
    pub standing: Option<Standing>,
    /// Whose trouble it is. Null for a report on files.
    pub scope: Option<Scope>,
    /// What it is, in a few words.
    pub title: String,
    /// The category of its jobs. Null if it fails none.
    pub category: Option<Category>,
    /// The kind of its events.
    pub kind: Kind,
    /// Whether it is a cascade.
    pub cascade: bool,
    /// How it behaves over time.
    pub nature: Nature,
    /// Why it has that nature, with the counts, in a sentence.
    pub reason: String,
    /// GitHub's ids of its jobs. A job can be in several families.
    pub jobs: Vec<u64>,
    /// The same jobs as indexes into the report's, which files have too.
    pub members: Vec<usize>,
    /// How many of them are in it by inference from other jobs.
    pub inferred: u32,
    /// The member that shows it best, as an index into the report's jobs.
    pub example: usize,
    /// The log line to open in that job.
    pub example_line: Option<u64>,
    /// How many runs it was seen in.
    pub runs: u32,
    /// The ids of the rows that it was seen on, commonest first.
    pub rows: Vec<String>,
    /// The tests that it fails in, commonest first; for a cascade, those that it begins in.
    pub tests: Vec<String>,
    /// Its jobs, out of those that could have shown it.
    pub rate: Rate,
    /// That rate over equal slices of the report's runs, oldest first.
    pub trend: Vec<Rate>,
    /// The axis values that it is concentrated on; several if it takes them together.
    pub explained_by: Vec<Concentration>,
    /// The runner that it is concentrated on.
    pub runner: Option<RunnerHealth>,
    /// When its first job started.
    #[schemars(with = "Option<String>")]
    pub first_seen: Option<Timestamp>,
    /// When its last job started.
    #[schemars(with = "Option<String>")]
    pub last_seen: Option<Timestamp>,
    /// How its rate has risen since then, if that is beyond chance.
    pub rise: Option<Rise>,
    /// The commit at which it began, if the evidence shows one.
    pub first_bad: Option<String>,
    /// The commit before that.
    pub last_good: Option<String>,
    /// GitHub's comparison of those two.
    pub compare_url: Option<String>,
    /// The commits in that comparison, those that touch its tests or their stacks first.
    pub commits: Vec<Commit>,
    /// The changes between its last good and first bad job that line up with it.
    pub environment: Vec<VersionChange>,
    /// The first few of those, in words.
    pub began_with: Option<String>,
    /// Who owns its tests' files, from `firstfault.toml` or else CODEOWNERS.
    pub owners: Vec<String>,
    /// The first good commit, if the evidence shows that it ended.
    pub fixed_at: Option<String>,
    /// Whether it is still happening.
    pub state: State,
    /// The counts behind that state, in a sentence.
    pub state_reason: Option<String>,
    /// The branch that it is confined to, if that is not the default one.
    pub branch: Option<String>,
    /// For a cascade, the tests that may poison the process, best first.
    pub suspects: Vec<Suspect>,
    /// How the suspects were found and what that proves, in a sentence.
    pub suspects_basis: Option<String>,
    /// The best-supported verdict among its jobs. The evidence is from the example's log.
    pub verdict: Option<Verdict>,
    /// What it costs.
    pub cost: Cost,
    /// What the team wrote about it in `firstfault.toml`.
    pub triage: Option<Triage>,
    /// Whether the quarantine file or a log names it as quarantined, so that a green job may have it.
    pub quarantined: bool,
}

impl Family {
    /// Its id, and those of the families that were merged into it.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        [&self.id].into_iter().chain(&self.merged_ids).map(String::as_str)
    }

    /// Whether one of its ids starts like this.
    pub fn has_id(&self, prefix: &str) -> bool {
        self.ids().any(|id| id.starts_with(prefix))
    }

    /// Whether the team has decided to live with it.
    pub fn is_accepted(&self) -> bool {
        self.triage.as_ref().is_some_and(|triage| triage.accepted)
    }
}

/// An axis value on which a family is commoner than chance allows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Concentration {
    /// The axis.
    pub axis: String,
    /// Its value.
    pub value: String,
    /// The rate where all of the family's explaining values hold.
    pub inside: Rate,
    /// The rate elsewhere.
    pub outside: Rate,
    /// The exact test's p-value, corrected for the number of values tried.
    pub p_value: f64,
    /// Other axis values that pick the same jobs, and so cannot be told from this one.
    pub confounded_with: Vec<crate::Axis>,
}

/// A test that may poison the process.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Suspect {
    /// The test.
    pub test: String,
    /// The counts that point to it, in a few words.
    pub reason: String,
    /// Pool-hygiene findings in it or in its helpers. Present with `--source`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<SourceFinding>,
}

/// A line of source that mishandles a memory pool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SourceFinding {
    /// The file.
    pub file: String,
    /// The line, from 1.
    pub line: u64,
    /// What is wrong.
    pub message: String,
}

/// What a family costs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cost {
    /// Runner minutes spent in the jobs that it failed. A job with several families is shared out.
    pub minutes: f64,
    /// Its failed jobs that were run again.
    pub reruns: u32,
    /// The mean number of attempts until green, over its runs that got there.
    pub attempts_until_green: Option<f64>,
    /// How much the share of runs that pass at the first attempt would rise without it, from 0 to 1.
    pub pass_rate_gain: f64,
}

/// What a team has said about a family.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Triage {
    /// Free text.
    pub note: Option<String>,
    /// A link to its issue.
    pub issue: Option<String>,
    /// Whether the team has decided to live with it.
    pub accepted: bool,
}
