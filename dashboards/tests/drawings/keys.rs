//! What the keys and the mouse do.

use std::{io::Write, sync::mpsc};

use firstfault_dashboards::tui::{Host, HostError, OnProgress};
use firstfault_report::{Confirmation, Family, Job, LogState, Report};

use crate::{
    driver::{Driver, assert_shows},
    sample,
};

#[test]
fn two_keys_reach_the_line_that_proves_the_first_family() {
    assert_shows(&Driver::sample().press("\n\n"), &["›412 ▼ E   CUDAError: CUDA_ERROR_OUT_OF_MEMORY"]);
}

#[test]
fn one_log_opens_on_its_strip() {
    assert_shows(&Driver::new(sample::file()).press(""), &["▼ onset at 52%", "X died at 93%"]);
}

#[test]
fn the_log_is_searched_and_goes_from_event_to_event() {
    let mut driver = Driver::sample();
    assert_shows(&driver.press("\n\n]"), &["» evidence  line 414 of 600"]);
    assert_shows(&driver.press("[["), &["○ background  line 260 of 600"]);
    assert_shows(&driver.press("/NUMBER_7\n"), &["No line has that text."]);
    assert_shows(&driver.press("/number_7\n"), &["line 7 of 600"]);
    assert_shows(&driver.press("nnN"), &["line 70 of 600"]);
    assert_shows(&driver.press("G"), &["›600"]);
    assert_shows(&driver.press("c"), &["›412"]);
}

#[test]
fn long_lines_wrap_or_scroll_sideways() {
    let mut driver = Driver::sample();
    assert_shows(&driver.press("\n\n"), &["it goes on\n 413"]);
    assert_shows(&driver.press("w"), &["and it g…\n 413"]);
    assert_shows(&driver.press("llll"), &["from column 65", "›412 ▼ and it goes on"]);
}

#[test]
fn a_filter_narrows_each_list_until_esc() {
    for (tab, query, kept, dropped) in [
        ("1", "infra", "Connection reset", "REGRESSION"),
        ("2", "linux 14", "py3.14", "py3.10"),
        ("3", "network", "curl", "CASCADE"),
        ("4", "now passes", "test_link", "test_share"),
    ] {
        let mut driver = Driver::sample();
        let screen = driver.press(&format!("{tab}/{query}\n"));
        assert!(screen.contains(kept) && !screen.contains(dropped), "{screen}");
        assert_shows(&driver.press("/zzz\n"), &["Nothing matches"]);
        assert_shows(&driver.press("\x1b"), &[dropped]);
    }
}

#[test]
fn the_matrix_is_usable_at_65_rows_and_1000_runs() {
    let mut driver = Driver::new(sample::history(65, 1000));
    assert_shows(&driver.press("2"), &["run 1000 of 1000", "▼ attempt 1", "r attempt 2"]);
    assert_shows(&driver.press("G0"), &["py3.74", "run 1 of 1000"]);
    assert_shows(&driver.press("n"), &["run 7 of 1000", "AssertionError"]);
    assert_shows(&driver.press("ag"), &["os = windows"]);
}

#[test]
fn left_and_right_go_through_the_jobs_of_a_family() {
    assert_shows(&Driver::sample().press("\nllh"), &["job 2 of 10", "py3.13", "›▼ onset"]);
}

#[test]
fn a_click_selects_and_a_second_opens() {
    let mut driver = Driver::sample();
    assert_shows(&driver.click("REGRESSION"), &["›2 REGRESSION"]);
    assert_shows(&driver.click("REGRESSION"), &["Evidence and events", "assert 3 == 4"]);
    assert_shows(&driver.click("Matrix"), &["hidden OOM"]);
    assert_shows(&driver.click("X "), &["run 5 of 12", "Aborted"]);
    driver.press("1g\n");
    assert_shows(&driver.click("X·"), &["›X death"]);
}

#[test]
fn a_refresh_keeps_the_selected_family_although_its_rank_changes() {
    assert_shows(&Driver::sample().press("jr"), &["›3 REGRESSION", "Refreshed", "14 runs"]);
}

#[test]
fn a_probe_s_answer_joins_its_family() {
    let mut driver = Driver::sample();
    assert_shows(&driver.press("p"), &["Probe confirmed"]);
    assert_shows(&driver.press("jp"), &["Only a GPU OOM has a verdict"]);
    assert_shows(&driver.press("k"), &["probe      confirmed: only address space fits."]);
}

#[test]
fn a_log_that_is_not_there_says_why() {
    let mut report = sample::file();
    report.jobs[0].log = LogState::Pruned;
    assert_shows(&Driver::new(report).press("\n"), &["pruned"]);
}

/// Fails at everything, after telling the test what it was given.
struct Broken(mpsc::Sender<String>);

impl Broken {
    fn refuse<T>(&self, given: &str) -> Result<T, HostError> {
        self.0.send(given.to_owned())?;
        Err("the host is broken".into())
    }
}

impl Host for Broken {
    fn log(&self, job: &Job, _: &mut dyn Write) -> Result<(), HostError> {
        self.refuse(&job.name)
    }

    fn refresh(&self, _: OnProgress) -> Result<Report, HostError> {
        self.refuse("refresh")
    }

    fn confirm(&self, family: &Family) -> Result<Confirmation, HostError> {
        self.refuse(&family.id)
    }

    fn browse(&self, address: &str) -> Result<(), HostError> {
        self.refuse(address)
    }

    fn copy(&self, text: &str) -> Result<(), HostError> {
        self.refuse(text)
    }
}

#[test]
fn the_host_is_asked_about_the_selection_and_its_failures_are_shown() {
    let (sender, given) = mpsc::channel();
    let mut driver = Driver::with_host(sample::history(6, 12), Broken(sender));
    for (keys, asked, shown) in [
        ("r", "refresh", "the host is broken"),
        ("p", "7be1c0de", "the host is broken"),
        ("o", "https://github.test/job/1019", "https://github.test/job/1019"),
        ("y", "### FLAKY: GPU OOM cascade", "terminal's clipboard"),
        ("\n\n", "test (windows, py3.10)", "Cannot open the log: the host is broken"),
    ] {
        assert_shows(&driver.press(keys), &[shown]);
        assert_shows(&given.try_recv().unwrap(), &[asked]);
    }
}

#[test]
fn an_xfail_that_a_cascade_tripped_is_a_victim() {
    let mut report = sample::history(6, 12);
    report.rows[0].expected_failures[0].test = "tests/test_memory.py::test_copy[3]".into();
    assert_shows(
        &Driver::new(report).press("4/victim\n"),
        &["test_copy[3]", "a cascade was under way", "1 of 1"],
    );
}
