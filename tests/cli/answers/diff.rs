use firstfault_report::answer::Diff;

use super::{ERROR, answer, assert_has, fetched, history};
use crate::{
    github::{Job, Run, WEB, job_id},
    support::Scratch,
};

/// A log whose lines are stamped with these minutes.
fn stamped(lines: &[(u32, &str)]) -> String {
    lines.iter().map(|(minute, text)| format!("2026-01-05T10:{minute:02}:00.0000000Z {text}\n")).collect()
}

fn session(tests: &[&str], collected: usize) -> String {
    let results: String = tests.iter().map(|test| format!("t.py::{test} PASSED [ 50%]\n")).collect();
    let passed = tests.len();
    format!(
        "=== test session starts ===\ncollected {collected} items\n\n{results}=== {passed} passed in 1.00s ===\n"
    )
}

fn between(red: &str, green: &str) -> Diff {
    let scratch = Scratch::new();
    scratch.write("red.log", red);
    scratch.write("green.log", green);
    answer(&scratch, &["diff", "red.log", "green.log"])
}

#[test]
fn a_family_is_compared_where_it_began_with_the_last_green_job() {
    let (scratch, _github) = fetched(history(), &[]);
    let family = scratch.report(&["report"]).families.remove(0).id;
    let diff: Diff = answer(&scratch, &["diff", &family[..4]]);
    assert_eq!((diff.job.id, diff.green.id), (Some(job_id(6, 1, 1)), Some(job_id(5, 1, 1))));
    let commits = [5, 6].map(|id| Run::new(id, []).commit[..12].to_owned()).join("...");
    assert_eq!(diff.compare_url, Some(format!("{WEB}/compare/{commits}")));
    assert!(diff.new_lines.iter().any(|line| line.marked && line.text.ends_with(ERROR)));
    assert_has(
        &scratch.run(&["diff", &family]).succeeded().stdout,
        &["numpy 2.4.1 to 2.5.0", "60 s earlier"],
    );
    let named: Diff = answer(&scratch, &["diff", "81001", "81000"]);
    assert_eq!(named.green.id, Some(81000));
}

#[test]
fn a_nearer_green_log_is_named_and_fetched_on_request() {
    // On a branch of its own, no fetch has a reason to get the green log before the failure.
    let branch = |run| Run { branch: "topic".into(), ..run };
    let mut runs = vec![branch(Run::new(1, [Job::passed("a")])), branch(Run::new(2, [Job::failed("a")]))];
    runs.extend((50..54).map(|id| Run::new(id, [Job::passed("a")])));
    let (scratch, github) = fetched(runs, &[]);
    std::fs::remove_file(scratch.path("store/format-1/127.0.0.1-42/logs/11000.log.zst")).ok();
    let diff: Diff = answer(&scratch, &["diff", "21000"]);
    assert_has(&diff.notes.concat(), &["Green job 11000 is nearer"]);
    let text = github.run(&scratch, &["diff", "21000", "--fetch"]).succeeded().stdout;
    assert!(text.contains("job 11000") && !text.contains("is nearer"), "{text}");
    assert_eq!(github.take_requests(), ["/repos/example/gpulib/actions/jobs/11000/logs"]);
}

#[test]
fn times_addresses_and_moved_lines_are_not_new_and_slow_steps_are_named() {
    let log = |start: u32, minutes: u32, lines: [&str; 3]| {
        let build = [(0, "##[group]Run make"), (0, "##[endgroup]"), (0, lines[0]), (0, lines[1])];
        let check =
            [(start, "##[group]Run make check"), (start, "##[endgroup]"), (start + minutes, lines[2])];
        stamped(&[&build[..], &check].concat())
    };
    let green = log(2, 1, ["pool at 0x7f00 in 12 ms", "linked /tmp/tmpa1b2/x.so", "checks are done"]);
    let red = log(3, 9, ["linked /tmp/tmpzzq/x.so", "pool at 0x55aa in 1.5s", "the disk is slow"]);
    let diff = between(&red, &green);
    let new: Vec<_> = diff.new_lines.iter().map(|line| (line.line, line.text.as_str())).collect();
    assert_eq!(new, [(7, "the disk is slow")]);
    let slower: Vec<_> =
        diff.slower_steps.iter().map(|it| (&*it.command, it.green_seconds, it.seconds)).collect();
    assert_eq!(slower, [("make check", 60, 540)]);
}

#[test]
fn a_test_is_gone_only_if_the_job_ran_to_its_end() {
    let green = session(&["test_a", "test_b"], 2);
    let diff = between(&session(&["test_a", "test_c"], 2), &green);
    assert_eq!([diff.new_tests, diff.gone_tests], [["t.py::test_c"], ["t.py::test_b"]]);
    let stopped = between(&session(&["test_a"], 2), &green);
    assert!(stopped.gone_tests.is_empty());
    assert_has(&stopped.notes.concat(), &["did not reach 1 test"]);
}

#[test]
fn with_nothing_to_compare_it_says_why() {
    let (scratch, _github) = fetched(vec![Run::new(1, [Job::failed("a")])], &[]);
    scratch.run(&["diff", "11000"]).refused(&["no stored job of its row is green"]);
    scratch.write("red.log", "error: no\n");
    scratch.run(&["diff", "red.log"]).refused(&["no green log"]);

    let (scratch, _github) = fetched(history(), &[]);
    scratch.run(&["prune", "--older-than", "1h"]).succeeded();
    assert_has(&scratch.run(&["diff", "61001"]).succeeded().stdout, &["numpy 2.4.1 to 2.5.0", "pruned"]);
}
