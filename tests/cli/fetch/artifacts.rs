//! JUnit artifacts fill in what logs lack.

use std::io::{Cursor, Write};

use firstfault_report::{Category, Status, answer::Brief};
use serde_json::{Value, json};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{
    github::{Github, Job, Log, Reply, Run, pytest_log},
    support::Scratch,
};

const ERROR: &str = "ValueError: bad grid";
const XML: &str = r#"<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest">
<testcase classname="tests.test_lib" name="test_copy"/>
<testcase classname="tests.test_lib" name="test_launch"><failure message="ValueError: bad grid">def test_launch():
&gt;       launch(grid=0)
E       ValueError: bad grid
</failure></testcase>
<testcase classname="tests.test_lib" name="test_sum"/>
</testsuite></testsuites>"#;

const QUIET: &str = ".F.                          [100%]\n1 failed, 2 passed in 0.10s";
const CUT_SHORT: &str =
    "=== test session starts ===\ncollected 3 items\n\ntests/test_lib.py::test_copy PASSED [ 33%]";
const UNKNOWN_RUNNER: &str = "3 specs run; see the report";

/// A job with this output, which then uploads the artifact with this id.
fn uploading(name: &str, output: &str, id: u64) -> Job {
    let log = format!(
        "##[group]Run pytest -q\npytest -q\n##[endgroup]\n{output}\n##[error]Process completed with exit code 1.\n\
         ##[group]Run actions/upload-artifact@v4\nwith:\n##[endgroup]\n\
         Artifact junit-{id} has been successfully uploaded! Final size is 9 bytes. Artifact ID is {id}\n\
         Cleaning up orphan processes"
    );
    Job::new(name, "failure", Log::Text(log.into()))
}

