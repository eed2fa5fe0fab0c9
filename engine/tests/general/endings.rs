//! Outcomes, failing steps, exit codes, stops and gates.

use firstfault_report::{Category::*, Kind, Outcome};

use super::*;

const CANCELLED: &str = "##[error]The operation was canceled.\n";

fn annotated(log: &str, outcome: Outcome, annotation: &str) -> Job {
    let annotations = ["The operation was canceled.".to_owned(), annotation.to_owned()];
    let annotations = &annotations[usize::from(outcome != Outcome::Cancelled)..];
    job_in(log, Context { outcome: Some(outcome), annotations, ..Context::default() })
}

#[test]
fn a_green_job_has_no_category_whatever_it_prints() {
    let loud =
        step("echo 'Segmentation fault'", "##[error]a.c:1:1: error: no\nKilled\nCUDA out of memory.", 0);
    let probe = step("test -f cache", "", 1) + &step("pytest", &pytest(&[("test_a", "PASSED")]), 0);
    let retried = step("pytest", &pytest(&[("test_a", "FAILED")]), 1)
        + &step("pytest --lf", &pytest(&[("test_a", "PASSED")]), 0);
    let cached = step("lint", "a.py:1:1: F401 unused", 1) + "Post job cleanup.\nCache saved with key: a\n";
    let composite =
        step("lint", "no", 1) + "##[end-action id=a;outcome=failure;conclusion=success;duration_ms=1]\n";
    for log in [loud, probe, retried, cached, composite] {
        let job = job(&(log.clone() + END));
        assert_eq!((job.outcome, job.category, job.cause), (Outcome::Passed, None, None), "{log}");
    }
}

#[test]
fn an_action_that_shows_stderr_as_errors_has_not_failed() {
    for output in
        ["##[error][notice] A new release is out", "##[error]no cache\nSuccessfully set up the tool"]
    {
        assert_eq!(job(&(action("corp/setup@v1", output) + END)).outcome, Outcome::Passed, "{output}");
    }
}

#[test]
fn a_post_step_that_a_red_job_would_not_have_shows_success() {
    let outcome = |start: &str, actions: [&str; 2], post_steps: usize| {
        let actions = actions.map(|name| action(name, "done")).concat();
        let lint = step("flake8", "a.py:1:1: F401 unused", 1);
        job(&format!("{start}\n{actions}{lint}{}{END}", "Post job cleanup.\n".repeat(post_steps - 1))).outcome
    };
    let (start, checkout) = ("Current runner version: '2.320.0'", "actions/checkout@v4");
    assert_eq!(outcome(start, [checkout, "actions/setup-python@v5"], 2), Outcome::Passed);
    assert_eq!(outcome(start, [checkout, "actions/setup-python@v5"], 1), Outcome::Failed);
    assert_eq!(outcome(start, [checkout, "corp/setup-python@v5"], 2), Outcome::Failed);
    assert_eq!(outcome(start, [checkout, "./.github/actions/prepare"], 2), Outcome::Failed);
    assert_eq!(outcome(start, [checkout, "actions/upload-artifact@v4"], 2), Outcome::Failed);
    assert_eq!(outcome(start, ["actions/cache@v4", "actions/setup-go@v5"], 1), Outcome::Failed);
    // The actions in the part that was cut off are unknown.
    assert_eq!(outcome("Prepare all required actions", [checkout, "actions/cache@v4"], 2), Outcome::Failed);
}

#[test]
fn a_job_that_goes_on_to_set_up_has_allowed_a_probe_but_not_a_lint() {
    let rest = action("actions/setup-node@v4", "done") + END;
    assert_eq!(job(&(step("docker rm db", "no such container", 1) + &rest)).outcome, Outcome::Passed);
    check(&(step("flake8", ">>>a.py:1:1: F401 unused", 1) + &rest), Lint);
}

#[test]
fn tests_that_always_run_do_not_excuse_a_failed_lint() {
    let tests = step("pytest", &pytest(&[("test_a", "PASSED")]), 0);
    check(&(step("flake8", ">>>a.py:1:1: F401 'os' imported but unused", 1) + &tests + END), Lint);
}

