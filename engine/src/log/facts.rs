//! All that one log says by itself.
//!
//! Stores keep these types for good, so a field may be added but never renamed or reused.

use std::{collections::BTreeMap, sync::Arc};

use firstfault_report::{Category, Counts, Kind, Operation, Outcome, Phase, Platform, Quote, Status};
use serde::{Deserialize, Serialize};

use super::test_order::Order;
use crate::rules::Evidence;

/// What [`read`](super::read) found in a log. Nothing in it depends on another job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// How many lines the log has.
    pub lines: u64,
    /// The job's name, where the log gives it.
    pub job_name: Option<String>,
    /// The machine.
    pub platform: Platform,
    /// The steps, in order. A log without framing is one step.
    pub steps: Vec<Step>,
    /// Whether the log runs to the runner's closing lines.
    pub complete: bool,
    /// How the job ended, where the CI service says so in the log.
    pub declared: Option<Outcome>,
    /// The test sessions, in order.
    pub sessions: Vec<Session>,
    /// Lines outside test results that could be a cause.
    pub signals: Vec<Signal>,
    /// Each error of a linter or compiler in a step that failed. The signals have only a few.
    pub findings: Vec<Quote>,
    /// The version of each package that it installed or listed, and the digest of each image that it pulled.
    pub versions: BTreeMap<String, String>,
    /// The shapes of the lines that would have been candidates, had their steps failed. Sorted.
    pub shapes: Vec<u32>,
    /// Fatal signals, exceptions and kills, whether or not a session was running.
    pub deaths: Vec<Death>,
    /// Measurements of GPU memory, in order.
    pub readings: Vec<Reading>,
    /// Each limit that cut something short, as a sentence.
    pub truncations: Vec<String>,
}

/// One step of a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    /// Its first line.
    pub line: u64,
    /// Its last line of output.
    pub end_line: u64,
    /// How many lines of output it has.
    pub output_lines: u64,
    /// The first line of its script, or the action that it uses.
    pub command: String,
    /// Its exit code and the line that gives it, if it was not zero.
    pub exit: Option<(i64, Quote)>,
    /// The error with which it ended, where an action or the runner failed it without an exit code.
    pub error: Option<Quote>,
    /// What stopped it from outside, and the line that says so.
    pub stop: Option<(Stop, Quote)>,
    /// Whether its failure failed the job, where the log shows that.
    pub fatal: Option<bool>,
    /// What its script is for. Unless it failed, only [`Purpose::CheckResults`] is looked for.
    pub purpose: Purpose,
    /// Whether its script sends SIGKILL. Worked out only if it failed.
    pub sends_kill: bool,
    /// Whether it is a container action, which fails without a word from the runner.
    pub in_container: bool,
}

impl Step {
    /// Whether the log shows that it did not succeed.
    pub fn failed(&self) -> bool {
        self.exit.is_some() || self.error.is_some() || self.stop.is_some()
    }
}

/// Why a step or a job was stopped from outside, from the least telling reason to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stop {
    /// By a person, by a newer run, or for no reason that is given.
    Cancelled,
    /// Because another job of its matrix failed.
    FailFast,
    /// The service would not run it, or go on with it.
    Refused,
    /// It ran out of time.
    Timeout,
    /// Its runner shut down, lost contact or never came.
    RunnerLost,
}

/// What a step's script is for, by its words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// They do not say.
    #[default]
    Unknown,
    /// It installs dependencies.
    Install,
    /// It builds.
    Build,
    /// It lints.
    Lint,
    /// It runs tests.
    Test,
    /// It uploads, reports or cleans up.
    Aftermath,
    /// It looks at the results of other jobs or steps.
    CheckResults,
    /// It does nothing but print and exit.
    Exit,
}

/// One run of a test runner.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    /// The runner's name.
    pub runner: String,
    /// Its first line.
    pub line: u64,
    /// Its last line.
    pub end_line: u64,
    /// The line before the one that reports its last pass.
    pub last_pass: u64,
    /// How many tests it set out to run.
    pub planned: Option<u32>,
    /// Whether it reached its summary.
    pub finished: bool,
    /// The runner's own totals, or a count of the results if it printed none.
    pub counts: Counts,
    /// Whether each test has a process of its own, so that none can poison another.
    pub process_per_test: bool,
    /// The results other than passes and skips, in execution order.
    pub results: Vec<TestResult>,
    /// Every test that it named, in execution order.
    pub order: Order,
    /// The process that ran it, where a prefix names one.
    pub process: Option<Arc<str>>,
    /// The ids of the families whose failures the quarantine plugin stood ready to excuse.
    pub quarantined: Vec<String>,
}

impl Session {
    /// How many tests it reached, by its totals.
    pub(crate) fn reached(&self) -> u32 {
        let Counts { passed, failed, errors, skipped, xfailed, xpassed, .. } = self.counts;
        [passed, failed, errors, skipped, xfailed, xpassed].into_iter().fold(0, u32::saturating_add)
    }
}

