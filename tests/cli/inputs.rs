//! Logs as people really have them, and the runners other than pytest, through `analyze`.

use std::{
    fs::File,
    io::{Cursor, Write},
};

use firstfault_report::{Category, Job, Outcome, Role};
use flate2::{Compression, write::GzEncoder};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::support::{Ran, Scratch};

const CASCADE: &str = include_str!("../../engine/tests/runners/googletest-crash.log");

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, text) in entries {
        writer.start_file(*path, SimpleFileOptions::default()).unwrap();
        writer.write_all(text.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn prefixed(prefix: &str, text: &str) -> String {
    text.lines().map(|line| format!("{prefix}{line}\n")).collect()
}

fn jobs(input: impl AsRef<[u8]>) -> Vec<Job> {
    let scratch = Scratch::new();
    scratch.write("input", input);
    scratch.report(&["analyze", "input"]).jobs
}

fn roles(job: &Job) -> Vec<Role> {
    job.events.iter().map(|event| event.role).collect()
}

#[test]
fn each_form_of_a_log_gives_the_clean_log_s_diagnosis() {
    let stamped = prefixed("2026-01-02T03:04:05.6789012Z ", CASCADE);
    let windows = format!("\u{feff}{}", stamped.replace('\n', "\r\n"));
    let forms = [
        gzip(&stamped),
        zstd::encode_all(CASCADE.as_bytes(), 1).unwrap(),
        zip(&[("0_test.txt", &stamped), ("test/system.txt", "Waiting for a runner")]),
        zip(&[("0_test.txt", &stamped), ("test/1_Set up job.txt", &stamped)]),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        prefixed("test\tUNKNOWN STEP\t", &stamped)
            .replace("[  FAILED  ] ", "^[[0;31m[  FAILED  ] ^[[m")
            .into(),
        [b"caf\xe9\0\0", CASCADE.as_bytes()].concat(),
    ];
    let diagnosis = |jobs: Vec<Job>| -> Vec<_> {
        jobs.into_iter().map(|job| (job.category, job.cause, job.events)).collect()
    };
    let clean = diagnosis(jobs(CASCADE));
    assert_eq!(clean[0].0, Some(Category::GpuOom));
    for form in forms {
        assert_eq!(diagnosis(jobs(form)), clean);
    }
}

#[test]
fn gh_output_on_standard_input_gives_each_job_with_the_file_s_line_numbers() {
    let scratch = Scratch::new();
    let output = prefixed("lint\tUNKNOWN STEP\t", "Cleaning up orphan processes")
        + &prefixed("gpu\tUNKNOWN STEP\t", CASCADE);
    let stdin = File::open(scratch.write("output", &output)).unwrap();
    let jobs = Ran::from(scratch.command(&["analyze", "-", "--format", "json"]).stdin(stdin))
        .succeeded()
        .report()
        .jobs;

    let outcomes: Vec<_> = jobs.iter().map(|job| (job.name.as_str(), job.outcome)).collect();
    assert_eq!(outcomes, [("lint", Outcome::Passed), ("gpu", Outcome::Failed)]);
    let cause = jobs[1].cause.as_ref().unwrap();
    assert!(output.lines().nth(cause.line.unwrap() as usize - 1).unwrap().ends_with(&cause.text));
}

#[test]
fn a_download_that_broke_off_is_read_as_far_as_it_goes() {
    let packed = gzip(&(0..5000).fold(CASCADE.to_owned(), |log, number| format!("{log}{number}\n")));
    let job = jobs(&packed[..packed.len() / 2]).remove(0);
    assert_eq!(job.category, Some(Category::GpuOom));
    assert!(job.notes.iter().any(|note| note.text.contains("cut off")), "{:?}", job.notes);
}

#[test]
fn what_is_not_a_log_gets_one_line() {
    let scratch = Scratch::new();
    let cases = [
        (&b""[..], "empty"),
        (b"\x7fELF\x02", "binary"),
        (b"PK\x03\x04", "zip"),
        (b"<testsuite>\n<a", "line 2"),
    ];
    for (content, word) in cases {
        scratch.write("job.log", content);
        scratch.run(&["analyze", "job.log"]).refused(&["job.log", word]);
    }
}

#[test]
fn a_cascade_and_its_crash_are_found_in_each_runner_with_a_shared_process() {
    const OOM: &str = "CUDA_ERROR_OUT_OF_MEMORY";
    let each = |result: fn(&str) -> String| ["a", "b", "c"].map(result).concat();
    let logs = [
        CASCADE.to_owned(),
        include_str!("../../engine/tests/runners/ctest-nested.log").to_owned(),
        each(|test| format!("--- FAIL: Test_{test} (0.00s)\n    a_test.go:4: {OOM}\n"))
            + "SIGSEGV: segmentation violation\n",
        format!(
            "running 4 tests\n{}  process didn't exit successfully: `t` (signal: 11, SIGSEGV: invalid memory reference)\n",
            each(|test| format!("thread '{test}' panicked at a.rs:1:1:\n{OOM}\n\ntest {test} ... FAILED\n"))
        ),
        each(|test| format!("test_{test} (m.T) ... ERROR\n"))
            + "test_d (m.T) ... Fatal Python error: Aborted\n",
    ];
    for log in logs {
        assert_eq!(
            roles(&jobs(&log)[0])[..4],
            [Role::Onset, Role::Victim, Role::Victim, Role::Terminal],
            "{log}"
        );
    }
}

#[test]
fn a_crash_in_a_process_of_its_own_ends_no_cascade() {
    let job = jobs(include_str!("../../engine/tests/runners/nextest.log")).remove(0);
    assert_eq!(roles(&job).last(), Some(&Role::Isolated));
}

#[test]
fn a_junit_report_shows_a_cascade_as_a_log_does() {
    let job = jobs(include_str!("../../engine/tests/runners/junit-googletest.xml")).remove(0);
    assert_eq!(job.onset().and_then(|onset| onset.test.as_deref()), Some("rc/test_mem.alloc/1"));
}
