//! Causes and categories other than a GPU cascade, in logs of every common form.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod endings;
mod forms;
mod hangs;
mod processes;
mod ranking;
mod tools;

use firstfault_engine::{
    Rules,
    classify::{Context, diagnose},
    log::{self, Facts},
};
use firstfault_report::{Category, Job};

/// Starts the line that a test expects as the cause.
const HERE: &str = ">>>";
const END: &str = "Post job cleanup.\nCleaning up orphan processes\n";

static RULES: std::sync::LazyLock<Rules> = std::sync::LazyLock::new(Rules::builtin);

/// A `run` step as GitHub logs it.
fn step(script: &str, output: &str, code: i64) -> String {
    let first = script.lines().next().unwrap();
    let exit = if code == 0 {
        String::new()
    } else {
        format!("##[error]Process completed with exit code {code}.\n")
    };
    let output = if output.is_empty() { String::new() } else { format!("{output}\n") };
    format!("##[group]Run {first}\n{script}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}{exit}")
}

/// A `uses` step as GitHub logs it.
fn action(name: &str, output: &str) -> String {
    format!("##[group]Run {name}\nwith:\n##[endgroup]\n{output}\n")
}

/// A whole job of one failing step.
fn failing(output: &str) -> String {
    step("./ci.sh", output, 1) + END
}

/// Lines that say nothing.
fn filler(lines: usize) -> String {
    "working on the next item\n".repeat(lines)
}

/// A pytest session in which each test has this word for its result.
fn pytest(results: &[(&str, &str)]) -> String {
    let mut text = "===== test session starts =====\n".to_owned();
    let failed: Vec<_> = results.iter().filter(|(_, word)| *word == "FAILED").collect();
    text.extend(results.iter().map(|(test, word)| format!("tests/test_a.py::{test} {word} [ 50%]\n")));
    text += "===== short test summary info =====\n";
    text.extend(failed.iter().map(|(test, _)| format!("FAILED tests/test_a.py::{test} - assert 1 == 2\n")));
    text + &format!("===== {} failed, {} passed in 0.10s =====", failed.len(), results.len() - failed.len())
}

fn facts(log: &str) -> Facts {
    log::read(log.replace(HERE, "").as_bytes(), &RULES).unwrap()
}

fn job(log: &str) -> Job {
    job_in(log, Context::default())
}

fn job_in(log: &str, context: Context<'_>) -> Job {
    diagnose(&facts(log), Context { explain: true, rules: Some(&RULES), ..context })
}

/// What is wrong, unless the cause is quoted from the marked line and the category is this one.
fn fault(job: &Job, log: &str, category: Category) -> Option<String> {
    let (text, line) = log.split('\n').zip(1..).find(|(text, _)| text.contains(HERE)).unwrap();
    let cause = job.cause.clone().unwrap_or_default();
    let is_quoted = !cause.text.is_empty() && text.replace(HERE, "").contains(&cause.text);
    let is_right = is_quoted && (cause.line, job.category) == (Some(line), Some(category));
    (!is_right).then(|| {
        format!("want {category} at {text}\ngot {:?} at {cause:?}\n{:#?}", job.category, job.explanation)
    })
}

#[track_caller]
fn check(log: &str, category: Category) -> Job {
    let job = job(log);
    if let Some(fault) = fault(&job, log, category) {
        panic!("{fault}");
    }
    job
}