#[test]
fn of_several_failing_steps_neither_a_probe_nor_the_tidying_up_is_blamed() {
    let probe = step("mv a b", "mv: cannot stat 'a': No such file or directory", 1);
    let work = step("./ci.sh", &(filler(50) + ">>>error: the manifest has no version"), 1);
    let upload = "##[group]Run actions/upload-artifact@v4\nwith:\n  path: out\n##[endgroup]\n##[error]No files were found.\n";
    check(&(probe + &work + upload + END), Other);
}

#[test]
fn an_action_fails_without_an_exit_code() {
    let action = "##[group]Run corp/deploy@v1\nwith:\n  on-error: No space left on device\n##[endgroup]\n";
    check(&format!("{action}##[error]>>>The site is frozen\n{END}"), Other);
}

#[test]
fn the_runner_fails_a_script_without_an_exit_code() {
    let error = "##[error]>>>Unable to process file command 'output' successfully.";
    check(&(step("./version.sh", error, 0) + END), Other);
}

#[test]
fn a_failing_test_beats_other_lines_unless_it_passed_on_a_retry_or_its_step_passed() {
    let (failure, error) = (pytest(&[("test_a", "FAILED")]), "a.c:1:1: error: expected ';'");
    check(&failing(&format!("{}\n{error}", failure.replace("assert", ">>>assert"))), TestFailure);
    check(&failing(&format!("{failure}\n{}\n>>>{error}", pytest(&[("test_a", "PASSED")]))), Build);
    check(&(step("pytest || true", &failure, 0) + &failing(&format!(">>>{error}"))), Build);
    let second = pytest(&[("test_a", "PASSED"), ("test_b", "FAILED")]).replace("assert", ">>>assert");
    check(&failing(&format!("{failure}\n{second}")), TestFailure);
}

#[test]
fn only_the_machine_s_own_troubles_change_a_test_s_category() {
    for (error, category) in [
        ("OSError: [Errno 28] No space left on device", DiskFull),
        ("URLError: Temporary failure in name resolution", Network),
        ("ConnectionRefusedError: [Errno 111] Connection refused", TestFailure),
        ("TimeoutError: connection timed out", TestFailure),
        ("ModuleNotFoundError: No module named 'app.cart'", TestFailure),
        ("assert 'No space left on device' in message", TestFailure),
    ] {
        let session = pytest(&[("test_a", "FAILED")]).replace("assert 1 == 2", &format!(">>>{error}"));
        check(&failing(&session), category);
    }
}

#[test]
fn a_file_that_cannot_be_imported_is_no_test_failure() {
    for (error, category) in [
        ("ModuleNotFoundError: No module named 'yaml'", Dependency),
        ("SyntaxError: invalid syntax", Build),
        ("KeyError: 'HOME'", TestFailure),
    ] {
        let report = format!("===== ERRORS =====\n_____ ERROR collecting test_a.py _____\nE   >>>{error}\n");
        check(
            &failing(&format!("===== test session starts =====\n{report}===== 1 error in 0.10s =====")),
            category,
        );
    }
}

#[test]
fn exit_codes_are_decoded() {
    for (code, meaning, category, inferred) in [
        (137, "SIGKILL", HostOom, true),
        (139, "SIGSEGV", Crash, false),
        (2816, "SIGSEGV", Crash, false),
        (124, "the `timeout` command's limit", Timeout, false),
        (-1_073_741_819, "STATUS_ACCESS_VIOLATION", Crash, false),
        (3_221_226_505, "STATUS_STACK_BUFFER_OVERRUN", Crash, false),
        (-1_073_741_515, "STATUS_DLL_NOT_FOUND", Dependency, false),
    ] {
        let log =
            step("./solver", "error: cache is cold\nsolving", code).replace("##[error]", ">>>##[error]");
        let job = check(&(log + END), category);
        assert_eq!((job.exit.unwrap().meaning.as_deref(), job.inferred), (Some(meaning), inferred));
    }
}

