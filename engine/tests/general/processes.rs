//! Jobs of several processes: the first fault, and what it brought down.

use firstfault_report::{Category::*, Outcome};

use super::*;

const OOM: &str = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.";
const LOST_PEER: &str = "RuntimeError: [gloo/pair.cc:5] Connection closed by peer [10.0.0.2]:41";
const LAUNCHER: &str = "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:";

/// A traceback with `prefix` before each of its lines.
fn traceback(prefix: &str, exception: &str) -> String {
    let lines =
        ["Traceback (most recent call last):", "  File \"run.py\", line 9, in main", "    work()", exception];
    lines.map(|line| format!("{prefix}{line}\n")).concat()
}

/// The chain as `process effect`, with a `+` for each peer.
fn chain(job: &Job) -> String {
    let links = job.chain.iter().map(|link| {
        format!("{} {}{}", link.process.as_deref().unwrap_or("-"), link.effect, "+".repeat(link.peers.len()))
    });
    links.collect::<Vec<_>>().join("; ")
}

#[test]
fn a_rank_s_error_beats_its_peer_s_and_the_launcher_s_wherever_it_is_printed() {
    for (error, category, effect) in [(OOM, GpuOom, "out_of_memory"), ("KeyError: 'lr'", Other, "failed")] {
        let own = traceback("[rank1]: ", &format!(">>>{error}"));
        let rest = traceback("[rank0]: ", LOST_PEER) + &traceback("", LAUNCHER) + &filler(20);
        for output in [own.clone() + &rest, rest.clone() + &own] {
            let job = check(&failing(&output), category);
            assert_eq!(chain(&job), format!("rank 1 {effect}; rank 0 lost_connection; - stopped"));
            assert_eq!(job.cause.unwrap().text, error);
        }
    }
}

#[test]
fn interleaved_tracebacks_of_the_same_error_are_one_fault() {
    let ranks: Vec<_> = (0..8)
        .map(|rank| traceback(&format!("[rank{rank}]: "), "NameError: name 'x' is not defined"))
        .collect();
    let turn = |at| ranks.iter().map(move |rank| format!("{}\n", rank.lines().nth(at).unwrap()));
    let output: String = (0..4).flat_map(turn).collect();
    let job = check(&failing(&output.replacen("NameError", ">>>NameError", 1)), Other);
    assert_eq!(chain(&job), "rank 0 failed+++++++");
}

#[test]
fn processes_are_ordered_by_their_own_clocks() {
    let logged = |header: &str, error| format!("[2026-01-02 {header}] crashed: {}", traceback("", error));
    let output = logged("03:04:09 TP0", "ValueError: bad size") + &logged("03:04:05 TP1", ">>>KeyError: 'k'");
    assert_eq!(chain(&check(&failing(&output), Other)), "TP1 failed; TP0 failed");
}

#[test]
fn a_watchdog_is_the_cause_only_if_no_fault_explains_it() {
    let watchdog = "[rank0]: Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)\n";
    let fault = traceback("[rank1]: ", ">>>ValueError: bad size");
    assert_eq!(chain(&check(&failing(&(fault + watchdog)), Other)), "rank 1 failed; rank 0 timed_out");
    let garbage = traceback(
        "[rank0]: ",
        "OutOfMemoryError: CUDA out of memory. Tried to allocate more than 1EB memory.",
    );
    check(&failing(&format!(">>>{watchdog}{garbage}")), Timeout);
    check(&failing(&format!("accuracy: 0.0 [FAIL]\n>>>{watchdog}")), Timeout);
}

#[test]
fn a_kill_is_a_host_oom_only_if_nothing_else_explains_it() {
    let killed = "run.sh: line 9:    47 Killed                  python serve.py\n";
    check(&failing(&killed.replace("run.sh", ">>>run.sh")), HostOom);
    let quoted = "  File \"serve.py\", line 3, in start\n    build()\n>>>Exception: no kernel fits\nReceived sigquit from a child process.\n";
    assert_eq!(chain(&check(&failing(&format!("{killed}{quoted}")), Other)), "- failed; - killed; - stopped");
    check(&failing(&format!(">>>error: too much blue\nStopping the server\n{killed}")), Other);
    check(&(step("./ci.sh\nkill -9 $server", &format!(">>>error: too much blue\n{killed}"), 1) + END), Other);
    assert_eq!(job(&format!("Shutting down the server\n{killed}All done")).outcome, Outcome::Unknown);
}

