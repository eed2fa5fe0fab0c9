//! pytest's real output in each of its forms. `record.sh` made `logs/` from `suite/`.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

use firstfault_engine::{
    Rules,
    classify::{Context, diagnose},
    log,
};
use firstfault_report::{Category, Counts, Job, Phase};

fn recorded(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/pytest/logs/{name}.log", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn job(log: &str) -> Job {
    diagnose(&log::read(log.as_bytes(), &Rules::builtin()).unwrap(), Context::default())
}

/// Each event as `test status phase kind`, with the test's file left out.
fn events_of(job: &Job) -> Vec<String> {
    let describe = |event: &firstfault_report::Event| {
        let test =
            event.test.as_deref().map_or("?", |test| test.split_once("::").map_or(test, |(_, name)| name));
        format!("{test} {} {} {}", event.status, event.phase.map_or("-", |phase| phase.as_str()), event.kind)
    };
    job.events.iter().map(describe).collect()
}

const MIXED: [&str; 6] = [
    "test_teardown error teardown oom",
    "TestChain::test_wrapped[a - b] failed call oom",
    "test_setup error setup failure",
    "test_mentions_an_error failed call failure",
    "test_xfail xfailed call xfail",
    "test_xpass xpassed call xfail",
];

#[test]
fn every_form_of_output_tells_the_same_story() {
    let forms = "verbose-auto verbose-long verbose-short verbose-native verbose-unsummarised letters quiet colour \
                 uncaptured live-log xdist xdist-letters instafail instafail-verbose";
    for form in forms.split(' ') {
        let job = job(&recorded(form));
        assert_eq!(events_of(&job), MIXED, "{form}");
        let counts = Counts { passed: 2, failed: 2, errors: 2, skipped: 1, xfailed: 1, xpassed: 1, rerun: 0 };
        assert_eq!(job.sessions[0].counts, counts, "{form}");
        let cause = job.cause.unwrap();
        assert_eq!(cause.text, "RuntimeError: CUDA_ERROR_OUT_OF_MEMORY", "{form}");
        assert_eq!(cause.test.as_deref(), Some("tests/test_mixed.py::test_teardown"), "{form}");
    }
}

#[test]
fn without_tracebacks_only_the_wrapper_of_a_chained_error_is_known() {
    let mut expected = MIXED;
    expected[1] = "TestChain::test_wrapped[a - b] failed call failure";
    for form in ["verbose-line", "verbose-no"] {
        assert_eq!(events_of(&job(&recorded(form))), expected, "{form}");
    }
}

#[test]
fn letters_with_no_summary_take_their_names_from_the_headings() {
    let job = job(&recorded("letters-unsummarised"));
    assert_eq!(events_of(&job)[..4], MIXED[..4]);
    assert_eq!(job.events[1].test.as_deref(), Some("tests/test_mixed.py::TestChain::test_wrapped[a - b]"));
}

#[test]
fn a_log_that_lost_its_progress_still_has_its_failures() {
    let log = recorded("verbose-short");
    let mut events_of = events_of(&job(&log[log.find("= ERRORS =").unwrap()..]));
    let mut expected = MIXED;
    events_of.sort();
    expected.sort();
    assert_eq!(events_of[..4], expected[..4]);
}

#[test]
fn a_traceback_that_is_cut_before_its_error_has_no_message() {
    let log = recorded("verbose-long");
    let job = job(&log[..log.find("\nE           MemoryError").unwrap()]);
    assert_eq!((job.events[1].phase, &job.events[1].message), (Some(Phase::Call), &None));
}

#[test]
fn a_log_that_merely_ends_has_no_death() {
    let log = recorded("exit");
    assert_eq!(events_of(&job(&log[..log.find("##[error]").unwrap()])), [""; 0]);
}

#[test]
fn each_session_of_a_job_is_its_own() {
    let job = job(&(recorded("segfault").replace("##[error]", "") + &recorded("quiet")));
    let sessions: Vec<_> =
        job.sessions.iter().map(|session| (session.counts.passed, session.finished)).collect();
    assert_eq!(sessions, [(1, false), (2, true)]);
    assert_eq!(
        job.events.iter().map(|event| event.session.unwrap()).collect::<Vec<_>>(),
        [0, 1, 1, 1, 1, 1, 1]
    );
}

#[test]
fn a_session_replayed_in_captured_output_is_not_the_job_s() {
    let inner = recorded("plugins");
    let inner = inner.split("##[error]").next().unwrap();
    let log = recorded("verbose-short").replace("E   RuntimeError: CUDA error: out of memory\n", inner);
    let job = job(&log);
    assert_eq!((job.sessions.len(), events_of(&job)), (1, MIXED.map(String::from).to_vec()));
}

