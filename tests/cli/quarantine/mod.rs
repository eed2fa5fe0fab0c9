//! `quarantine`, its pytest plugin, and `analyze --quarantine`.

mod commands;
mod gate;
mod plugin;

use crate::{
    github::{Github, Job, Run},
    support::Scratch,
};

const FILE: &str = "firstfault-quarantine.toml";
const LINUX: &str = "test (linux)";
const WINDOWS: &str = "test (windows)";
const SIGNED: [&str; 4] = ["--owner", "@example/net", "--ticket", "#12"];

/// An entry as a person might write it.
fn entry(test: &str, error: &str, row: &str, expires: &str) -> String {
    format!(
        "[[entry]]\nfamily = '0123456789ab'\ntests = ['{test}']\nerror = '{error}'\nrows = ['{row}']\n\
         owner = 'me'\nticket = '#1'\nexpires = {expires}\n"
    )
}

/// Twelve commits, of which every third fails on Linux and passes when it is run again.
fn flaky_history(red: impl Fn(u64) -> Job, green: impl Fn(&str) -> Job) -> Vec<Run> {
    let run = |id| match id % 3 {
        0 => Run::new(id, [red(id), green(WINDOWS)]).rerun([green(LINUX)]),
        _ => Run::new(id, [green(LINUX), green(WINDOWS)]),
    };
    (1..=12).map(run).collect()
}

/// Adds runs that come after every re-run of that history, and fetches them.
fn go_on(github: &Github, scratch: &Scratch, jobs: impl IntoIterator<Item = Job>, options: &[&str]) {
    let first = github.world().runs.len() as u64 + 100;
    github.world().runs.extend((first..).zip(jobs).map(|(id, job)| Run::new(id, [job])));
    github.fetch(scratch, options);
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