#[test]
fn noise_at_shutdown_is_no_cause() {
    let ignored = format!(
        "Exception ignored in: <function Pool.__del__>\n{}",
        traceback("", "OSError: handle 3 is bad")
    );
    for noise in [ignored, traceback("", "KeyboardInterrupt")] {
        check(&failing(&format!(">>>error: too much blue\n{noise}")), Other);
    }
}

fn test_that_fails(live: &str, error: &str, captured: &str) -> String {
    failing(&format!(
        "===== test session starts =====\nt.py::test_a PASSED\nt.py::test_b \n{live}FAILED\n===== FAILURES =====\n\
         _____ test_b _____\nE   {error}\n----- Captured stderr call -----\n{captured}===== 1 failed in 9.00s ====="
    ))
}

#[test]
fn a_test_that_only_reports_a_dead_server_gives_way_to_the_server_s_error() {
    let server = traceback("(Engine pid=7) ", &format!(">>>{OOM}"));
    for error in [
        "EngineDeadError: the engine is gone",
        "ConnectionRefusedError: [Errno 111] Connection refused",
        "assert 500 == 200",
    ] {
        for log in [test_that_fails(&server, error, ""), test_that_fails("", error, &server)] {
            let job = check(&log, GpuOom);
            assert_eq!(chain(&job), "Engine pid=7 out_of_memory; - failed");
            assert_eq!(job.cause.unwrap().test.as_deref(), Some("t.py::test_b"));
        }
    }
    check(&test_that_fails("", ">>>assert 500 == 200", &format!("caught {OOM}\n")), TestFailure);
}

#[test]
fn a_retry_helper_s_exception_gives_way_to_the_one_that_it_wraps() {
    let errors = ">>>AssertionError: 0.7 is too low\n\nDuring handling of the above exception, another exception occurred:\n\n\
                  E   Exception: exceeded the maximum number of retries";
    check(&test_that_fails("", errors, ""), TestFailure);
}

#[test]
fn a_log_with_no_exit_line_fails_by_an_uncaught_exception_however_long_it_goes_on() {
    check(&(traceback("", ">>>KeyError: 'lr'") + &filler(80)), Other);
}

#[test]
fn another_container_s_complaint_does_not_fail_tests_that_passed() {
    let tests: String =
        pytest(&[("a", "PASSED")]).lines().map(|line| format!("tests-1  | {line}\n")).collect();
    assert_eq!(job(&(tests + "db-1     | ERROR: the socket went away")).outcome, Outcome::Passed);
}

#[test]
fn a_test_s_own_output_is_searched_before_the_next_test_s() {
    let own = traceback("(Engine pid=7) ", ">>>KeyError: 'size'");
    let next = format!("FAILED\nt.py::test_c \n{}FAILED\n=====", traceback("(Engine pid=8) ", OOM));
    check(&test_that_fails(&own, "EngineDeadError: gone", "").replace("FAILED\n=====", &next), TestFailure);
}

#[test]
fn a_client_that_waits_for_a_hung_server_is_no_network_fault() {
    let client =
        traceback("", "ReadTimeoutError: HTTPConnectionPool(host='10.0.0.2', port=80): Read timed out.");
    check(&failing(&format!(">>>[TP0] Watchdog timeout (180 s)\n{}{client}", filler(40))), Timeout);
}

#[test]
fn a_wrapper_that_lists_its_child_s_stack_ends_in_the_child_s_error() {
    let child = "ray.exceptions.RayTaskError(KeyError): ray::f()\n  File \"f.py\", line 1, in f\n    g()\n>>>KeyError: 'size'";
    let report = format!(
        "ERROR: test_a (t.T.test_a)\n{}\nRan 1 test in 1.0s\n\nFAILED (errors=1)",
        traceback("", child)
    );
    check(&failing(&report), TestFailure);
}

#[test]
fn a_server_s_exit_code_can_show_that_it_was_killed() {
    let job = check(&test_that_fails("", ">>>Exception: Server process exited with code -9.", ""), HostOom);
    assert!(job.inferred);
}
