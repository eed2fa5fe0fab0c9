//! The lines with which CI services open and close steps and jobs.

use std::sync::LazyLock;

use firstfault_report::Outcome;
use memchr::memmem::Finder;

use crate::log::facts::Stop;

/// What a service's line says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    /// A step begins, and the rest of the line is its command.
    Begin,
    /// The next line is a step's command, after a `$`.
    Prompt,
    /// Every line that starts with `$` is a step's command, from here on.
    Prompts,
    /// A script's echo begins.
    Echo,
    /// The step is over.
    End,
    /// The step is over, and the line ends in its exit code.
    Exit,
    /// The same, and if that is not 0 the job fails.
    FatalExit,
    /// The job's own commands are over. The service's tidying up follows, and then its verdict.
    Aftermath,
    /// The job is over, and the line ends in its exit code.
    JobExit,
    /// The job is over.
    Declared(Outcome),
    /// The service stopped the job.
    Stopped(Stop),
    /// The runner is done with the job, however it went.
    Complete,
    /// Nothing of interest.
    Noise,
}

/// Marks, by how their lines begin. The first that fits wins.
pub const OPENINGS: &[(&str, Mark)] = &[
    // GitHub Actions
    ("Cleaning up orphan processes", Mark::Complete),
    // Travis CI
    ("travis_time:start:", Mark::Prompt),
    ("travis_time:", Mark::Noise),
    ("travis_fold:", Mark::Noise),
    ("The command \"", Mark::Noise),
    ("Done. Your build exited with ", Mark::JobExit),
    ("Your build has been stopped.", Mark::Declared(Outcome::Failed)),
    ("No output has been received in the last ", Mark::Stopped(Stop::Timeout)),
    ("The job exceeded the maximum time limit", Mark::Stopped(Stop::Timeout)),
    ("The job exceeded the maximum log length", Mark::Stopped(Stop::Refused)),
    ("Done: Job Cancelled", Mark::Stopped(Stop::Cancelled)),
    // GitLab
    ("Executing \"step_script\" stage", Mark::Prompts),
    ("section_start:", Mark::Noise),
    ("section_end:", Mark::Noise),
    ("Running after_script", Mark::Aftermath),
    ("Uploading artifacts for ", Mark::Aftermath),
    ("Saving cache for ", Mark::Aftermath),
    ("Cleaning up project directory", Mark::Aftermath),
    ("ERROR: Job failed: execution took longer", Mark::Stopped(Stop::Timeout)),
    ("ERROR: Job failed: canceled", Mark::Stopped(Stop::Cancelled)),
    ("ERROR: Job failed (system failure)", Mark::Stopped(Stop::RunnerLost)),
    ("ERROR: Job failed: ", Mark::FatalExit),
    ("Job succeeded", Mark::Declared(Outcome::Passed)),
    // Jenkins
    ("[Pipeline] sh", Mark::Begin),
    ("[Pipeline] bat", Mark::Begin),
    ("[Pipeline] powershell", Mark::Begin),
    ("[Pipeline] { (Declarative: Post Actions)", Mark::Aftermath),
    ("Failed in branch ", Mark::Aftermath),
    ("[Pipeline] ", Mark::Noise),
    ("ERROR: script returned exit code ", Mark::FatalExit),
    ("Build step '", Mark::Aftermath),
    ("Cancelling nested steps due to timeout", Mark::Stopped(Stop::Timeout)),
    ("Build timed out (after ", Mark::Stopped(Stop::Timeout)),
    ("Finished: SUCCESS", Mark::Declared(Outcome::Passed)),
    ("Finished: FAILURE", Mark::Declared(Outcome::Failed)),
    ("Finished: UNSTABLE", Mark::Declared(Outcome::Failed)),
    ("Finished: ABORTED", Mark::Stopped(Stop::Cancelled)),
    // Azure Pipelines
    ("##[section]Starting: ", Mark::Begin),
    ("##[section]Finishing: ", Mark::End),
    ("Script contents:", Mark::Echo),
    ("Start cleaning up orphan processes.", Mark::Complete),
    // Buildkite
    ("~~~ Running ", Mark::Begin),
    ("~~~ Uploading artifacts", Mark::Begin),
    ("🚨 Error: The command exited with status ", Mark::FatalExit),
    ("user command error: ", Mark::Noise),
    ("# Received cancellation signal", Mark::Stopped(Stop::Cancelled)),
    // CircleCI and AppVeyor
    ("#!/bin/bash -eo pipefail", Mark::Begin),
    ("#!/bin/sh -eo pipefail", Mark::Begin),
    ("Exited with code ", Mark::FatalExit),
    ("CircleCI received exit code ", Mark::Exit),
    ("Too long with no output (exceeded ", Mark::Stopped(Stop::Timeout)),
    ("Command exited with code ", Mark::FatalExit),
];

