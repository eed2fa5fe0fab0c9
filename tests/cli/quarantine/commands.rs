//! `propose`, `add` and `check`, on a store that was filled from a GitHub on loopback.

use std::{fs, iter::repeat_n};

use firstfault_report::{
    Nature, State,
    answer::{CheckedEntry, EntryState, QuarantineCheck, QuarantineProposals},
};

use super::{FILE, LINUX, SIGNED, WINDOWS, assert_has, entry, flaky_history, go_on};
use crate::{
    github::{Github, Job, Log, Run, pytest_log},
    support::{Ran, Scratch},
};

fn busy(port: u64) -> Log {
    pytest_log(Some(("test_copy", &format!("OSError: port {port} is busy"))))
}

/// A green job in which a later step excused the flake.
fn excused() -> Job {
    let Log::Text(text) = busy(1) else { unreachable!() };
    Job::new(
        LINUX,
        "success",
        Log::Text(text.replace("##[error]Process completed with exit code 1.", "").into()),
    )
}

fn fetched(runs: Vec<Run>) -> (Scratch, Github) {
    let (scratch, github) = (Scratch::new(), Github::serving(runs));
    github.fetch(&scratch, &[]);
    (scratch, github)
}

fn flaky() -> (Scratch, Github) {
    fetched(flaky_history(|id| Job::new(LINUX, "failure", busy(8000 + id)), Job::passed))
}

fn add(scratch: &Scratch, args: &[&str]) -> Ran {
    scratch.run(&[&["quarantine", "add"], args, &SIGNED].concat())
}

#[track_caller]
fn checked(scratch: &Scratch, state: EntryState) -> CheckedEntry {
    let ran = scratch.run(&["quarantine", "check", "--format", "json"]);
    let entry = serde_json::from_str::<QuarantineCheck>(&ran.stdout).expect(&ran.stderr).entries.remove(0);
    assert_eq!((entry.state, ran.code), (state, Some(state.needs_attention().into())), "{entry:#?}");
    entry
}

#[test]
fn a_flake_is_proposed_as_narrowly_as_it_was_seen_and_added_once() {
    let (scratch, _github) = flaky();
    let propose = || {
        let ran = scratch.run(&["quarantine", "propose", "--format", "json"]).succeeded();
        serde_json::from_str::<QuarantineProposals>(&ran.stdout).unwrap().proposals
    };
    let proposal = propose().remove(0);
    let [excuse] = &proposal.excuses[..] else { panic!("{proposal:#?}") };
    assert_eq!(excuse.tests, ["tests/test_lib.py::test_copy"]);
    assert_eq!((excuse.error.as_str(), &excuse.rows), ("OSError: port * is busy", &vec![LINUX.to_owned()]));
    assert_has(
        &scratch.run(&["quarantine", "propose"]).stdout,
        &["1 family can be", "OSError: port * is busy"],
    );

    let id = &proposal.family[..5];
    scratch.run(&["quarantine", "add", id, "--ticket", "#12"]).refused(&["no owner", "--owner"]);
    scratch.run(&["quarantine", "add", id, "--owner", "me"]).refused(&["no ticket", "--ticket"]);
    add(&scratch, &["test_nothing"]).refused(&["no family's id, and no test that failed"]);
    assert_has(&add(&scratch, &[id, "--expires", "2020-01-01"]).stderr, &["that day has passed"]);
    assert!(!scratch.path(FILE).exists());

    assert_has(&add(&scratch, &[id]).succeeded().stdout, &["[[entry]]", "owner = \"@example/net\""]);
    assert_eq!(&checked(&scratch, EntryState::Holds).excuse, excuse);
    add(&scratch, &["test_copy"]).refused(&["has it already", "quarantine.toml:4"]);
    assert_eq!(propose(), []);
}

#[test]
fn adding_keeps_every_byte_of_the_file_however_it_was_saved() {
    let (scratch, _github) = flaky();
    let text = format!("# Café's own\n{}# the end", entry("a.py::b", "KeyError: *", "*", "'2999-01-01'"));
    let wide =
        format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin = text.chars().map(|it| it as u8).collect();
    for bytes in
        [text.clone().into_bytes(), format!("\u{feff}{text}").replace('\n', "\r\n").into(), wide, latin]
    {
        let path = scratch.write("other.toml", &bytes);
        add(&scratch, &["test_copy", "--file", "other.toml", "--any-row"]).succeeded();
        assert!(fs::read(path).unwrap().starts_with(&bytes));
        let check = scratch.run(&["quarantine", "check", "--file", "other.toml"]).succeeded();
        assert_has(&check.stdout, &["2 entries", "Not seen: 0123456789ab", "Holds"]);
    }
    scratch.write(FILE, "entry = []\n");
    add(&scratch, &["test_copy"]).refused(&["nothing was added"]);
    assert_eq!(fs::read_to_string(scratch.path(FILE)).unwrap(), "entry = []\n");
}