#[test]
fn under_windows_bash_127_is_a_crash_unless_a_command_is_missing() {
    let windows =
        |output: &str| step("./t", output, 127).replace("/usr/bin/bash", "C:\\Git\\bin\\bash.EXE") + END;
    let job = check(&windows(&pytest(&[("test_a", "PASSED")])).replace("##[error]", ">>>##[error]"), Crash);
    assert_eq!((job.inferred, job.platform.os.as_deref()), (true, Some("windows")));
    check(&windows(">>>t.sh: line 1: ninja: command not found"), Dependency);
    assert_eq!(self::job(&step("./t", "", 127)).category, Some(Unknown));
}

#[test]
fn a_script_s_gpu_oom_is_an_event_with_a_verdict() {
    let oom = ">>>torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 90.00 GiB. \
               GPU 0 has a total capacity of 22.00 GiB of which 21.00 GiB is free.\nKilled";
    let job = check(&failing(oom), GpuOom);
    assert_eq!(job.events.iter().map(|event| event.kind).collect::<Vec<_>>(), [Kind::Oom, Kind::Crash]);
    assert_eq!(job.verdict.unwrap().mechanism.as_str(), "oversized_request");
}

#[test]
fn annotations_tell_why_a_job_was_cancelled() {
    let log =
        step("pytest", "===== test session starts =====\ntests/test_a.py::test_slow ", 0) + CANCELLED + END;
    assert_eq!(job(&log).outcome, Outcome::Cancelled);
    for (annotation, outcome, category, consequence) in [
        ("The job has exceeded the maximum execution time of 1h0m0s", Outcome::Failed, Timeout, false),
        ("The hosted runner lost communication with the server.", Outcome::Failed, RunnerLost, false),
        ("The job was canceled because \"linux\" failed.", Outcome::Cancelled, Cancelled, true),
        (
            "The strategy configuration was canceled because \"t.a\" failed",
            Outcome::Cancelled,
            Cancelled,
            true,
        ),
        (
            "Canceling since a higher priority waiting request for ci exists",
            Outcome::Cancelled,
            Cancelled,
            false,
        ),
    ] {
        for log in [log.as_str(), ""] {
            let job = annotated(log, Outcome::Cancelled, annotation);
            assert_eq!((job.outcome, job.category, job.consequence), (outcome, Some(category), consequence));
            let hung = (category == Timeout && !log.is_empty()).then_some("tests/test_a.py::test_slow");
            assert_eq!(job.cause.unwrap().test.as_deref(), hung, "{annotation}");
        }
    }
}

#[test]
fn a_job_with_no_log_is_read_from_its_annotations() {
    for (annotation, category) in [
        ("System.IO.IOException: No space left on device : '/runner/diag.log'", DiskFull),
        ("Process completed with exit code 137.", HostOom),
        ("Process completed with exit code 1.", Unknown),
    ] {
        let job = annotated("", Outcome::Failed, annotation);
        let cause = job.cause.unwrap();
        assert_eq!((job.category, cause.line, cause.text.as_str()), (Some(category), None, annotation));
    }
}

#[test]
fn the_runner_s_own_reason_outranks_the_exit_code_and_the_cancellation() {
    let shutdown = ">>>##[error]The runner has received a shutdown signal. This can happen.\n";
    check(&(step("make", "a.c:1:1: error: no", 143) + shutdown + CANCELLED + END), RunnerLost);
    let timeout = ">>>##[error]The action 'Test' has timed out after 5 minutes.\n";
    check(&(step("make", "waiting", 0) + timeout + END), Timeout);
}

#[test]
fn a_gate_is_a_consequence() {
    let green = "##[group]Run corp/all-green@v1\nwith:\n  jobs: {\n    \"result\": \"failure\",\n##[endgroup]\n##[error]No\n";
    for log in [
        step("if [ \"failure\" != \"success\" ]; then\n  exit 1\nfi", "", 1),
        step("exit 1", "", 1),
        step("./check.sh", "Some required jobs failed", 1),
        green.to_owned(),
    ] {
        assert!(job(&(log.clone() + END)).consequence, "{log}");
    }
}

