use firstfault_report::answer::{Results, TestRecords};

use super::{ERROR, LINUX, WINDOWS, answer, assert_has, fetched, history};
use crate::github::{Job, Log, Run, job_id};

fn counts(results: Results) -> [u32; 4] {
    [results.failed, results.passed, results.skipped, results.xfailed]
}

/// A job whose session has these results. Each failure is an OOM.
fn session(results: &[(&str, &str)], finishes: bool) -> Job {
    let lines: String =
        results.iter().map(|(test, status)| format!("t.py::{test} {status} [ 50%]\n")).collect();
    let failed = results.iter().filter(|(_, status)| *status == "FAILED");
    let summary: Vec<_> = failed
        .map(|(it, _)| format!("FAILED t.py::{it} - RuntimeError: CUDA error: out of memory\n"))
        .collect();
    let ending = match (finishes, summary.len()) {
        (false, _) => "Fatal Python error: Segmentation fault\n".to_owned(),
        (_, 0) => format!("=== {} passed in 1.00s ===\n", results.len()),
        (_, failed) => {
            format!("=== short test summary info ===\n{}=== {failed} failed in 1.00s ===\n", summary.concat())
        }
    };
    let log = format!("=== test session starts ===\ncollected 4 items\n\n{lines}{ending}");
    Job::new(
        "test",
        if finishes && summary.is_empty() { "success" } else { "failure" },
        Log::Text(log.into()),
    )
}

#[test]
fn a_test_s_record_says_since_when_where_and_in_which_family() {
    let (scratch, _github) = fetched(history(), &["--green", "1"]);
    let records: TestRecords = answer(&scratch, &["test", "test_sum"]);
    let [record] = &records.tests[..] else { panic!("{records:?}") };
    assert_eq!((counts(record.results), record.results.presumed), ([3, 13, 0, 0], 16 - records.logs));
    let rows: Vec<_> = record.rows.iter().map(|row| (row.name.as_str(), counts(row.results))).collect();
    assert_eq!(rows, [(WINDOWS, [3, 5, 0, 0]), (LINUX, [0, 8, 0, 0])]);
    assert_eq!(record.trend.iter().map(|it| it.failed).collect::<Vec<_>>(), [0, 0, 0, 0, 0, 1, 1, 1]);
    assert_eq!(record.first_failure.as_ref().unwrap().id, Some(job_id(6, 1, 1)));
    assert_eq!((record.errors[0].text.as_str(), record.errors[0].jobs), (ERROR, 3));
    let family = scratch.report(&["report"]).families.remove(0);
    let own = &record.families[0];
    assert_eq!(
        (&own.id, own.nature, &own.began_with, own.jobs),
        (&family.id, family.nature, &family.began_with, 3)
    );
    let text = scratch.run(&["test", "test_sum"]).succeeded().stdout;
    assert_has(&text, &["It failed in 3 of 16 jobs, on 1 of 2 rows.", "/job/61001"]);
    assert!(!text.contains("victim"), "{text}");
}

#[test]
fn a_victim_is_called_one_and_a_job_that_died_first_does_not_count() {
    let all = |status| ["test_a", "test_b", "test_c[1]", "test_c[2]"].map(|test| (test, status));
    let jobs = [
        session(&all("PASSED"), true),
        session(&all("FAILED"), true),
        session(&all("FAILED"), true),
        session(&[("test_a", "PASSED")], false),
        session(&[("test_a", "PASSED"), ("test_b", "XFAIL"), ("test_c[1]", "SKIPPED")], true),
    ];
    let (scratch, _github) = fetched((1..).zip(jobs).map(|(id, job)| Run::new(id, [job])).collect(), &[]);
    let record = |pattern| answer::<TestRecords>(&scratch, &["test", pattern]).tests.remove(0);
    let (onset, victim) = (record("test_a"), record("test_c"));
    assert_eq!((counts(onset.results), onset.as_onset, onset.mostly_victim), ([2, 3, 0, 0], 2, false));
    assert_eq!((counts(victim.results), victim.as_victim, victim.families[0].jobs), ([2, 1, 1, 0], 2, 2));
    assert_eq!(counts(record("test_b").results), [2, 1, 0, 1]);
    assert_has(
        &scratch.run(&["test", "test_c"]).succeeded().stdout,
        &["cascade's victim", "help nobody", "[1], [2]"],
    );
}

#[test]
fn the_record_of_trials_gives_the_same_answers_fresh_kept_grown_and_damaged() {
    let all = |status| ["test_a", "test_b", "test_c", "test_d"].map(|test| (test, status));
    let run = |id| Run::new(id, [session(&all(if id % 3 == 0 { "FAILED" } else { "PASSED" }), true)]);
    let (scratch, github) = fetched((1..=70).map(run).collect(), &["--green", "all"]);
    let answers = || (answer::<TestRecords>(&scratch, &["test", "test_c"]), scratch.report(&["report"]));
    let file = |name| scratch.path("store/format-1/127.0.0.1-42").join(name);
    assert_eq!(answers(), answers());
    let old_orders = std::fs::read(file("orders-1.zst")).unwrap();

    github.world().runs.push(run(72));
    github.fetch(&scratch, &["--green", "all"]);
    let grown = answers();
    assert_eq!(counts(grown.0.tests[0].results), [24, 47, 0, 0]);
    for (name, bytes) in [("orders-1.zst", &old_orders[..]), ("orders-1.zst", b"x"), ("trials-1.zst", b"x")] {
        std::fs::write(file(name), bytes).unwrap();
        assert_eq!(answers(), grown, "{name}");
    }
}

#[test]
fn a_crash_that_only_the_order_tells_from_a_cascade_keeps_its_family_in_a_kept_record() {
    let run = |id: u64| {
        let (falls, dies) = (id <= 8, (7..=14).contains(&id));
        let status = if falls { "FAILED" } else { "PASSED" };
        let results = [("test_a", status), ("test_b", status), ("test_c", status), ("test_z", "PASSED")];
        let job = session(&results, !dies);
        let Log::Text(text) = &job.log else { unreachable!() };
        let text = if dies { text.replace("test_z PASSED [ 50%]\n", "test_z ") } else { text.to_string() };
        Run::new(id, [Job { log: Log::Text(text.into()), ..job }])
    };
    let (scratch, _github) = fetched((1..=70).map(run).collect(), &["--green", "all"]);
    let families = scratch.report(&["report"]).families;
    let crash = families.iter().find(|family| !family.cascade).unwrap();
    let own = answer::<TestRecords>(&scratch, &["test", "test_z"]).tests.remove(0).families;
    assert_eq!(own.iter().map(|it| (&it.id, it.jobs)).collect::<Vec<_>>(), [(&crash.id, 8)]);
}

#[test]
fn several_matches_are_listed_and_none_is_said_so() {
    let (scratch, _github) = fetched(history(), &["--green", "all"]);
    let text = scratch.run(&["test", "test_lib.py"]).succeeded().stdout;
    assert_has(&text, &["27 tests match.", "The first: tests/test_lib.py::test_sum", "17 tests"]);
    assert_has(
        &scratch.run(&["test", "test_copy"]).succeeded().stdout,
        &["It has never failed, in 16 jobs."],
    );
    assert_has(
        &scratch.run(&["test", "zebra"]).succeeded().stdout,
        &["No test's name matches, in the 16 logs"],
    );
}
