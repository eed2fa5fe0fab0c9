//! `analyze --quarantine` and the filters, for the runners that have no plugin.

use super::{FILE, LINUX, WINDOWS, assert_has, entry};
use crate::support::{Ran, Scratch};

const THROWS: &str = r#"C++ exception with description "port * is busy" thrown in the test body."#;

fn googletest(error: &str) -> String {
    format!(
        "[==========] Running 2 tests from 1 test suite.\n[ RUN      ] Net.Opens\n[       OK ] Net.Opens (0 ms)\n\
         [ RUN      ] Net.Binds\nunknown file: Failure\n\
         C++ exception with description \"{error}\" thrown in the test body.\n[  FAILED  ] Net.Binds (0 ms)\n\
         [==========] 2 tests from 1 test suite ran. (0 ms total)\n[  PASSED  ] 1 test.\n\
         [  FAILED  ] 1 test, listed below:\n[  FAILED  ] Net.Binds\n\n 1 FAILED TEST\n"
    )
}

fn gate(log: &str, row: &str, expires: &str) -> Ran {
    let scratch = Scratch::new();
    scratch.write(FILE, entry("Net.Binds", THROWS, LINUX, expires));
    scratch.write("tests.log", log);
    scratch.run(&[
        "analyze",
        "tests.log",
        "--fail-on=any",
        "--quarantine",
        FILE,
        "--row",
        row,
        "--format=json",
    ])
}

#[test]
fn the_gate_excuses_only_that_error_on_that_row_until_it_expires() {
    let flake = googletest("port 80 is busy");
    let excused = gate(&flake, LINUX, "2999-01-01").succeeded();
    assert_has(&excused.stderr, &["Net.Binds is excused by firstfault-quarantine.toml:1"]);
    assert!(excused.report().jobs[0].events[0].excused);
    for (ran, reason) in [
        (gate(&googletest("bad handle"), LINUX, "2999-01-01"), "its error is not"),
        (gate(&flake, WINDOWS, "2999-01-01"), "not for the row"),
        (gate(&flake, LINUX, "2020-01-01"), "expired on 2020-01-01"),
        (gate(&flake.replace("Binds", "BindsTwice"), LINUX, "2999-01-01"), "--fail-on any"),
    ] {
        assert_eq!(ran.code, Some(1), "{reason}");
        assert_has(&ran.stderr, &[reason]);
    }
}

#[test]
fn the_gate_stays_shut_if_anything_else_went_wrong() {
    let flake = googletest("port 80 is busy");
    let (unfinished, _) = flake.split_once("[==========] 2 tests").unwrap();
    for (log, reason) in [
        ("./tests: not a program\n".to_owned(), "no test session"),
        (unfinished.to_owned(), "did not run to their end"),
        (format!("{flake}Segmentation fault (core dumped)\n"), "an error after the tests"),
        (format!("{flake}==7==ERROR: LeakSanitizer: detected memory leaks\n"), "an error after the tests"),
        (format!("{flake}{}", googletest("bad handle")), "its error is not"),
    ] {
        let ran = gate(&log, LINUX, "2999-01-01");
        assert_eq!(ran.code, Some(1), "{reason}");
        assert_has(&ran.stderr, &[reason]);
    }
}

#[test]
fn a_filter_names_the_tests_that_are_quarantined_here_in_its_runners_language() {
    let scratch = Scratch::new();
    let of = |runner: &str, test, row, expires| {
        entry(test, "Error: *", row, expires) + &format!("runner = '{runner}'\n")
    };
    let entries = [
        of("googletest", "Net.Binds", "test (*)", "2999-01-01"),
        of("googletest", "a/Net.Sizes/1", LINUX, "2999-01-01"),
        of("googletest", "Net.Old", LINUX, "2020-01-01"),
        of("ctest", "c++ (net).bind", LINUX, "2999-01-01"),
        of("nextest", "pool::gpu net::binds", LINUX, "2999-01-01"),
        of("cargo test", "net::opens", LINUX, "2999-01-01"),
    ];
    scratch.write(FILE, entries.concat());
    for (args, filter) in [
        (&["googletest", "--row", LINUX][..], "-Net.Binds:a/Net.Sizes/1"),
        (&["googletest", "--row", WINDOWS, "--only"], "Net.Binds"),
        (&["googletest"], "*"),
        (&["googletest", "--only"], "-*"),
        (&["ctest", "--row", LINUX], r"^(c\+\+ \(net\)\.bind)$"),
        (&["ctest"], "^$"),
        (
            &["nextest", "--row", LINUX],
            "not (test(=net::opens) | (binary_id(=pool::gpu) & test(=net::binds)))",
        ),
        (&["nextest", "--only"], "none()"),
    ] {
        assert_eq!(
            scratch.run(&[&["quarantine", "filter"], args].concat()).succeeded().stdout.trim_end(),
            filter
        );
    }
}
