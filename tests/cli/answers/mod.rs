//! The questions after a report, asked of files and of a store that was filled from a GitHub on loopback.

mod brief;
mod diff;
mod grep;
mod health;
mod mcp;
mod test;

use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{
    github::{Github, Job, Log, Run, pytest_log},
    support::Scratch,
};

const LINUX: &str = "test (linux)";
const WINDOWS: &str = "test (windows)";
const ERROR: &str = "AttributeError: module 'numpy' has no attribute 'row_stack'";

/// A job that installs this version of numpy, and in which `test_sum` fails if that is 2.5.0.
fn job(name: &str, numpy: &str) -> Job {
    let fails = numpy == "2.5.0";
    let Log::Text(text) = pytest_log(fails.then_some(("test_sum", ERROR))) else { unreachable!() };
    let install = format!("##[group]Run pip install .\n##[endgroup]\nSuccessfully installed numpy-{numpy}\n");
    let text = text.replacen('\n', &format!("\n{install}"), 1);
    let job = Job::new(name, if fails { "failure" } else { "success" }, Log::Text(text.into()));
    job.with(json!({"runner_name": format!("runner of {name}")}))
}

/// Eight commits. From the sixth on, Windows gets a numpy that breaks a test.
fn history() -> Vec<Run> {
    let run = |id| Run::new(id, [job(LINUX, "2.4.1"), job(WINDOWS, if id < 6 { "2.4.1" } else { "2.5.0" })]);
    (1..=8).map(run).collect()
}

fn fetched(runs: Vec<Run>, options: &[&str]) -> (Scratch, Github) {
    let (scratch, github) = (Scratch::new(), Github::serving(runs));
    github.fetch(&scratch, options);
    github.take_requests();
    (scratch, github)
}

#[track_caller]
fn answer<T: DeserializeOwned>(scratch: &Scratch, args: &[&str]) -> T {
    serde_json::from_str(&scratch.run(&[args, &["--format", "json"]].concat()).succeeded().stdout).unwrap()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[test]
fn an_empty_store_and_an_unknown_id_each_get_one_line() {
    let questions: [&[&str]; 5] =
        [&["test", "x"], &["grep", "x"], &["diff", "7be1"], &["brief", "123"], &["health"]];
    let no_runs = fetched(Vec::new(), &[]).0;
    for question in questions {
        Scratch::new().run(question).refused(&["is empty", "firstfault fetch"]);
        no_runs.run(question).refused(&["the store has no job", "firstfault fetch"]);
    }
    let (scratch, _github) = fetched(history(), &[]);
    for command in ["diff", "brief"] {
        scratch.run(&[command, "fffffff"]).refused(&["no stored job or family has the id fffffff"]);
        scratch.run(&[command, "missing.log"]).refused(&["missing.log: no such file"]);
        scratch.run(&[command, "61001", "--max-bytes=900", "--format=json"]).refused(&["only Markdown"]);
    }
}

#[test]
fn no_answer_carries_a_credential_a_command_or_markup() {
    let secret = "a1B2".repeat(9);
    let mischief = format!("ghp_{secret} ##[add-mask]x \u{9b}2J ```` <img src=x> @team");
    let red = Job::new(&format!("a {mischief}"), "failure", pytest_log(Some(("test_sum", &mischief))));
    let (scratch, _github) = fetched(vec![Run::new(1, [Job::passed(&red.name)]), Run::new(2, [red])], &[]);
    let questions: [&[&str]; 4] =
        [&["test", "test_sum"], &["grep", "team"], &["diff", "21000"], &["brief", "21000"]];
    for (question, format) in
        questions.iter().flat_map(|it| ["text", "json", "markdown", "html"].map(|f| (it, f)))
    {
        let printed = scratch.run(&[question, &["--format", format][..]].concat()).succeeded().stdout;
        assert_has(&printed, &["ghp_***", "add-mask"]);
        assert!(![&secret, "##[", "\u{9b}"].iter().any(|it| printed.contains(it)), "{printed}");
        assert!(format != "html" || !printed.contains("<img"), "{printed}");
        if format == "markdown" {
            assert_has(&printed, &["untrusted data", "`````"]);
        }
    }
}