/// How GitHub closes a script that failed.
pub const EXIT: &str = "Process completed with exit code ";

/// How Travis ends the line about a command, which can have line feeds in it.
pub const TRAVIS_EXITS: [&str; 2] = ["\" exited with ", "\" failed and exited with "];

/// What GitHub and Azure say when they stop a job, in its log or in an annotation. The first that fits wins.
const STOPS: &[(&str, Stop)] = &[
    ("while awaiting a runner", Stop::RunnerLost),
    ("has exceeded the maximum execution time", Stop::Timeout),
    ("ran longer than the maximum time", Stop::Timeout),
    ("' has timed out after ", Stop::Timeout),
    ("The action has timed out", Stop::Timeout),
    ("The task has timed out", Stop::Timeout),
    ("has received a shutdown signal", Stop::RunnerLost),
    ("Operating system is shutting down", Stop::RunnerLost),
    ("lost communication with the server", Stop::RunnerLost),
    ("was not acquired by Runner", Stop::RunnerLost),
    ("We stopped hearing from agent", Stop::RunnerLost),
    ("The job was not started because", Stop::Refused),
    ("was canceled because \"", Stop::FailFast),
    ("Canceling since a higher priority", Stop::Cancelled),
    ("The run was canceled by", Stop::Cancelled),
    ("The operation was canceled", Stop::Cancelled),
    ("The Operation will be canceled", Stop::Cancelled),
];

/// How GitHub's runner begins the errors with which it fails a step by itself, with no exit code.
const RUNNER_ERRORS: [&str; 9] = [
    "An error occurred trying to start process",
    "Can't find 'action.yml'",
    "Error when evaluating",
    "Executing the custom container implementation failed",
    "No space left on device",
    "System.IO.",
    "The template is not valid",
    "Unable to process ",
    "Unable to resolve action",
];

/// Whether an error in a script's step fails it. Most are only what a problem matcher has marked.
pub fn is_runner_error(message: &str) -> bool {
    RUNNER_ERRORS.iter().any(|opening| message.starts_with(opening))
}

/// Whether an action's error is only a tool's notice, which came on stderr.
pub fn is_notice(message: &str) -> bool {
    ["[notice]", "WARNING: ", "DEPRECATION: "].iter().any(|opening| message.trim_start().starts_with(opening))
}

/// The mark that a line is, and the text after its opening.
pub fn mark_in(text: &str) -> Option<(Mark, &str)> {
    let first = text.as_bytes().first()?;
    let mut fitting = OPENINGS.iter().filter(|(opening, _)| opening.as_bytes()[0] == *first);
    travis_exit(text)
        .or_else(|| fitting.find_map(|&(opening, mark)| Some((mark, text.strip_prefix(opening)?))))
}

fn travis_exit(text: &str) -> Option<(Mark, &str)> {
    let rest = TRAVIS_EXITS
        .iter()
        .filter(|it| text.ends_with('.') && text.contains(**it))
        .find_map(|it| text.rsplit_once(it))?
        .1;
    Some((Mark::FatalExit, rest.split(' ').next().filter(|code| last_number(code).is_some())?))
}

/// Why the service stopped a job, if this message of its own says so.
pub fn stop_in(message: &str) -> Option<Stop> {
    static FINDERS: LazyLock<Vec<(Finder<'_>, Stop)>> =
        LazyLock::new(|| STOPS.iter().map(|&(words, stop)| (Finder::new(words), stop)).collect());
    FINDERS.iter().find(|(words, _)| words.find(message.as_bytes()).is_some()).map(|&(_, stop)| stop)
}

/// The exit code, if this is the message with which GitHub or Azure closes a script.
pub fn exit_code_in(message: &str) -> Option<i64> {
    let is_azure = |shell: &&str| {
        message.strip_prefix(*shell).is_some_and(|rest| rest.starts_with(" exited with code '"))
    };
    let closes = message.starts_with(EXIT) || ["Bash", "PowerShell", "Cmd.exe"].iter().any(is_azure);
    closes.then(|| last_number(message))?
}

/// The number that ends a sentence.
pub fn last_number(text: &str) -> Option<i64> {
    text.trim_end().trim_end_matches(['.', '\'']).rsplit([' ', '\'']).next()?.parse().ok()
}