#[test]
fn reruns_subtests_and_repeats() {
    let failures = [
        "test_subtests failed call failure",
        "test_unsafe failed call failure",
        "test_threads failed call failure",
    ];
    let verbose = job(&recorded("plugins"));
    assert_eq!(events_of(&verbose)[0], "test_rerun rerun call unknown");
    assert_eq!(events_of(&verbose)[2..], failures);
    let letters = job(&recorded("plugins-letters"));
    assert_eq!(events_of(&letters)[1..], failures);
    for job in [verbose, letters] {
        assert_eq!(job.cause.unwrap().text, "ValueError: empty");
    }
    assert!(
        events_of(&job(&recorded("repeat")))
            .contains(&"test_mentions_an_error[2-2] failed call failure".into())
    );
}

#[test]
fn run_parallel_s_words_and_letters() {
    for form in ["threads", "threads-letters"] {
        let expected = ["test_unsafe failed call failure", "test_threads error call failure"];
        assert_eq!(events_of(&job(&recorded(form))), expected, "{form}");
    }
}

#[test]
fn a_file_that_cannot_be_collected() {
    assert_eq!(
        events_of(&job(&recorded("collection"))),
        ["tests/test_unimportable.py error collect failure"]
    );
}

#[test]
fn a_crash_names_its_test_its_signal_and_its_frames() {
    for form in ["segfault", "segfault-letters", "segfault-quiet", "segfault-xdist", "segfault-xdist-letters"]
    {
        let job = job(&recorded(form));
        assert_eq!(events_of(&job), ["test_segfault died - crash"], "{form}");
        assert_eq!(&*job.events[0].frames[1], "test_segfault (test_deaths.py:13)", "{form}");
        let cause = job.cause.unwrap();
        assert_eq!(cause.text, "Fatal Python error: Segmentation fault", "{form}");
        assert_eq!(cause.test.as_deref(), Some("tests/test_deaths.py::test_segfault"), "{form}");
    }
}

#[test]
fn a_dump_can_come_before_the_line_that_names_its_test() {
    let named = "tests/test_deaths.py::test_segfault ";
    let log = recorded("segfault").replace(named, "").replace("##[error]", &format!("{named}\n##[error]"));
    assert_eq!(events_of(&job(&log)), ["test_segfault died - crash"]);
}

#[test]
fn timeouts_by_signal_and_by_thread() {
    for (form, event) in
        [("hang-signal", "test_hang failed call timeout"), ("hang-thread", "test_hang died - timeout")]
    {
        let job = job(&recorded(form));
        assert_eq!((events_of(&job), job.category), (vec![event.to_owned()], Some(Category::Timeout)));
    }
}

#[test]
fn a_silent_exit_is_an_inferred_crash() {
    let job = job(&recorded("exit"));
    assert_eq!(events_of(&job), ["test_exit died - crash"]);
    assert_eq!((job.category, job.inferred), (Some(Category::Crash), true));
}

#[test]
fn restyled_output_has_the_same_failures() {
    for form in ["sugar", "sugar-verbose", "pretty"] {
        let job = job(&recorded(form));
        assert_eq!(events_of(&job)[..4], MIXED[..4], "{form}");
        assert!(job.sessions.len() == 1 && job.sessions[0].finished, "{form}");
        assert_eq!(job.cause.unwrap().test.as_deref(), Some("tests/test_mixed.py::test_teardown"), "{form}");
    }
}

#[test]
fn pytester_s_inner_session_is_not_the_job_s() {
    for form in ["pytester", "pytester-captured"] {
        let job = job(recorded(form).split("##[error]").next().unwrap());
        assert_eq!((job.category, job.events.len(), job.sessions.len()), (None, 0, 1), "{form}");
    }
}

#[test]
fn a_generated_class_s_name_is_kept_whole_and_gets_no_decorator_s_file() {
    let class = "TestSum_4_{shapes=((5, 5), 2), scale=0.5}";
    let reports =
        format!("F [100%]\n=== FAILURES ===\n_ {class}.test_a _\nlib/loops.py:7: in wrapper\nE   assert 0\n");
    let summary = format!("=== short test summary info ===\nFAILED t.py::{class}::test_a\n");
    let names = |log: String| {
        job(&(log + "=== 1 failed in 1.00s ==="))
            .events
            .iter()
            .map(|it| it.test.as_deref().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(names(reports.clone() + &summary), [format!("t.py::{class}::test_a")]);
    assert_eq!(names(reports), [format!("{class}::test_a")]);
}
