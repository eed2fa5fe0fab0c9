//! `probe trace` and the plugin, under the real pytest and with no GPU.

#![cfg_attr(windows, allow(unused_imports, reason = "only Unix can limit an address space without a GPU"))]

use std::{
    fs,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

#[cfg(unix)]
use crate::support::tests_with;
use crate::{
    faults::eventually,
    support::{Scratch, json, stdout},
};

/// Five of the suite's pools fit.
#[cfg(unix)]
const TRACE: &str = "trace --budget 550GiB --format json -- python3 -m pytest --junitxml=junit.xml";

#[cfg(unix)]
fn mapping_suite() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("test_mapping.py", include_str!("mapping_suite.py"));
    scratch
}

#[cfg(unix)]
#[test]
#[ignore = "needs pytest"]
fn trace_tells_leaks_from_one_time_costs_and_fixtures_needs_pytest() {
    let scratch = mapping_suite();
    let trace = json(&mut scratch.probe(TRACE));
    assert_eq!(tests_with(&trace, "leaked"), ["test_first_leak", "test_second_leak"]);
    assert_eq!(tests_with(&trace, "returned"), ["test_opens"]);
    assert_eq!(tests_with(&trace, "one_time"), ["session fixture session_pool", "test_default_pool"]);
    assert_eq!((&trace["tests"], &trace["ooms"]), (&json!(9), &json!(3)));
    assert_eq!(trace["first_oom"]["test"], "test_mapping.py::test_victim[0]");
    assert!(fs::read_to_string(scratch.path("junit.xml")).unwrap().contains(r#"tests="9""#));
}

#[test]
#[ignore = "needs pytest"]
fn trace_sees_through_a_cache_to_the_line_and_the_holder_needs_pytest() {
    let scratch = Scratch::with_driver("WHOLE");
    scratch.write("test_cache.py", include_str!("caching_suite.py"));
    let trace =
        json(&mut scratch.faulty(scratch.probe("trace --format json -- python3 -m pytest"), "popped"));
    let facts = |leak: &Value| {
        let line = leak["allocated_at"].as_array().unwrap().last();
        json!([leak["test"], leak["bytes"], line, leak["held_by"]])
    };
    let expected = [
        json!(["test_cache.py::test_appends", 4_u64 << 30, "test_cache.py:64", "test_cache.LEAKED"]),
        json!(["test_cache.py::TestModel::test_assigns", 2_u64 << 30, "test_cache.py:69", "self.model"]),
    ];
    assert_eq!(trace["leaks"].as_array().unwrap().iter().map(facts).collect::<Vec<_>>(), expected);
}

#[cfg(unix)]
#[test]
#[ignore = "needs pytest"]
fn trace_still_names_the_leaks_after_a_crash_needs_pytest() {
    let scratch = mapping_suite();
    let trace = json(scratch.probe(TRACE).env("END", "crash"));
    assert_eq!(tests_with(&trace, "leaked"), ["test_first_leak", "test_second_leak"]);
    assert_eq!(trace["unfinished"], json!(["test_mapping.py::test_last"]));
    assert!(!scratch.path("junit.xml").exists(), "the repeats must not write the suite's reports");
}

#[test]
#[ignore = "needs pytest"]
fn trace_clears_only_the_tests_that_ran_needs_pytest() {
    let scratch = Scratch::new();
    let suite = "import os, pytest
def test_skips(): pytest.skip()
def test_xfails(): pytest.xfail()
def test_dies(): os._exit(1)
";
    scratch.write("test_few.py", suite);
    let verdict = |tests: &str| {
        let text = stdout(&mut scratch.probe(&format!("trace -- python3 -m pytest {tests}")));
        text.lines().find(|line| line.starts_with("No ")).unwrap().to_owned()
    };
    for tests in ["-k skips", "missing.py"] {
        assert_eq!(verdict(tests), "No test ran to its end, so nothing was checked.");
    }
    assert_eq!(verdict("-k xfails"), "No leak in the 1 test that ran.");
    assert!(verdict("").ends_with("The suite was cut short, so others may leak."));
}

#[cfg(unix)]
#[test]
#[ignore = "needs pytest"]
fn an_interrupted_trace_reports_and_cleans_up_needs_pytest() {
    let scratch = mapping_suite();
    fs::create_dir(scratch.path("tmp")).unwrap();
    let mut command = scratch.probe(TRACE);
    command
        .env("END", "hang")
        .env("TMPDIR", scratch.path("tmp"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    eventually(|| scratch.path("hanging").exists().then_some(()));
    stdout(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]));
    // This returns only when pytest too has let go of the pipes.
    let trace: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(trace["ended"], "interrupted");
    assert!(tests_with(&trace, "unchecked").contains(&"test_second_leak"));
    assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
}

fn oom_suite(scratch: Scratch) -> Scratch {
    scratch.write("test_oom.py", include_str!("oom_suite.py"));
    stdout(&mut scratch.probe("plugin"));
    scratch
}

fn log_of(pytest: &mut Command) -> String {
    String::from_utf8(pytest.output().unwrap().stdout).unwrap()
}

fn ooms(log: &str) -> Vec<Value> {
    let lines = log.lines().filter_map(|line| line.strip_prefix("[firstfault] oom "));
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
#[ignore = "needs pytest"]
fn each_distinct_oom_gets_a_line_that_survives_a_crash_needs_pytest() {
    let scratch = oom_suite(Scratch::new());
    for style in ["-q", "-v", "-s"] {
        let mut pytest = scratch.program("python3", &format!("-m pytest -p firstfault_plugin {style}"));
        let ooms = ooms(&log_of(pytest.env("END", "crash")));
        let seen: Vec<_> = ooms.iter().map(|oom| json!([oom["test"], oom["phase"], oom["xfail"]])).collect();
        let expected = [
            json!(["test_oom.py::test_hidden", "call", true]),
            json!(["test_oom.py::test_teardown", "teardown", false]),
            json!(["test_oom.py::test_victim[0]", "call", false]),
        ];
        assert_eq!(seen, expected, "{style}");
        assert_eq!(ooms[0]["error"], "RuntimeError: CUDA_ERROR_OUT_OF_MEMORY: no room");
        assert_eq!(ooms[0]["frames"], json!(["cuMemPoolCreate", "check_status", "create", "test_hidden"]));
        assert_eq!(ooms[0]["call"], "cuMemPoolCreate");
        assert!(ooms[0]["address_space"].is_u64() && ooms[0]["free"].is_null());
    }
}

#[test]
#[ignore = "needs pytest"]
fn the_plugin_changes_no_result_needs_pytest() {
    let scratch = oom_suite(Scratch::new());
    let results = |option: &str| {
        let log = log_of(&mut scratch.program("python3", &format!("-m pytest -q --tb=no -rA {option}")));
        log.split_once("short test summary").unwrap().1.rsplit_once(" in ").unwrap().0.to_owned()
    };
    assert_eq!(results("-p firstfault_plugin"), results(""));
}

#[test]
#[ignore = "needs pytest"]
fn the_plugin_uses_only_a_driver_and_a_context_that_are_there_needs_pytest() {
    let scratch = oom_suite(Scratch::with_driver("WHOLE"));
    let run = |load: &str, fault| {
        scratch.write("calls", "");
        let mut pytest =
            scratch.faulty(scratch.program("python3", "-m pytest -p firstfault_plugin -k hidden"), fault);
        let free = ooms(&log_of(pytest.env("LOAD_DRIVER", load)))[0]["free"].as_u64();
        (free, fs::read_to_string(scratch.path("calls")).unwrap().replace('\n', " "))
    };
    assert_eq!(run("", "popped"), (None, String::new()));
    assert_eq!(run("yes", ""), (None, "cuCtxGetCurrent ".into()));
    let borrowed = "cuCtxGetCurrent cuDevicePrimaryCtxRetain cuCtxPushCurrent_v2 cuCtxPopCurrent_v2 \
                    cuDevicePrimaryCtxRelease_v2 ";
    assert_eq!(run("yes", "popped"), (Some(79 << 30), borrowed.repeat(2)));
}