#[test]
fn a_job_with_a_fault_of_its_own_is_no_gate() {
    let allowed = step("make", "a.c:1:1: error: expected ';'", 2);
    for log in [
        "Complete job name: all checks\n".to_owned() + &step("./ci.sh", "a.py:1:1: F401 unused", 1),
        "Complete job name: CI success\n".to_owned() + &step("./check.sh", "mode is 0666", 1),
        allowed + &step("test \"failure\" = \"success\"", "", 1),
        step("echo 'Add a label'\nexit 1", "Add a label", 1),
    ] {
        assert!(!job(&(log.clone() + END)).consequence, "{log}");
    }
}

#[test]
fn a_session_that_was_aborted_or_ran_nothing_is_no_pass() {
    let session = |lines: &str| format!("=== test session starts ===\n{lines}\n");
    for reason in ["_pytest.outcomes.Exit: no device", "KeyboardInterrupt"] {
        let banner = format!("!!!! {reason} !!!!");
        let job = job(&session(&format!("t.py::test_a PASSED [ 50%]\n{banner}\n=== 1 passed in 0.1s ===")));
        assert_eq!((job.outcome, job.cause.map(|cause| cause.text)), (Outcome::Failed, Some(banner)));
    }
    let collected = "collected 2 items / 2 deselected / 0 selected";
    let empty = session(&format!("{collected}\n\n=== 2 deselected in 0.1s ==="));
    assert_eq!(job(&empty).outcome, Outcome::Unknown);
    assert_eq!(job(&step("pytest -k none", &empty, 5)).cause.unwrap().text, collected);
}

#[test]
fn an_exit_line_that_has_lost_its_mark_still_fails_the_job() {
    let log = failing(">>>error: too much blue");
    for closing in ["Process completed", "Error: Process completed"] {
        check(&log.replace("##[error]Process completed", closing), Other);
    }
}

#[test]
fn a_container_action_that_ends_in_an_error_has_failed_unless_the_job_goes_on() {
    let container =
        action("corp/paint@v1", "[command]/usr/bin/docker run --name a1\n>>>fatal: too much blue");
    check(&(container.clone() + END), Other);
    assert_eq!(job(&(container + &step("./publish.sh", "done", 0) + END)).outcome, Outcome::Passed);
}

#[test]
fn the_container_hook_s_error_is_the_cause_only_if_no_script_failed() {
    let hook = "##[error]Executing the custom container implementation failed.\n";
    check(&(step("./ci.sh", ">>>error: too much blue", 1) + hook + END), Other);
    check(&(step("./ci.sh", "error: a try went wrong", 0) + ">>>" + hook + END), Other);
}

#[test]
fn failures_that_a_later_step_excuses_as_quarantined_leave_the_job_green() {
    let tests = step("pytest", &pytest(&[("a", "FAILED")]), 1);
    let outcome = |words| job(&(tests.clone() + &action("corp/quarantine@v1", words) + END)).outcome;
    assert_eq!(outcome("All failed tests are quarantined"), Outcome::Passed);
    assert_eq!(outcome("Not all failed tests are quarantined"), Outcome::Failed);
}

#[test]
fn every_failed_step_gives_the_errors_that_the_cause_leaves_out() {
    let lints: Vec<_> =
        (1..=9).map(|line| format!("a.py:{line}:1: F401 `m{line}` imported but unused")).collect();
    let traceback = "Traceback (most recent call last):\n  File \"b.py\", line 1, in <module>\nKeyError: 'b'";
    let log =
        step("flake8", &lints.join("\n"), 1) + &step("python b.py", traceback, 1) + &step("exit 1", "", 1);
    let facts = firstfault_engine::log::read(log.as_bytes(), &firstfault_engine::Rules::builtin()).unwrap();
    let steps = firstfault_engine::classify::failed_steps(&facts, Context::default());
    let counts: Vec<_> = steps.iter().map(|it| (it.has_cause, it.findings.len(), it.errors.len())).collect();
    assert_eq!(counts, [(true, 9, 0), (false, 0, 1), (false, 0, 0)]);
    assert_eq!(steps[1].errors[0].text, "KeyError: 'b'");
}
