//! The pytest plugin, in the real pytest.

use std::iter::repeat_n;

use firstfault_report::{Nature, Phase, State, Status};

use super::{FILE, LINUX, SIGNED, WINDOWS, assert_has, entry, flaky_history, go_on};
use crate::{
    github::{Github, Job, Log},
    support::{Ran, Scratch},
};

const TEST: &str = "tests/test_net.py::test_bind";
const BUSY: &str = "OSError: port * is busy";

const SUITE: &str = r#"
import os
import pytest

FAULT = os.environ["FAULT"]

def listen(port):
    if FAULT.startswith("busy"):
        raise OSError(f"port {port}{FAULT[4:]} is busy")

@pytest.fixture
def socket():
    yield
    if FAULT == "teardown":
        raise OSError("port 1 is busy")

@pytest.mark.xfail(reason="not yet")
def test_later():
    assert False

@pytest.mark.parametrize("port", [80])
def test_bind(socket, port):
    if FAULT == "busy, and a bug":
        try:
            raise OSError("port 1 is busy")
        except OSError:
            {}["retry"]
    listen(port)
    assert FAULT != "wrong"

def test_bind_twice():
    if FAULT == "neighbour":
        raise OSError("port 1 is busy")
"#;

const STYLES: [&[&str]; 5] =
    [&["-v"], &["-v", "-n2"], &["-q", "-x"], &["-n2", "-ra"], &["--no-summary", "--tb=short"]];

fn suite() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("tests/test_net.py", SUITE);
    scratch.run(&["quarantine", "plugin"]).succeeded();
    scratch
}

fn pytest(scratch: &Scratch, fault: &str, row: &str, options: &[&str]) -> Ran {
    let mut command = scratch.program("python3");
    command.args(["-m", "pytest", "-p", "firstfault_quarantine"]).args(options);
    Ran::from(command.env("FAULT", fault).env("FIRSTFAULT_ROW", row))
}

/// A job on Linux that ran pytest so.
fn job(ran: &Ran) -> Job {
    let (conclusion, ending) = match ran.code {
        Some(0) => ("success", ""),
        _ => ("failure", "##[error]Process completed with exit code 1.\n"),
    };
    let log =
        format!("##[group]Run pytest\n##[endgroup]\n{}{ending}Cleaning up orphan processes\n", ran.stdout);
    Job::new(LINUX, conclusion, Log::Text(log.into()))
}

#[test]
#[ignore = "needs pytest"]
fn needs_pytest_only_that_error_on_that_row_is_excused_until_it_expires() {
    let scratch = suite();
    for options in [&["-v"][..], &["-v", "-n2"]] {
        scratch.write(FILE, entry(TEST, BUSY, LINUX, "2999-01-01"));
        let excused = pytest(&scratch, "busy", LINUX, options).succeeded();
        assert_has(
            &excused.stdout,
            &["test_bind[80] is excused until 2999-01-01 (me, #1)", "port 80 is busy"],
        );
        let fails = |fault, row, reason| {
            let ran = pytest(&scratch, fault, row, options);
            assert_eq!(ran.code, Some(1), "{}", ran.stdout);
            assert_has(&ran.stdout, &["1 failed", reason]);
        };
        fails("wrong", LINUX, "its error is not");
        fails("busy, and a bug", LINUX, "its error is not");
        fails("busy", WINDOWS, "not for the row 'test (windows)'");
        fails("busy", "", "set FIRSTFAULT_ROW");
        fails("neighbour", LINUX, "FAILED tests/test_net.py::test_bind_twice");
        scratch.write(FILE, entry(TEST, BUSY, LINUX, "2020-01-01"));
        fails("busy", LINUX, "expired on 2020-01-01");
    }
}

#[test]
#[ignore = "needs pytest"]
fn needs_pytest_the_next_report_counts_the_flake_that_was_excused() {
    let scratch = suite();
    let run = |fault: &str, options| job(&pytest(&scratch, fault, LINUX, options));
    let green = run("none", STYLES[0]);
    let history = flaky_history(
        |id| run(&format!("busy{id}"), STYLES[0]),
        |name| Job { name: name.into(), ..green.clone() },
    );
    let github = Github::serving(history);
    github.fetch(&scratch, &[]);
    let before = scratch.report(&["report"]).families.remove(0);
    scratch.run(&[&["quarantine", "add", TEST], &SIGNED[..]].concat()).succeeded();

    let (clean, excused) = (run("none", STYLES[0]), STYLES.map(|options| run("busy", options)));
    assert!(excused.iter().all(|job| job.conclusion == "success"));
    // The logs alone must tell of the quarantine.
    std::fs::remove_file(scratch.path(FILE)).unwrap();
    go_on(&github, &scratch, excused.into_iter().flat_map(|job| [clean.clone(), job]), &["--green", "all"]);
    let report = scratch.report(&["report"]);
    let [after] = &report.families[..] else { panic!("{:#?}", report.families) };
    assert_eq!((&after.id, after.nature, after.quarantined), (&before.id, Nature::Flaky, true));
    assert_eq!((after.rate.hits, &after.merged_ids), (before.rate.hits + STYLES.len() as u32, &Vec::new()));

    go_on(&github, &scratch, repeat_n(clean, 60), &[]);
    assert_ne!(scratch.report(&["report"]).families[0].state, State::Fixed);
}

#[test]
#[ignore = "needs pytest"]
fn needs_pytest_an_excused_failure_is_never_a_red_jobs_cause() {
    let scratch = suite();
    scratch.write(FILE, entry(TEST, BUSY, "*", "2999-01-01"));
    scratch.write("tests/test_sum.py", "def test_sum():\n    assert 1 + 1 == 3\n");
    scratch.write("red.log", pytest(&scratch, "teardown", "", &["-v"]).stdout);
    let job = scratch.report(&["analyze", "red.log"]).jobs.remove(0);
    assert_eq!(job.cause.unwrap().test.unwrap(), "tests/test_sum.py::test_sum");
    let excused: Vec<_> = job.events.iter().filter(|it| it.excused).map(|it| (it.status, it.phase)).collect();
    assert_eq!(excused, [(Status::Xfailed, Some(Phase::Teardown))]);
    assert_has(&scratch.run(&["analyze", "red.log"]).stdout, &["excused"]);
}

#[test]
#[ignore = "needs pytest"]
fn needs_pytest_a_mistake_in_the_file_stops_it_and_an_assertion_can_be_excused() {
    let scratch = suite();
    scratch.write(FILE, entry(TEST, "*", "*", "2999-01-01"));
    let ran = pytest(&scratch, "busy", LINUX, &[]);
    assert_eq!(ran.code, Some(4));
    assert_has(&ran.stderr, &["entry 1: `error` would excuse nearly any failure"]);
    scratch.write(FILE, entry(TEST, "assert * != *", "*", "2999-01-01"));
    pytest(&scratch, "wrong", LINUX, &[]).succeeded();
    assert_eq!(pytest(&scratch, "wrong", LINUX, &["--runxfail"]).code, Some(1));
}

#[test]
fn the_plugin_replaces_itself_and_no_other_file() {
    let scratch = suite();
    scratch.run(&["quarantine", "plugin", "."]).succeeded();
    scratch.run(&["quarantine", "plugin", "tests/test_net.py"]).refused(&["is not this plugin"]);
}