fn zipped(xml: &str) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in [("coverage.xml", "<coverage/>"), ("out/junit.xml", xml)] {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn listed(id: u64) -> Value {
    json!({"id": id, "name": format!("junit-{id}"), "size_in_bytes": 9, "expired": false, "created_at": null})
}

/// Run 1, with these artifacts and the replies to their downloads.
fn serving(jobs: impl IntoIterator<Item = Job>, artifacts: Vec<(Value, Reply)>) -> Github {
    let github = Github::serving([Run::new(1, jobs)]);
    let listing: Vec<_> = artifacts.iter().map(|(item, _)| item).collect();
    github.world().documents.insert("actions/runs/1/artifacts".into(), json!({"artifacts": listing}));
    answer_with(&github, artifacts);
    github
}

fn answer_with(github: &Github, artifacts: Vec<(Value, Reply)>) {
    github.meddle(move |_, request, reply| {
        let is_asked = |item: &Value| request.path().ends_with(&format!("/artifacts/{}/zip", item["id"]));
        if let Some((_, download)) = artifacts.iter().find(|(item, _)| is_asked(item)) {
            *reply = download.clone();
        }
    });
}

fn artifact_requests(github: &Github) -> usize {
    github.take_requests().iter().filter(|path| path.contains("/artifacts")).count()
}

#[test]
fn a_quiet_log_a_cut_one_and_an_unknown_runner_s_each_get_their_own_report() {
    let outputs = [(1, QUIET), (2, CUT_SHORT), (3, UNKNOWN_RUNNER)];
    let xml = |id| XML.replace("bad grid", &format!("bad grid of job {id}"));
    // The last is uploaded as a bare file.
    let download = |id| Reply::text(200, if id < 3 { zipped(&xml(id)) } else { xml(id).into() });
    let jobs = outputs.map(|(id, output)| uploading(&format!("test {id}"), output, id));
    let (scratch, github) =
        (Scratch::new(), serving(jobs, (1..=3).map(|id| (listed(id), download(id))).collect()));
    assert!(!github.fetch(&scratch, &[]).stderr.contains("warning"));
    assert_eq!(artifact_requests(&github), 4);
    for (id, job) in (1..).zip(scratch.report(&["report"]).jobs) {
        let cause = job.cause.as_ref().unwrap();
        assert!(cause.text.ends_with(&format!("{ERROR} of job {id}")), "{job:?}");
        assert_eq!(cause.test.as_deref(), Some("tests/test_lib.py::test_launch"));
        assert_eq!(job.events.iter().map(|event| event.status).collect::<Vec<_>>(), [Status::Failed]);
        assert_eq!((job.category, job.sessions[0].counts.passed), (Some(Category::TestFailure), 2));
        assert!(job.notes.iter().any(|note| note.text.contains("JUnit")));

        let ran = scratch.run(&["brief", &job.id.unwrap().to_string(), "--format", "json"]).succeeded();
        let brief: Brief = serde_json::from_str(&ran.stdout).unwrap();
        let cited = brief.traceback.iter().find(|line| Some(line.line) == cause.line).unwrap();
        assert!(cited.text.ends_with(&cause.text));
    }
    github.fetch(&scratch, &[]);
    assert_eq!(artifact_requests(&github), 0);
}

#[test]
fn a_report_of_passes_changes_no_cause_and_finishes_no_other_session() {
    let passes = XML.replace("failure", "system-out");
    let first = "=== test session starts ===\ncollected 3 items\n\ntests/test_lib.py ... [100%]\n=== 3 passed in 0.10s ===";
    let twice = format!("{first}\n=== test session starts ===\ncollected 3 items\n\ntests/test_lib.py .");
    let jobs = [uploading("a", "a.cc:3:1: error: expected ';'", 1), uploading("b", &twice, 2)];
    let scratch = Scratch::new();
    serving(jobs, [1, 2].map(|id| (listed(id), Reply::text(200, zipped(&passes)))).into())
        .fetch(&scratch, &[]);
    let jobs = scratch.report(&["report"]).jobs;
    assert_eq!((jobs[0].category, jobs[0].sessions[0].counts.passed), (Some(Category::Build), 3));
    assert_eq!(jobs[1].sessions.iter().map(|it| it.finished).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_log_that_lacks_nothing_costs_no_request() {
    let Log::Text(whole) = pytest_log(Some(("test_launch", ERROR))) else { unreachable!() };
    let github = serving([uploading("test", &whole, 1)], vec![(listed(1), Reply::text(200, zipped(XML)))]);
    github.fetch(&Scratch::new(), &[]);
    assert_eq!(artifact_requests(&github), 0);
}

#[test]
fn an_expired_a_damaged_and_a_huge_artifact_each_get_a_line_once() {
    let with = |field: &str, value: Value| {
        let mut item = listed(1);
        item[field] = value;
        item
    };
    let sound = || Reply::text(200, zipped(XML));
    for (item, download, words) in [
        (with("expired", true.into()), sound(), "has expired"),
        (listed(1), Reply::error(410, "Artifact has expired"), "has expired"),
        (listed(2), sound(), "is no longer listed"),
        (listed(1), Reply::text(200, &zipped(XML)[..90]), "is damaged"),
        (listed(1), Reply::text(200, zipped(&XML[..150])), "is damaged"),
        (with("size_in_bytes", (1_u64 << 32).into()), sound(), "is larger than 20 MiB"),
        (listed(1), Reply::text(200, vec![b'x'; 21 << 20]), "is larger than 20 MiB"),
    ] {
        let (scratch, github) =
            (Scratch::new(), serving([uploading("test", QUIET, 1)], vec![(item, download)]));
        let said = github.fetch(&scratch, &[]).stderr;
        assert_eq!(
            said.matches(&format!("warning: the artifact junit-1 of job 11000 {words}")).count(),
            1,
            "{said}"
        );
        assert_eq!(scratch.report(&["report"]).jobs[0].sessions[0].counts.failed, 1);
        assert!(!github.fetch(&scratch, &[]).stderr.contains("artifact"));
    }
}

#[test]
fn the_fetch_after_a_bad_reply_gets_the_real_artifact() {
    let cut = Reply { delivery: crate::github::Delivery::Unmeasured, ..Reply::text(200, &zipped(XML)[..90]) };
    for bad in [Reply::text(404, ""), Reply::text(200, ""), Reply::text(200, "<html></html>"), cut] {
        let scratch = Scratch::new();
        let github = serving([uploading("test", QUIET, 1)], vec![(listed(1), bad)]);
        assert!(github.fetch(&scratch, &[]).stderr.contains("could not be fetched"));
        answer_with(&github, vec![(listed(1), Reply::text(200, zipped(XML)))]);
        github.fetch(&scratch, &[]);
        assert!(scratch.report(&["report"]).jobs[0].cause.as_ref().unwrap().text.ends_with(ERROR));
    }
}

#[test]
fn what_the_quota_leaves_undone_the_next_fetch_does() {
    let start = || {
        (
            Scratch::new(),
            serving([uploading("test", QUIET, 1)], vec![(listed(1), Reply::text(200, zipped(XML)))]),
        )
    };
    let (scratch, github) = start();
    github.fetch(&scratch, &[]);
    let all_but_one = (github.take_requests().len() - 2).to_string();

    let (scratch, github) = start();
    let said = github.fetch(&scratch, &["--max-requests", &all_but_one]).stderr;
    assert!(said.contains("before the last JUnit artifacts"), "{said}");
    let test = || scratch.report(&["report"]).jobs.remove(0).cause.unwrap().test;
    assert_eq!(test(), None);
    github.fetch(&scratch, &[]);
    assert_eq!(test().as_deref(), Some("tests/test_lib.py::test_launch"));
}

#[test]
fn without_an_id_in_the_log_an_artifact_goes_by_its_name() {
    let job = uploading("test", QUIET, 1);
    let Log::Text(text) = &job.log else { unreachable!() };
    let job = Job { log: Log::Text(text.replace(" Artifact ID is 1", "").into()), ..job };
    let download = |xml: &str| Reply::text(200, zipped(xml));
    let artifacts = vec![(listed(2), download(&XML.replace("grid", "other"))), (listed(1), download(XML))];
    let scratch = Scratch::new();
    serving([job], artifacts).fetch(&scratch, &[]);
    assert!(scratch.report(&["report"]).jobs[0].cause.as_ref().unwrap().text.ends_with(ERROR));
}
