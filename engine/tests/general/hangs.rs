//! A traceback from a background thread, and the hang that follows it.

use firstfault_report::{Category::*, Kind};

use super::*;

const FEEDER: &str = "Traceback (most recent call last):
  File \"/lib/multiprocessing/queues.py\", line 262, in _feed
    obj = _ForkingPickler.dumps(obj)
>>>RuntimeError: Buffer has been closed";
const START: &str = "===== test session starts =====\ntests/test_ipc.py::test_send ";
const RULE: &str = "+++++++++++++++ Timeout +++++++++++++++";

#[track_caller]
fn check_hang(log: &str, category: Category, kinds: [Kind; 2]) -> Option<String> {
    let job = check(log, category);
    assert_eq!(job.events.iter().map(|event| event.kind).collect::<Vec<_>>(), kinds);
    assert!(job.notes[0].text.contains(if kinds[1] == Kind::Timeout {
        "timeout is taken"
    } else {
        "failure is taken"
    }));
    job.cause.unwrap().test
}

fn failed_with(error: &str, captured: &str) -> String {
    failing(&format!(
        "{START}FAILED [100%]\n===== FAILURES =====\n_____ test_send _____\nE   {error}\n\
         ----- Captured stderr call -----\n{captured}\n===== 1 failed in 9.00s ====="
    ))
}

#[test]
fn in_the_captured_output_of_a_test_that_timed_out() {
    let log = failed_with("Failed: Timeout (>9.0s) from pytest-timeout.", FEEDER);
    let test = check_hang(&log, Timeout, [Kind::ClosedResource, Kind::Timeout]);
    assert_eq!(test.as_deref(), Some("tests/test_ipc.py::test_send"));
}

#[test]
fn among_pytest_s_warnings() {
    let warning = FEEDER.replace("in _feed", "in _bootstrap_inner").replace('\n', "\n  ");
    let after = format!("waiting\n===== warnings summary =====\ntests/test_ipc.py::test_send\n  {warning}");
    let log = failed_with("Failed: Timeout (>9.0s) from pytest-timeout.", &after);
    check_hang(&log, Timeout, [Kind::ClosedResource, Kind::Timeout]);
}

#[test]
fn under_the_timeout_command() {
    let log = step("timeout 9 ./ci.sh", FEEDER, 124) + END;
    check_hang(&log, Timeout, [Kind::ClosedResource, Kind::Timeout]);
}

#[test]
fn in_a_test_that_gave_up_waiting() {
    check_hang(&failed_with("_queue.Empty", FEEDER), TestFailure, [Kind::ClosedResource, Kind::Failure]);
}

#[test]
fn in_the_dump_with_which_the_process_is_killed() {
    let log = failing(&format!("{START}{RULE}\n~~~~~ Captured stderr ~~~~~\n{FEEDER}\n{RULE}"));
    check_hang(&log, Timeout, [Kind::ClosedResource, Kind::Timeout]);
}

#[test]
fn before_a_step_s_time_runs_out() {
    let limit = "##[error]The action 'Run' has timed out after 9 minutes.\n";
    for output in [FEEDER.to_owned(), format!("{START}{FEEDER}")] {
        check_hang(
            &(step("./ci.sh", &output, 0) + limit + END),
            Timeout,
            [Kind::ClosedResource, Kind::Timeout],
        );
    }
    let any_error = FEEDER.replace("RuntimeError: Buffer has been closed", "KeyError: 'size'");
    check_hang(&(step("./ci.sh", &any_error, 0) + limit + END), Timeout, [Kind::Failure, Kind::Timeout]);
}

#[test]
fn a_traceback_that_was_survived_explains_no_hang() {
    let survived = FEEDER.replace(HERE, "");
    let limit = ">>>##[error]The action 'Run' has timed out after 9 minutes.\n";
    check(&(step("./ci.sh", &format!("{survived}\n{}", filler(400)), 0) + limit + END), Timeout);
    check(&failed_with(">>>assert 1 == 2", &survived), TestFailure);
}

#[test]
fn a_script_s_use_of_a_closed_resource_is_an_event() {
    let job = check(&failing(">>>ValueError: I/O operation on closed file."), TestFailure);
    assert_eq!(job.events[0].kind, Kind::ClosedResource);
}