/// A result other than a pass or a skip.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestResult {
    /// The test, as its runner names it. `None` where the log has only a progress letter.
    pub test: Option<Arc<str>>,
    /// What the runner said.
    pub status: Status,
    /// The part of the test.
    pub phase: Option<Phase>,
    /// The line that reports it.
    pub line: u64,
    /// That line's text, kept only while there is no error to quote instead.
    pub status_text: Option<Box<str>>,
    /// How many tests had been reached before it.
    pub position: u32,
    /// How far through the session it came, where the runner says so.
    pub percent: Option<u8>,
    /// The worker process that ran it.
    pub worker: Option<Arc<str>>,
    /// Its error, an xfail's reason, or what killed it. A test that `Died` without one was merely running
    /// when its session's output stopped.
    pub error: Option<Error>,
    /// The first and last lines of the runner's report on it, captured output included.
    pub report: Option<(u64, u64)>,
    /// Whether a later session ran the test again, and it passed.
    pub passed_later: bool,
    /// The line of the result before it, after which its live output begins.
    pub since: Option<u64>,
    /// For a session's first GPU fault, the tests that its process passed just before it, latest first.
    pub passed_before: Box<[Box<str>]>,
    /// Whether it is a failure that the quarantine plugin made an xfail. The error is then the failure's own.
    pub excused: bool,
}

/// What went wrong in a test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Error {
    /// The line that has the text.
    pub line: u64,
    /// Quoted from that line.
    pub text: Arc<str>,
    /// Whether the runner cut the text short.
    pub cut: bool,
    /// What the rules make of it.
    pub kind: Kind,
    /// The rule that matched it.
    pub rule: Option<Arc<str>>,
    /// That rule's category.
    pub category: Option<Category>,
    /// Whether that rule counts it as a victim of any cascade under way.
    pub knock_on: bool,
    /// For an OOM, the request that was refused, and the line that shows it.
    pub call: Option<Box<(Operation, Quote)>>,
    /// The top of its stack, innermost first, each as `function (file:line)`.
    pub frames: Arc<[Box<str>]>,
    /// The sort of evidence that its rule takes it for.
    pub evidence: Evidence,
    /// The lasting state that its rule says it shows.
    pub poison: Option<Arc<str>>,
    /// Whether its rule blames the machine.
    pub machine: bool,
    /// Whether a mock raised it, so that its words mean nothing.
    pub mocked: bool,
}

/// A line outside any test result that could be a cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Signal {
    /// Its number.
    pub line: u64,
    /// Its text.
    pub text: Box<str>,
    /// The rule that matched it.
    pub rule: Option<Arc<str>>,
    /// That rule's category.
    pub category: Option<Category>,
    /// That rule's kind.
    pub kind: Kind,
    /// That rule's weight.
    pub weight: u8,
    /// Whether that rule says that the error's own text may follow.
    pub heading: bool,
    /// Whether it is worded as a warning, or as a try that will be repeated.
    pub aside: bool,
    /// Whether it ends the traceback of a thread or a child process.
    pub in_background: bool,
    /// The first line of its streak: the matches of its rule that follow each other closely.
    pub streak: u64,
    /// A hash of its text, without its numbers.
    pub shape: u32,
    /// For an OOM, the line as an error, from which a verdict can be drawn.
    pub oom: Option<Box<Error>>,
    /// What sort of evidence it is. `None` in the first parser's facts.
    pub evidence: Option<Evidence>,
    /// Whether its rule blames the machine.
    pub machine: bool,
    /// Whether it is the exception that ends a traceback.
    pub ends_traceback: bool,
    /// The process that printed it.
    pub process: Option<Arc<str>>,
    /// That process's own time of day, in milliseconds.
    pub clock: Option<u32>,
}

impl Signal {
    pub(crate) fn evidence(&self) -> Evidence {
        self.evidence.unwrap_or_else(|| Evidence::of_weight(self.weight))
    }
}

/// A report that a process was struck down. On Windows it may have survived.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Death {
    /// The first line of the report.
    pub line: u64,
    /// Quoted from that line.
    pub text: Arc<str>,
    /// `Crash`, `Timeout` or `HostOom`.
    pub category: Option<Category>,
    /// The stack of the thread that it struck, innermost first.
    pub frames: Vec<Frame>,
    /// The process that reports it.
    pub process: Option<Arc<str>>,
    /// Whether it is a kill that the job's own script had just announced.
    pub announced: bool,
}

/// One frame of a stack.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    /// The function.
    pub function: String,
    /// The file, as printed.
    pub file: String,
    /// The line in that file.
    pub line: Option<u32>,
}

/// Who measured the GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Instrument {
    /// nvidia-smi's table.
    #[default]
    NvidiaSmi,
    /// cuda-python's OOM checker, which fires once in a session.
    Banner,
    /// firstfault's own pytest plugin.
    Plugin,
    /// The lines that follow an allocator's error.
    Allocator,
}

/// A measurement of GPU memory. Sizes are in bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// Who took it.
    pub instrument: Instrument,
    /// Its first line.
    pub line: u64,
    /// The test that it was taken for, and the line that names it.
    pub test: Option<(Arc<str>, Quote)>,
    /// The part of that test.
    pub phase: Option<Phase>,
    /// The error that it was taken for.
    pub error: Option<Error>,
    /// The size asked for.
    pub requested: Option<u64>,
    /// Free device memory.
    pub free: Option<u64>,
    /// All device memory.
    pub total: Option<u64>,
    /// Held in the process's live allocations.
    pub allocated: Option<u64>,
    /// All that the process holds on the device.
    pub own: Option<u64>,
    /// Held by other processes.
    pub others: Option<u64>,
    /// The part of that which the job's own child processes hold.
    pub children: Option<u64>,
    /// The part of it which the other workers of the same test run hold.
    pub workers: Option<u64>,
    /// The process's virtual size.
    pub address_space: Option<u64>,
    /// The most that it may be.
    pub address_space_limit: Option<u64>,
    /// The line that gives the free memory.
    pub figures: Option<Quote>,
    /// Requests that it tried, whether each worked, and the line that says so.
    pub tried: Vec<(Operation, bool, Quote)>,
}
