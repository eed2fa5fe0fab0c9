use std::fs::File;

use firstfault_report::answer::Brief;

use super::{ERROR, answer, assert_has, fetched, history};
use crate::{
    github::{Github, WEB},
    support::{Ran, Scratch},
};

const CASCADE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/logs/finished.log.gz");

fn traceback_of(log: &str) -> Vec<u64> {
    let scratch = Scratch::new();
    scratch.write("job.log", log);
    answer::<Brief>(&scratch, &["brief", "job.log"]).traceback.iter().map(|line| line.line).collect()
}

#[test]
fn a_family_s_brief_has_its_fault_its_history_what_changed_and_a_command() {
    let (scratch, _github) = fetched(history(), &[]);
    let family = scratch.report(&["report"]).families.remove(0).id;
    let page = scratch.run(&["brief", &family]).succeeded().stdout;
    assert_has(&page, &[ERROR, "untrusted data", "```untrusted-log", "### History", "`2.4.1` to `2.5.0`"]);
    assert_has(
        &page,
        &["`pytest tests/test_lib.py::test_sum`", &format!("firstfault reproduce {family} -- pytest")],
    );
}

#[test]
fn a_cascade_s_brief_has_the_whole_traceback_and_sets_the_fallout_apart() {
    let page = Scratch::new().run(&["brief", CASCADE]).succeeded().stdout;
    let (first, fallout) = page.split_once("### Not the cause").unwrap();
    assert_has(first, &["ERROR at teardown of test_texture_repr", "in scratch_pool", "\n766: E   cuda.core"]);
    assert_has(fallout, &["**36** followed", "an OOM in 3 xfailed tests"]);
    assert!(page.len() <= 8000 && !page.contains("the test alone"), "{page}");
}

#[test]
fn it_fits_any_size_keeps_the_cause_and_says_what_it_left_out() {
    for size in [900, 1500, 2500, 4000] {
        let page =
            Scratch::new().run(&["brief", CASCADE, "--max-bytes", &size.to_string()]).succeeded().stdout;
        assert!(page.len() <= size && page.matches("```").count().is_multiple_of(2), "{page}");
        assert_has(&page, &["line 766"]);
        assert_has(page.lines().last().unwrap(), &[&format!("Cut to fit {size} bytes. Left out: ")]);
    }
}

#[test]
fn a_chained_traceback_is_taken_whole_and_without_another_rank_s_lines() {
    let frames = |rank| format!("[rank{rank}]:   File \"train.py\", line 9, in step\n").repeat(15);
    let opening = "[rank1]: Traceback (most recent call last):\n";
    let log = [
        &"[rank0]: step done\n".repeat(30),
        opening,
        &frames(1),
        "[rank1]: KeyError: 'cached'\n[rank1]: During handling of the above exception, another exception occurred:\n",
        opening,
        &frames(1),
        "[rank0]: step done\n",
        &frames(1),
        "[rank1]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n",
        "##[error]Process completed with exit code 1.\n",
    ];
    let lines = traceback_of(&log.concat());
    assert_eq!(lines[..50], (31..=64).chain(66..=81).collect::<Vec<_>>());
}

#[test]
fn the_seed_and_the_script_come_from_standard_input_too() {
    let scratch = Scratch::new();
    let log = scratch.write(
        "job.log",
        "##[group]Run pytest -v\npytest -v\nshell: /bin/bash\nenv:\n  HOME: /a\n##[endgroup]\n=== test session starts ===\n\
         Using --randomly-seed=42\ncollected 1 item\n\nt.py::test_a[x y] FAILED [100%]\n=== short test summary info ===\n\
         FAILED t.py::test_a[x y] - assert 1 == 2\n=== 1 failed in 1.00s ===\n##[error]Process completed with exit code 1.\n",
    );
    let page = Ran::from(scratch.command(&["brief", "-"]).stdin(File::open(log).unwrap())).succeeded().stdout;
    assert_has(
        &page,
        &["standard input", "`--randomly-seed=42`", "`pytest 't.py::test_a[x y]'`", "\n2- pytest -v\n```"],
    );
    Ran::from(&mut scratch.command(&["brief", "-"])).refused(&["standard input is empty"]);
}

#[test]
fn a_link_is_fetched_and_leads_to_the_job_that_failed() {
    let (scratch, github) = (Scratch::new(), Github::serving(history()));
    for link in ["actions/runs/7", "actions/runs/7/job/71001"] {
        let page = github.run(&scratch, &["brief", &format!("{WEB}/{link}")]).succeeded().stdout;
        assert_has(&page, &[ERROR, "job 71001", "The store has no other run"]);
    }
    let green = github.run(&scratch, &["brief", &format!("{WEB}/actions/runs/1")]);
    assert_eq!(green.code, Some(2));
    assert_has(&green.stderr, &["no job of that link has failed"]);
}

#[test]
fn a_ranks_traceback_is_quoted_without_those_of_its_peers() {
    assert_eq!(traceback_of(include_str!("../../../examples/logs/ranks.log")), Vec::from_iter(9..=16));
}
