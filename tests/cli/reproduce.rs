//! `firstfault reproduce`, from the logs of real test runs to their culprits. `probes/tests` has it on a GPU.

#![cfg(any(target_os = "linux", windows))]
#![cfg_attr(windows, allow(unused, reason = "some tests need ulimit, kill or /proc"))]

use std::{
    fs,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use firstfault_report::{Conclusion, Reproduction};

use crate::{
    github::{Github, Job, Log, Run},
    support::{BINARY, Ran, Scratch},
};

const PYTEST: &str = "python3 -m pytest test_order.py";

/// A checkout, and the variables that shape its suite.
struct Checkout {
    scratch: Scratch,
    variables: Vec<(&'static str, String)>,
}

impl Checkout {
    fn new(variables: &[(&'static str, &str)]) -> Self {
        let scratch = Scratch::new();
        scratch.write("test_order.py", include_str!("order_suite.py"));
        Self { scratch, variables: variables.iter().map(|&(name, value)| (name, value.into())).collect() }
    }

    /// With `job.log`, from pytest run with these options.
    fn failing(variables: &[(&'static str, &str)], options: &str) -> Self {
        let checkout = Self::new(variables);
        checkout.record(&format!("{PYTEST} {options}"));
        checkout
    }

    fn program(&self, program: &str) -> Command {
        let mut command = self.scratch.program(program);
        command.envs(self.variables.iter().cloned()).env("CUDA_VISIBLE_DEVICES", "-1");
        command
    }

    fn shell(&self, script: &str) -> Ran {
        Ran::from(&mut self.script(script))
    }

    fn script(&self, script: &str) -> Command {
        let mut shell = self.program(if cfg!(windows) { "cmd" } else { "sh" });
        #[cfg(windows)]
        std::os::windows::process::CommandExt::raw_arg(shell.arg("/C"), script);
        #[cfg(unix)]
        shell.args(["-c", script]);
        shell
    }

    fn record(&self, script: &str) {
        let ran = Ran::from(self.script(script).env("RATE", "1"));
        assert_eq!(ran.code, Some(1), "{}{}", ran.stdout, ran.stderr);
        self.scratch.write("job.log", ran.stdout);
        self.scratch.write("starts", "");
    }

    fn command(&self, args: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(["reproduce", "--format", "json"]).args(args.split_whitespace());
        command
    }

    fn try_with(&self, args: &str) -> Ran {
        Ran::from(&mut self.command(args))
    }

    #[track_caller]
    fn reproduce(&self, options: &str) -> Reproduction {
        result(&self.try_with(&format!("job.log {options} -- {PYTEST}")).succeeded())
    }

    fn starts(&self) -> u32 {
        fs::read(self.scratch.path("starts")).unwrap().len() as u32
    }

    /// Waits until the suite hangs, and returns a check of whether it and its orphan have gone.
    fn hanging(&self) -> impl Fn() -> bool + use<> {
        let read = || fs::read_to_string(self.scratch.path("pids")).ok().filter(|pids| pids.ends_with('\n'));
        let pids = (0..3000)
            .find_map(|_| read().or_else(|| (thread::sleep(Duration::from_millis(20)), None).1))
            .unwrap();
        let held = self.scratch.path("held");
        move || {
            if cfg!(windows) {
                // Windows keeps an open file from being deleted.
                return fs::remove_file(&held).is_ok();
            }
            pids.split_whitespace()
                .all(|pid| fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty())
        }
    }
}

fn result(ran: &Ran) -> Reproduction {
    serde_json::from_str(&ran.stdout).unwrap()
}

fn steps(cases: &[u32]) -> Vec<String> {
    cases.iter().map(|case| format!("test_order.py::test_step[{case}]")).collect()
}

#[track_caller]
fn assert_refused(ran: &Ran, words: &str) {
    let last = ran.stderr.lines().last().unwrap();
    assert!(ran.code == Some(2) && last.starts_with("error: ") && last.contains(words), "{}", ran.stderr);
}

#[test]
#[ignore = "needs pytest"]
fn one_polluter_among_3000_takes_at_most_14_runs_and_its_command_shows_it_needs_pytest() {
    let checkout = Checkout::failing(&[("TESTS", "3000"), ("GUILTY", "1234")], "-v");
    let found = checkout.reproduce("");
    assert_eq!((found.reproduced, &found.culprits), (true, &steps(&[1234])));
    assert!(found.runs <= 14 && found.runs == checkout.starts(), "{} runs", found.runs);
    let shown = checkout.shell(&found.command.unwrap()).stdout;
    assert!(shown.contains("the registry has [1234]") && shown.contains("1 failed, 1 passed"), "{shown}");
}

#[test]
#[ignore = "needs pytest"]
fn three_that_are_all_needed_are_found_from_dots_needs_pytest() {
    let found = Checkout::failing(&[("GUILTY", "3 17 30")], "--tb=no").reproduce("");
    assert_eq!((found.culprits, found.notes), (steps(&[3, 17, 30]), vec![]));
}

#[test]
#[ignore = "needs pytest"]
fn a_polluter_that_strikes_half_of_the_time_is_found_needs_pytest() {
    let found = Checkout::failing(&[("GUILTY", "17"), ("RATE", "0.5"), ("SEED", "1")], "-v").reproduce("");
    assert_eq!(found.culprits, steps(&[17]));
    assert!(found.strikes < found.tries, "{}", found.summary);
}

#[test]
#[ignore = "needs pytest"]
fn a_seed_gives_the_order_of_dots_also_through_a_reports_json_needs_pytest() {
    let checkout = Checkout::new(&[("GUILTY", "0")]);
    checkout
        .scratch
        .write("test_order.py", include_str!("order_suite.py").replace("def test_victim", "def victim"));
    // In collection order the victim comes first, and passes.
    checkout.scratch.write("test_a.py", "from test_order import victim as test_victim");
    let fails =
        |seed: &u32| checkout.shell(&format!("python3 -m pytest --random-order-seed={seed}")).code == Some(1);
    checkout.record(&format!("python3 -m pytest --random-order-seed={}", (0..20).find(fails).unwrap()));
    checkout.scratch.run(&["analyze", "job.log", "-o", "report.json"]).succeeded();
    let found = result(&checkout.try_with("report.json -- python3 -m pytest --random-order").succeeded());
    assert_eq!((found.culprits, found.notes), (steps(&[0]), vec![]));
    assert_eq!(checkout.shell(&found.command.unwrap()).code, Some(1));
}

#[test]
#[ignore = "needs pytest"]
fn one_workers_order_is_taken_from_xdist_needs_pytest() {
    let checkout = Checkout::new(&[("GUILTY", "5"), ("TESTS", "8")]);
    checkout.scratch.write("test_other.py", "def test_a(): pass\ndef test_b(): pass");
    checkout.record("python3 -m pytest -v -n2 --dist loadfile");
    let replay = checkout.scratch.report(&["analyze", "job.log"]).replays.remove(0);
    assert!(replay.order.len() == 9 && replay.order.iter().all(|test| test.starts_with("test_order.py")));
    let found = result(&checkout.try_with("job.log -- python3 -m pytest -x -n2 --dist loadfile").succeeded());
    assert_eq!(found.culprits, steps(&[5]));
    assert_eq!(checkout.shell(&found.command.unwrap()).code, Some(1));
}

#[cfg(unix)]
#[test]
#[ignore = "needs pytest"]
fn leaks_are_measured_under_the_logs_budget_and_take_few_runs_needs_pytest() {
    let checkout = Checkout::new(&[]);
    checkout.scratch.write("test_order.py", include_str!("../../probes/tests/probe/mapping_suite.py"));
    checkout.scratch.run(&["probe", "plugin"]).succeeded();
    // Five of its pools fit: a session's, the default one and two leaks leave no room for a victim's two.
    checkout.record(&format!("ulimit -Sv {} && {PYTEST} -v -p firstfault_plugin", 550 << 20));
    let found = checkout.reproduce("");
    let culprits = ["test_first_leak", "test_default_pool", "test_second_leak"]
        .map(|test| format!("test_order.py::{test}"));
    assert_eq!((found.budget, found.culprits), (Some(550 << 30), culprits.into()));
    assert!(found.runs <= 6, "{} runs", found.runs);
    assert!(found.clues[0].text.ends_with("held by test_order.KEPT"), "{:?}", found.clues);
    assert_eq!(checkout.reproduce("--as-is --max-runs 1").conclusion, Conclusion::NotReproduced);
}

#[cfg(unix)]
#[test]
#[ignore = "needs pytest"]
fn of_many_leaks_the_fewest_are_named_and_the_rest_counted_needs_pytest() {
    let checkout = Checkout::new(&[]);
    checkout.scratch.write("pools.py", include_str!("../../probes/tests/probe/mapping_suite.py"));
    let suite = "import pytest
from pools import KEPT, create_pool
@pytest.mark.parametrize('case', range(5))
def test_step(case): KEPT.append(create_pool())
def test_victim(): [create_pool() for _ in range(4)]
";
    checkout.scratch.write("test_order.py", suite);
    checkout.record(&format!("ulimit -Sv {} && {PYTEST} -v", 550 << 20));
    let found = checkout.reproduce("--budget 550GiB");
    assert_eq!(found.culprits.len(), 2);
    assert!(found.clues[0].text.ends_with("held by pools.KEPT"), "{:?}", found.clues);
    assert!(found.notes[0].starts_with("The same was measured of 3 more tests"), "{:?}", found.notes);
}

#[cfg(unix)]
#[test]
#[ignore = "needs pytest"]
fn a_one_time_cost_that_leaves_no_room_is_not_called_a_leak_needs_pytest() {
    let checkout = Checkout::new(&[]);
    checkout.scratch.write("pools.py", include_str!("../../probes/tests/probe/mapping_suite.py"));
    let suite = "from pools import create_pool, test_default_pool\ndef test_victim(): create_pool()";
    checkout.scratch.write("test_order.py", suite);
    checkout.record(&format!("ulimit -Sv {} && {PYTEST} -v", 150 << 20));
    let found = checkout.reproduce("--budget 150GiB");
    assert!(
        found.clues[0].text.ends_with("but only once") && found.notes[0].contains("more room"),
        "{found:?}"
    );
}

#[test]
#[ignore = "needs pytest"]
fn a_crash_in_dots_is_traced_although_the_log_lacks_the_tests_parameters_needs_pytest() {
    let checkout = Checkout::new(&[]);
    let suite = "import ctypes, os, pytest
FREED = []
def test_first(): pass
def test_frees(): FREED.append(not os.path.exists('fixed'))
@pytest.mark.parametrize('case', range(3))
def test_uses(case):
    if case == 1 and any(FREED): ctypes.string_at(0)
";
    checkout.scratch.write("test_order.py", suite);
    checkout.record(&format!("{PYTEST} 2>&1 || exit 1"));
    let found = checkout.reproduce("--max-runs 20");
    assert_eq!(found.victim, "test_order.py::test_uses[1]");
    assert_eq!(found.culprits, ["test_order.py::test_frees"]);
    checkout.scratch.write("fixed", "");
    assert_eq!(checkout.reproduce("--verify").conclusion, Conclusion::Fixed);
}

#[cfg(unix)]
#[test]
#[ignore = "needs pytest"]
fn a_suite_that_runs_out_of_descriptors_is_measured_all_the_same_needs_pytest() {
    let checkout = Checkout::new(&[]);
    let suite = "import pytest
OPEN = []
@pytest.mark.parametrize('case', range(6))
def test_step(case):
    if case % 2: OPEN.extend(open(__file__) for _ in range(100))
";
    checkout.scratch.write("test_order.py", suite);
    checkout.record(&format!("ulimit -n 256 && {PYTEST} -v"));
    let script = format!("ulimit -n 256 && '{BINARY}' reproduce job.log --format json -- {PYTEST}");
    let found = result(&checkout.shell(&script).succeeded());
    assert_eq!(found.culprits, steps(&[1, 3]));
    assert!(found.runs <= 6 && found.clues[0].text.contains("100 descriptors"), "{found:?}");
}

#[test]
#[ignore = "needs pytest"]
fn failing_alone_and_failing_otherwise_are_answers_needs_pytest() {
    let checkout = Checkout::failing(&[], "-v");
    let alone = checkout.reproduce("");
    assert_eq!((alone.conclusion, alone.reproduced, alone.culprits), (Conclusion::FailsAlone, true, vec![]));
    checkout.scratch.write("broken", "");
    let other = checkout.reproduce("--max-runs 2");
    assert!(
        !other.reproduced && other.summary.starts_with("Did not reproduce in 2 runs"),
        "{}",
        other.summary
    );
    assert!(other.summary.contains("another fault"));
}

#[test]
#[ignore = "needs pytest"]
fn a_stopped_search_goes_on_and_verify_fails_until_the_fix_needs_pytest() {
    let checkout = Checkout::failing(&[("GUILTY", "17")], "-v");
    let stopped = checkout.reproduce("--max-runs 3");
    assert_eq!((stopped.conclusion, stopped.runs, stopped.culprits), (Conclusion::Unfinished, 3, vec![]));
    let found = checkout.reproduce("");
    assert_eq!((found.culprits, found.runs), (steps(&[17]), checkout.starts()), "no run is made twice");

    let verify = || checkout.try_with(&format!("job.log --verify -- {PYTEST}"));
    let unfixed = verify();
    assert_eq!((unfixed.code, result(&unfixed).reproduced), (Some(1), true));
    checkout.scratch.write("fixed", "");
    let summary = result(&verify().succeeded()).summary;
    assert!(summary.ends_with("occurred in 6 of 6 runs before, so this is 99% sure."), "{summary}");
    checkout.scratch.write("broken", "");
    assert_eq!(verify().code, Some(1), "another failure is no fix");
}

#[test]
#[ignore = "needs pytest"]
fn a_hang_the_timeout_and_ctrl_c_each_get_a_line_and_leave_no_process_needs_pytest() {
    let checkout = Checkout::failing(&[("GUILTY", "17")], "-v");
    checkout.scratch.write("hang", "");
    for (option, line) in
        [("--test-timeout 4", "test_step[1] hung"), ("--timeout 4", "--timeout"), ("", "Interrupted")]
    {
        if option.is_empty() && cfg!(windows) {
            continue;
        }
        let mut command = checkout.command(&format!("job.log {option} -- {PYTEST}"));
        let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let has_gone = checkout.hanging();
        if option.is_empty() {
            checkout.shell(&format!("kill -INT {}", child.id())).succeeded();
        }
        let stopped: Reproduction =
            serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
        assert!(stopped.summary.contains(line) && has_gone(), "{}", stopped.summary);
        fs::remove_file(checkout.scratch.path("pids")).unwrap();
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_test_that_the_checkout_lacks_or_a_lost_plugin_is_named_needs_pytest() {
    let mut checkout = Checkout::failing(&[("GUILTY", "1")], "-v");
    assert_refused(
        &checkout.try_with(&format!("job.log -- {PYTEST} -k step")),
        "no test test_order.py::test_victim",
    );
    assert_refused(
        &checkout.try_with(&format!("job.log -- {PYTEST} --bogus")),
        "unrecognized arguments: --bogus",
    );
    let without =
        "import os, subprocess, sys\ndel os.environ[sys.argv[1]]\nsys.exit(subprocess.call(sys.argv[2:]))";
    checkout.scratch.write("without.py", without);
    for lost in ["PYTEST_PLUGINS", "PYTHONPATH"] {
        assert_refused(
            &checkout.try_with(&format!("job.log -- python3 without.py {lost} {PYTEST}")),
            "must pass on",
        );
    }
    checkout.variables.push(("TESTS", "38".into()));
    let notes = checkout.reproduce("--max-runs 1").notes;
    assert_eq!(notes[0], "The checkout lacks 2 tests of the log, such as test_order.py::test_step[38].");
}

#[test]
#[ignore = "needs pytest"]
fn the_store_keeps_the_culprits_as_its_familys_suspects_needs_pytest() {
    let checkout = Checkout::failing(&[("GUILTY", "2"), ("TESTS", "4")], "-v");
    let (scratch, log) = (&checkout.scratch, fs::read_to_string(checkout.scratch.path("job.log")).unwrap());
    Github::serving([Run::new(1, [Job::new("test", "failure", Log::Text(log.into()))])]).fetch(scratch, &[]);
    let report = scratch.report(&["report"]);
    assert_eq!(report.replays[0].family.as_ref(), Some(&report.families[0].id));
    let found = checkout.try_with(&format!("{} -- {PYTEST}", &report.families[0].id[..6])).succeeded();
    let suspects = || scratch.report(&["report"]).families.remove(0).suspects;
    assert_eq!(suspects()[0].test, steps(&[2])[0]);
    assert!(scratch.run(&["report"]).stdout.contains("roved culprit"));

    scratch.write("result.json", found.stdout.replace("[2]", "[3]"));
    scratch.run(&["probe", "import", "result.json"]).succeeded();
    assert_eq!(suspects()[0].test, steps(&[3])[0]);
    checkout.scratch.write("fixed", "");
    checkout.try_with(&format!("{} --verify -- {PYTEST}", report.jobs[0].id.unwrap())).succeeded();
    assert!(
        scratch.report(&["report"]).families[0]
            .suspects_basis
            .as_ref()
            .unwrap()
            .contains("Since then: Fixed")
    );
}

#[cfg(unix)]
#[test]
#[ignore = "needs g++ and googletest"]
fn a_shuffled_googletest_program_is_shrunk_needs_googletest() {
    let checkout = Checkout::new(&[]);
    let source = "#include <gtest/gtest.h>
        int open_handles = 0;
        struct Steps : testing::TestWithParam<int> {};
        TEST_P(Steps, Runs) { open_handles += GetParam() == 7 || GetParam() == 21; }
        INSTANTIATE_TEST_SUITE_P(All, Steps, testing::Range(0, 30));
        TEST(Handles, AreClosed) { EXPECT_LT(open_handles, 2); }";
    checkout.scratch.write("suite.cc", source);
    checkout.shell("g++ suite.cc -o suite -lgtest -lgtest_main -pthread").succeeded();
    let shuffled = |seed: &u32| format!("./suite --gtest_shuffle --gtest_random_seed={seed}");
    let seed = (1..50).find(|seed| checkout.shell(&shuffled(seed)).code == Some(1)).unwrap();
    checkout.record(&shuffled(&seed));
    let mut found = result(&checkout.try_with("job.log -- ./suite").succeeded());
    found.culprits.sort();
    assert_eq!(found.culprits, ["All/Steps.Runs/21", "All/Steps.Runs/7"]);
    assert!(
        checkout.shell(&found.command.unwrap()).stdout.contains("[  PASSED  ] 2 tests.\n[  FAILED  ] 1 test")
    );
}

#[test]
fn a_log_or_a_command_that_cannot_be_replayed_gets_a_clear_line() {
    let checkout = Checkout::new(&[]);
    checkout.scratch.write("job.log", "t.py::test_a FAILED [100%]\n=== 1 failed in 0.1s ===\n");
    checkout.scratch.write("build.log", "main.c:1:1: error: expected ';'\n");
    checkout.scratch.write("go.log", "=== RUN   TestA\n--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tpkg\t0.1s\n");
    let junit =
        r#"<testsuite><testcase classname="t" name="test_a"><failure message="no"/></testcase></testsuite>"#;
    checkout.scratch.write("junit.xml", junit);
    checkout.scratch.write("old.json", r#"{"schema": 1, "jobs": []}"#);
    for (args, words) in [
        ("build.log -- true", "no test order"),
        ("go.log -- true", "only pytest and googletest"),
        ("junit.xml -- true", "give the job's log"),
        ("old.json -- true", "no test order"),
        ("job.log --test test_b -- true", "test_b has not failed"),
        (
            if cfg!(windows) { "job.log -- cmd /C echo hello" } else { "job.log -- echo hello" },
            "0, and said `hello`)",
        ),
        ("job.log -- ./missing", "cannot run ./missing"),
    ] {
        assert_refused(&checkout.try_with(args), words);
    }
}
