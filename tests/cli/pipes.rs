//! A command's exit status is the same when nobody reads its output.

use std::io::{self, PipeWriter};

use crate::{
    github::{Github, Job, REPOSITORY, Run, WEB},
    support::Scratch,
};

fn closed_pipe() -> PipeWriter {
    io::pipe().unwrap().1
}

#[test]
fn closed_pipes_change_no_exit_status() {
    let change =
        Run { branch: "change".to_owned(), event: "pull_request", ..Run::new(2, [Job::failed("a")]) };
    let (scratch, github) = (Scratch::new(), Github::serving([Run::new(1, [Job::passed("a")]), change]));
    scratch.write("test_a.py", "options = DeviceMemoryResourceOptions()\n");
    let run = format!("{WEB}/actions/runs/2");
    let commands: [(&[&str], i32); 11] = [
        (&["fetch", REPOSITORY], 0),
        (&["why", &run], 1),
        (&["why", &run, "--format", "json"], 1),
        (&["report", "--fail-on", "any"], 1),
        (&["publish", "--fail-on", "any"], 1),
        (&["hygiene", "test_a.py"], 1),
        (&["analyze", "test_a.py", "missing.log"], 2),
        (&["export", "--format", "csv"], 0),
        (&["prune", "--older-than", "30d"], 0),
        (&["probe", "confirm", "missing.json"], 2),
        (&["completions", "bash"], 0),
    ];
    for (args, expected) in commands {
        let status = github.aim(scratch.command(args)).stdout(closed_pipe()).stderr(closed_pipe()).status();
        assert_eq!(status.unwrap().code(), Some(expected), "{args:?}");
    }
}