#[test]
fn a_regression_and_a_single_failure_are_refused() {
    let job = |id| match id {
        3 => Job::new(LINUX, "failure", busy(1)),
        9.. => Job::failed(LINUX),
        _ => Job::passed(LINUX),
    };
    let (scratch, _github) = fetched((1..=14).map(|id| Run::new(id, [job(id)])).collect());
    add(&scratch, &["test_sum"]).refused(&["is a regression", "began at 0000009"]);
    add(&scratch, &["test_copy"]).refused(&["Nothing shows yet that it is flaky"]);
    assert_has(
        &scratch.run(&["quarantine", "propose"]).stdout,
        &["no flaky test", "Refused", "a regression"],
    );
    assert!(!scratch.path(FILE).exists());

    scratch.write(FILE, entry("tests/test_lib.py::test_sum", "assert * == 4", "*", "2999-01-01"));
    assert_has(&checked(&scratch, EntryState::Harmful).reason, &["Delete the entry", "regression"]);
}

#[test]
fn a_cascades_victim_is_refused_with_the_suspects() {
    let oom = |_| {
        let Log::Text(text) = pytest_log(Some(("test_sum", "CUDAError: CUDA_ERROR_OUT_OF_MEMORY"))) else {
            unreachable!()
        };
        let entry = text.lines().find(|line| line.contains("FAILED tests/")).unwrap();
        let entries = ["test_sum", "test_copy", "test_launch"].map(|test| entry.replace("test_sum", test));
        let text = text.replace(entry, &entries.join("\n")).replace("1 failed, 26", "3 failed, 24");
        let text =
            text.replace("test_copy PASSED", "test_copy FAILED").replace("launch PASSED", "launch FAILED");
        Job::new(LINUX, "failure", Log::Text(text.into()))
    };
    let (scratch, _github) = fetched(flaky_history(oom, Job::passed));
    let family = scratch.report(&["report"]).families.remove(0);
    assert!(family.cascade && family.nature == Nature::Flaky, "{family:#?}");
    for subject in [family.id.as_str(), "tests/test_lib.py::test_launch"] {
        add(&scratch, &[subject]).refused(&["its victims", &family.suspects[0].test, "firstfault reproduce"]);
    }
}

#[test]
fn only_green_logs_that_were_read_prove_a_quarantined_flake_fixed() {
    let (scratch, github) = flaky();
    add(&scratch, &["test_copy"]).succeeded();
    let hiding = (0..60).map(|at| if at % 4 == 0 { excused() } else { Job::passed(LINUX) });
    go_on(&github, &scratch, hiding, &[]);
    assert_eq!(checked(&scratch, EntryState::Holds).excused_jobs, 0);
    assert_ne!(scratch.report(&["report"]).families[0].state, State::Fixed);

    github.fetch(&scratch, &["--green", "all"]);
    assert_eq!(checked(&scratch, EntryState::Holds).excused_jobs, 15);
    let family = scratch.report(&["report"]).families.remove(0);
    assert_eq!((family.nature, family.rate.hits, family.quarantined), (Nature::Flaky, 19, true));

    go_on(&github, &scratch, repeat_n(Job::passed(LINUX), 50), &["--green", "all"]);
    assert_has(&checked(&scratch, EntryState::Fixed).reason, &["Delete the entry", "proves a fix"]);
}

#[test]
fn a_regression_in_the_flakes_own_words_is_found_although_every_job_is_green() {
    let (scratch, github) = flaky();
    add(&scratch, &["test_copy"]).succeeded();
    go_on(&github, &scratch, repeat_n(excused(), 15), &["--green", "all"]);
    assert_has(&checked(&scratch, EntryState::Harmful).reason, &["is a regression", "all 15 jobs"]);
}

#[test]
fn a_lapsed_entry_is_told_in_every_format_with_its_text_as_text() {
    let (scratch, _github) = flaky();
    let lapsed = entry("tests/test_lib.py::test_copy", "OSError: port * is busy", WINDOWS, "2020-01-01");
    scratch.write(FILE, lapsed.replace("'me'", r#""@team <img src=x>\n::error::x ##[error]""#));
    assert_eq!(checked(&scratch, EntryState::Lapsed).other_rows, [LINUX]);
    let printed = |format| scratch.run(&["quarantine", "check", "--format", format]).stdout;
    for text in ["text", "markdown", "html"].map(printed) {
        assert_has(&text, &["Lapsed", "2020-01-01", "1 must be changed"]);
        assert!(!text.contains("##[") && !text.contains("\n::"), "{text}");
    }
    assert_has(&printed("markdown"), &["`@team <img src=x>"]);
    assert!(!printed("html").contains("<img"));
}

#[test]
fn a_mistake_in_the_file_is_named_with_its_line() {
    let (scratch, good) = (Scratch::new(), entry("a.py::b", "KeyError: *", "*", "2999-01-01"));
    scratch.run(&["quarantine", "check"]).refused(&["there is no firstfault-quarantine.toml"]);
    for (from, to, words) in [
        ("KeyError: *", "*: *", "nearly any failure"),
        ("owner = 'me'\n", "", "missing field `owner`"),
        ("'#1'", "' '", "`ticket` is empty"),
        ("['*']", "[]", "`rows` names no job"),
        ("2999-01-01", "'01/02/2999'", "must be a date"),
        ("owner =", "runner = 'CTest'\nowner =", "a runner's name"),
        ("456789ab", "", "whole id"),
        ("tests", "test", "unknown field `test`"),
    ] {
        scratch.write(FILE, format!("{good}\n{}", good.replace(from, to)));
        scratch.run(&["quarantine", "check"]).refused(&["quarantine.toml:1", words]);
    }
}
