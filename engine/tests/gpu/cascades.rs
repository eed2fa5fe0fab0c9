//! Onsets, victims, background, and what only looks like a cascade.

use firstfault_report::{Category, Job, Kind, Mechanism};

use crate::suite::{OOM, Suite, alone, among};

const STICKY: &str = "RuntimeError: CUDA error: an illegal memory access was encountered";
const HIDDEN: &str = "TODO(#7): Resolve CUDA_ERROR_OUT_OF_MEMORY";

fn roles(job: &Job) -> String {
    let role = |event: &firstfault_report::Event| {
        format!("{}:{}", event.test.as_deref().unwrap().trim_start_matches("t.py::"), event.role)
    };
    job.events.iter().map(role).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_cascade_is_the_cause_even_after_an_unrelated_failure_and_between_passes() {
    let job = alone(
        &Suite::default()
            .fails("a", "assert 0")
            .all_fail("b c", OOM)
            .passes("d")
            .fails("e", "assert 0")
            .fails("f", OOM)
            .ends(),
    );
    assert_eq!(roles(&job), "a:isolated b:onset c:victim e:isolated f:victim");
    assert_eq!((job.category, job.cause.unwrap().test.as_deref()), (Some(Category::GpuOom), Some("t.py::b")));
}

#[test]
fn two_ooms_a_shared_bug_or_oversized_requests_are_no_cascade() {
    let oversized = "CUDA out of memory. Tried to allocate 9.00 GiB. GPU 0 has a total capacity of 8.00 GiB of which 7.00 GiB is free.";
    for (tests, error) in [("a b", OOM), ("a b c d", "KeyError: 'x'"), ("a b c", oversized)] {
        assert_eq!(alone(&Suite::default().all_fail(tests, error).ends()).onset(), None, "{error}");
    }
}

#[test]
fn an_earlier_lone_oom_in_a_different_call_is_isolated() {
    let creates = |suite: Suite, test| suite.fails_in(test, "cuMemPoolCreate", OOM);
    let log = |first_call| {
        ["b", "c", "d"].into_iter().fold(Suite::default().fails_in("a", first_call, OOM), creates).ends()
    };
    assert_eq!(roles(&alone(&log("cuMemAllocFromPoolAsync"))), "a:isolated b:onset c:victim d:victim");
    assert_eq!(roles(&alone(&log("cuDeviceGetDefaultMemPool"))), "a:onset b:victim c:victim d:victim");
}

#[test]
fn an_xfail_is_the_onset_only_if_it_passes_when_the_row_is_healthy() {
    let log = Suite::default().xfails("known", HIDDEN).xfails("new", HIDDEN).all_fail("a b c", OOM).ends();
    let green = Suite::default().xfails("known", HIDDEN).passes("new").ends();
    assert_eq!(roles(&alone(&log)), "known:isolated new:isolated a:onset b:victim c:victim");
    assert_eq!(roles(&among(&log, &[&green], &[])), "known:background new:onset a:victim b:victim c:victim");
}

#[test]
fn one_green_job_with_a_short_cascade_does_not_make_its_xfail_background() {
    let (healthy, touched) =
        (Suite::default().passes("x").ends(), Suite::default().xfails("x", HIDDEN).ends());
    let log = Suite::default().all_fail("a b c", OOM).xfails("x", HIDDEN).ends();
    assert!(roles(&among(&log, &[&healthy, &healthy, &touched], &[])).ends_with("x:victim"));
}

#[test]
fn an_xfail_reason_with_no_oom_word_still_hides_one() {
    let job = alone(
        &Suite::default()
            .xfails("a", "could not reserve VA for mempool operations on Windows MCDM")
            .xfails("b", "not implemented")
            .ends(),
    );
    assert_eq!(job.events.iter().map(|event| event.kind).collect::<Vec<_>>(), [Kind::Oom, Kind::Xfail]);
    assert_eq!((roles(&job).as_str(), job.category), ("a:background b:background", None));
}

#[test]
fn a_sticky_error_is_a_fault_and_the_allocation_errors_after_it_are_its_victims() {
    let suite = Suite::default()
        .fails("a", "CUDARuntimeError: cudaErrorIllegalAddress: an illegal memory access was encountered")
        .fails("b", "MemoryError: std::bad_alloc: CUDA error (failed to allocate 64 bytes)")
        .fails("c", "CURANDError: CURAND_STATUS_INITIALIZATION_FAILED");
    let job = alone(&suite.ends());
    assert_eq!(roles(&job), "a:onset b:victim c:victim");
    assert_eq!((job.category, job.verdict), (Some(Category::GpuFault), None));
}

#[test]
fn a_failure_without_a_word_is_no_victim_where_the_others_kept_their_texts() {
    let job = alone(&Suite::default().all_fail("a b c", OOM).prints("t.py::mute FAILED [ 50%]").ends());
    assert_eq!(roles(&job), "a:onset b:victim c:victim mute:isolated");
}

#[test]
fn an_oom_that_a_passing_test_handled_does_not_explain_a_later_hang() {
    let log = |suite: Suite| {
        suite.crashes().replace("Fatal Python error: Segmentation fault", "").replace("139", "124")
    };
    assert_eq!(alone(&log(Suite::default().prints(OOM).passes("a"))).category, Some(Category::Timeout));
    assert_eq!(alone(&log(Suite::default().passes("a").prints(OOM))).category, Some(Category::GpuOom));
}

#[test]
fn xdist_workers_share_the_device_but_not_their_address_space_or_context() {
    let roles_on = |workers: [u8; 3], function, error| {
        let tests = ["a", "b", "c"];
        let log =
            tests.iter().fold(Suite::default(), |suite, test| suite.fails_in(test, function, error)).ends();
        let log = tests.into_iter().zip(workers).fold(log, |log, (test, worker)| {
            log.replace(
                &format!("t.py::{test} FAILED [ 50%]"),
                &format!("[gw{worker}] [ 50%] FAILED t.py::{test}"),
            )
        });
        roles(&alone(&log))
    };
    for (function, error) in [("cuMemPoolCreate", OOM), ("launch", STICKY)] {
        assert_eq!(roles_on([0, 0, 0], function, error), "a:onset b:victim c:victim");
        assert_eq!(roles_on([0, 1, 0], function, error), "a:isolated b:isolated c:isolated");
    }
    assert_eq!(roles_on([0, 1, 0], "cuMemAlloc", OOM), "a:onset b:victim c:victim");
}

#[test]
fn three_different_tests_failing_before_a_death_are_an_inferred_cascade() {
    let job = alone(&Suite::default().all_fail("a b c", OOM).crashes());
    assert_eq!(roles(&job), "a:onset b:victim c:victim last:terminal");
    assert_eq!(
        (job.events[0].kind, job.events[0].inferred, job.category),
        (Kind::Unknown, true, Some(Category::Crash))
    );
    assert_eq!(alone(&Suite::default().all_fail("a[1] a[2] a[3]", OOM).crashes()).onset(), None);
}

#[test]
fn siblings_give_back_the_errors_that_a_crash_took() {
    let suite = Suite::default().fails("bug", "assert 0").all_fail("a[1] a[2] a[3]", OOM);
    let job = among(&suite.crashes(), &[], &[&suite.ends()]);
    assert_eq!(roles(&job), "bug:isolated a[1]:onset a[2]:victim a[3]:victim last:terminal");
    assert_eq!((job.category, job.inferred), (Some(Category::GpuOom), true));
    assert_eq!(job.cause.unwrap().text, "t.py::a[1] FAILED [ 50%]");
}

#[test]
fn a_windows_exception_that_the_process_survives_is_no_crash() {
    let dump =
        "Windows fatal exception: code 0x80010108\n\nCurrent thread 0x000057a4 (most recent call first):";
    let job = alone(&Suite::default().prints(dump).passes("a").fails("b", "assert 0").ends());
    assert_eq!((roles(&job).as_str(), job.category), ("b:isolated", Some(Category::TestFailure)));
}

fn passing(suite: Suite, count: usize) -> Suite {
    (0..count).fold(suite, |suite, _| suite.passes("fine"))
}

#[test]
fn ooms_are_a_cascade_only_if_the_shortage_is_seen_to_last() {
    let scattered =
        ["a", "b", "c"].iter().fold(Suite::default(), |suite, test| passing(suite.fails(test, OOM), 200));
    let recovered = passing(Suite::default().all_fail("a b c", OOM), 500);
    let one_bug = Suite::default().all_fail("a[1] a[2] a[3]", OOM).passes("b");
    for suite in [scattered, recovered, one_bug] {
        assert_eq!(alone(&suite.ends()).onset(), None);
    }
    let full = "CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 8.00 GiB of which 1.00 GiB is free.";
    let job = alone(&passing(Suite::default().all_fail("a[1] a[2] a[3]", full), 500).ends());
    assert_eq!(roles(&job), "a[1]:onset a[2]:victim a[3]:victim");
}

#[test]
fn requests_beyond_any_device_are_each_their_own_failure() {
    let garbage =
        "OutOfMemoryError: Out of memory allocating 140,000,000,000,000 bytes (allocated so far: 0 bytes).";
    let job = alone(&Suite::default().all_fail("a b c d", garbage).ends());
    assert_eq!((job.onset(), job.verdict.as_ref().unwrap().mechanism), (None, Mechanism::OversizedRequest));
}

#[test]
fn scattered_failures_and_a_later_crash_are_separate() {
    let early = passing(Suite::default().all_fail("a b c", OOM), 300);
    let scattered =
        ["a", "b", "c"].iter().fold(Suite::default(), |suite, test| passing(suite, 300).fails(test, OOM));
    assert!([early.clone(), scattered].iter().all(|suite| alone(&suite.crashes()).onset().is_none()));
    let job = alone(&early.all_fail("x y z", OOM).crashes());
    assert_eq!(roles(&job), "a:isolated b:isolated c:isolated x:onset y:victim z:victim last:terminal");
}

#[test]
fn each_poisoned_state_makes_a_cascade_of_its_own_errors() {
    for (error, poison) in [
        ("OSError: [Errno 24] Too many open files", "exhausted file descriptors"),
        (
            "RuntimeError: CUDA error: operation failed due to a previous error during capture",
            "graph capture left open",
        ),
        ("RuntimeError: backend failed with error: 20 (UR_RESULT_ERROR_DEVICE_LOST)", "lost device"),
        ("ValueError: trying to initialize the default process group twice!", "leaked process group"),
    ] {
        let job =
            alone(&Suite::default().all_fail("a b", error).fails("bug", "assert 0").fails("c", error).ends());
        assert_eq!(roles(&job), "a:onset b:victim bug:isolated c:victim");
        assert_eq!((job.cascades[0].poison.as_deref(), job.cascades[0].victims), (Some(poison), 2));
    }
}

#[test]
fn two_cascades_get_a_verdict_each() {
    let capped = "OutOfMemoryError: Out of memory allocating 4,096 bytes (allocated so far: 0 bytes, limit set to: 1,024 bytes).";
    let first = Suite::default().all_fail("a b c", capped).ends().replace("##[error]Process", "Process 1");
    let second = ["d", "e", "f"]
        .iter()
        .fold(Suite::default(), |suite, test| suite.fails_in(test, "cuMemPoolCreate", OOM));
    let job = alone(&(first + &second.ends()));
    let mechanisms: Vec<_> =
        job.cascades.iter().map(|it| (it.onset, it.verdict.as_ref().unwrap().mechanism)).collect();
    assert_eq!(mechanisms, [(0, Mechanism::AllocatorCap), (3, Mechanism::AddressSpace)]);
}

#[test]
fn a_named_or_mocked_error_is_no_oom() {
    let named = Suite::default().all_fail("a b c", "KeyError: 'CUDA_ERROR_OUT_OF_MEMORY'").ends();
    let mocked = Suite::default().all_fail("a b c", OOM).ends().replace("lib.py", "/lib/unittest/mock.py");
    for job in [alone(&named), alone(&mocked)] {
        assert_eq!((job.category, job.onset()), (Some(Category::TestFailure), None));
    }
}

#[test]
fn a_fault_that_explains_most_failures_comes_first() {
    let full = "OSError: [Errno 28] No space left on device";
    let job = alone(&Suite::default().fails("bug", "assert 0").all_fail("a b c", full).ends());
    assert_eq!((job.category, job.cause.unwrap().text.as_str()), (Some(Category::DiskFull), full));
    assert_eq!(job.notes[0].text, "This one fault explains 3 of the 4 failures.");
}

#[test]
fn a_gpu_fault_names_the_tests_that_passed_just_before_it() {
    let job =
        alone(&Suite::default().passes("w").passes("x").passes("y").passes("z").fails("a", STICKY).ends());
    let note = &job.notes[0].text;
    assert!(
        note.contains(": t.py::z, t.py::y, t.py::x.") && note.contains("CUDA_LAUNCH_BLOCKING=1"),
        "{note}"
    );
}

#[test]
fn a_missing_gpu_is_the_machine_s_fault_and_no_cascade() {
    let job = alone(&Suite::default().all_fail("a b c", "RuntimeError: No CUDA GPUs are available").ends());
    assert_eq!((job.category, job.machine_fault, job.onset()), (Some(Category::GpuFault), true, None));
}
