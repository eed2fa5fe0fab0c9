//! `firstfault probe` with no GPU: its inputs, its answers and the store. `probes/tests` has the rest.

use firstfault_report::{Answer, Confirmation, Mechanism, Operation};
use serde_json::json;

use crate::{
    fetch::Stored,
    github::{Github, Job, REPOSITORY, Run, pytest_log},
    support::{Ran, Scratch},
};

const OOM: &str = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 4.00 GiB. GPU 0 has a total \
                   capacity of 24.00 GiB of which 1.00 GiB is free. Of the allocated memory 22.50 GiB is \
                   allocated by PyTorch, and 0 bytes is reserved by PyTorch but unallocated.";

/// Hides any GPU, so that the answers are the same on a machine that has one.
fn probe(scratch: &Scratch, args: &[&str]) -> Ran {
    Ran::from(scratch.command(&["probe"]).args(args).env("CUDA_VISIBLE_DEVICES", "-1"))
}

fn confirm(scratch: &Scratch, args: &[&str]) -> Confirmation {
    let ran = probe(scratch, &[&["confirm", "--format", "json"], args].concat()).succeeded();
    serde_json::from_str(&ran.stdout).unwrap()
}

/// A store with one family, and that family's id.
fn store_with_an_oom() -> (Scratch, String) {
    let scratch = Scratch::new();
    let job = Job::new("test", "failure", pytest_log(Some(("test_sum", OOM))));
    Github::serving([Run::new(1, [job])]).fetch(&scratch, &[]);
    let id = scratch.report(&["report"]).families[0].id.clone();
    (scratch, id)
}

#[test]
fn with_no_gpu_the_answer_is_unavailable() {
    let scratch = Scratch::new();
    for args in [&["check"][..], &["run", "pools"], &["trace", "--like", "l4", "--", "pytest"]] {
        let answer = probe(&scratch, args).succeeded().stdout;
        assert!(answer.starts_with("unavailable: no "), "{answer}");
    }
}

#[test]
fn confirm_takes_a_family_or_a_report_in_any_encoding() {
    let (scratch, id) = store_with_an_oom();
    let report = scratch.run(&["report", "--format", "json"]).succeeded().stdout;
    scratch.write("report.json", &report);
    scratch.write("marked.txt", format!("\u{feff}{report}"));
    let utf16: Vec<u8> = format!("\u{feff}{report}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    scratch.write("powershell.txt", utf16);
    for input in [&id[..4], "report.json", "marked.txt", "powershell.txt"] {
        let result = confirm(&scratch, &[input]);
        assert_eq!((result.answer, result.claim), (Answer::Unavailable, Mechanism::DeviceExhausted));
        assert_eq!((result.family.as_ref(), result.fingerprint.requested), (Some(&id), Some(4 << 30)));
    }
    assert_eq!(confirm(&scratch, &[&id, "--mechanism", "co-tenant"]).claim, Mechanism::CoTenant);
    assert_eq!(scratch.report(&["report"]).probes, [], "having no GPU is not worth keeping");
}

#[test]
fn confirm_tells_a_report_from_a_log_on_stdin() {
    let (scratch, id) = store_with_an_oom();
    let expected = confirm(&scratch, &[&id, "--repository", REPOSITORY]).fingerprint;
    scratch.run(&["report", "--format", "json", "--output", "report.json"]).succeeded();
    let stored = Stored::of(&scratch);
    scratch.write("job.log", std::io::read_to_string(stored.store.log(stored.logs()[0]).unwrap()).unwrap());
    for name in ["report.json", "job.log"] {
        let mut command = scratch.command(&["probe", "confirm", "-", "--format", "json"]);
        command.env("CUDA_VISIBLE_DEVICES", "-1").stdin(std::fs::File::open(scratch.path(name)).unwrap());
        let result: Confirmation = serde_json::from_str(&Ran::from(&mut command).succeeded().stdout).unwrap();
        assert_eq!(
            (result.fingerprint.free, result.fingerprint.call),
            (expected.free, expected.call),
            "{name}"
        );
    }
    probe(&scratch, &["confirm", "http://127.0.0.1:1/a/b/actions/runs/1"]).refused(&["analyze LINK"]);
}

#[test]
fn an_empty_fingerprint_is_inconclusive() {
    let scratch = Scratch::new();
    scratch.write("report.json", json!({"jobs": [{"verdict": {"mechanism": "address_space"}}]}).to_string());
    assert_eq!(confirm(&scratch, &["report.json"]).answer, Answer::Inconclusive);
}

#[test]
fn confirm_says_what_is_wrong_with_its_input() {
    let (scratch, _) = store_with_an_oom();
    scratch.write("green.log", "all is well\n");
    scratch.write("cut.json", r#"{"schema": 1, "jobs": ["#);
    probe(&scratch, &["confirm", "green.log"]).refused(&["no out-of-memory verdict"]);
    probe(&scratch, &["confirm", "cut.json"]).refused(&["cut.json is not a report"]);
    probe(&scratch, &["confirm", "missing.log"]).refused(&["missing.log"]);
    probe(&scratch, &["confirm", "0000000"]).refused(&["no family", "0000000"]);
}

#[test]
fn an_imported_result_shows_in_reports_despite_bad_files_beside_it() {
    let (scratch, id) = store_with_an_oom();
    let result = Confirmation { family: Some(id), answer: Answer::Confirmed, ..Default::default() };
    let write = |name, result: &Confirmation| scratch.write(name, serde_json::to_vec(result).unwrap());
    write("good.json", &result);
    write("no-gpu.json", &Confirmation { answer: Answer::Unavailable, ..result.clone() });
    write("no-family.json", &Confirmation { family: None, ..result.clone() });
    scratch.write("other.json", "{}");
    probe(&scratch, &["import", "no-gpu.json"]).refused(&["no usable GPU"]);
    probe(&scratch, &["import", "no-family.json"]).refused(&["no family"]);
    let mixed = probe(&scratch, &["import", "other.json", "good.json"]);
    assert!(mixed.code == Some(2) && mixed.stderr.contains("other.json is not a result"), "{mixed:?}");
    assert_eq!(scratch.report(&["report"]).probes, [result]);
    assert!(scratch.run(&["report"]).stdout.contains("confirmed"));

    write("stray.json", &Confirmation { family: Some("00ff".into()), ..Default::default() });
    assert!(probe(&scratch, &["import", "stray.json"]).succeeded().stderr.contains("has no family 00ff"));
    assert!(!mixed.stderr.contains("has no family"));
}

#[test]
fn a_damaged_result_in_the_store_is_named_until_it_is_imported_again() {
    let (scratch, id) = store_with_an_oom();
    let result = Confirmation { family: Some(id), answer: Answer::Confirmed, ..Default::default() };
    scratch.write("result.json", serde_json::to_vec(&result).unwrap());
    probe(&scratch, &["import", "result.json"]).succeeded();
    let mut files =
        walkdir::WalkDir::new(scratch.path("store")).into_iter().map(|it| it.unwrap().into_path());
    let kept = files.find(|file| file.parent().unwrap().ends_with("probes")).unwrap();
    std::fs::write(&kept, "{").unwrap();
    assert!(scratch.run(&["report"]).succeeded().stderr.contains(kept.to_str().unwrap()));

    probe(&scratch, &["import", "result.json"]).succeeded();
    assert_eq!(scratch.run(&["report"]).succeeded().stderr, "");
}

#[test]
fn the_plugin_replaces_only_an_older_copy_of_itself() {
    let scratch = Scratch::new();
    probe(&scratch, &["plugin"]).succeeded();
    probe(&scratch, &["plugin"]).succeeded();
    let conftest = scratch.write("conftest.py", "import pytest\n");
    probe(&scratch, &["plugin", "conftest.py"]).refused(&["conftest.py exists"]);
    assert_eq!(std::fs::read_to_string(conftest).unwrap(), "import pytest\n");
}

#[test]
fn trace_says_so_if_no_pytest_ran() {
    let scratch = Scratch::new();
    probe(&scratch, &["trace", "--", "no-such-program"]).refused(&["cannot run no-such-program"]);
    let ran = probe(&scratch, &["trace", "--", crate::support::BINARY, "--version"]);
    assert!(ran.code == Some(2) && ran.stderr.contains("no pytest ran"), "{ran:?}");
}

#[test]
#[ignore = "needs pytest"]
fn the_plugins_line_gives_a_crashed_log_its_fingerprint_needs_pytest() {
    let scratch = Scratch::new();
    probe(&scratch, &["plugin"]).succeeded();
    let suite = "
import os, pytest

def cuMemPoolCreate():
    raise RuntimeError('CUDA_ERROR_OUT_OF_MEMORY')

@pytest.mark.parametrize('case', range(4))
def test_pool(case):
    cuMemPoolCreate()

def test_crash():
    os.abort()
";
    scratch.write("test_pools.py", suite);
    let pytest =
        Ran::from(scratch.program("python3").args(["-m", "pytest", "-v", "-p", "firstfault_plugin"]));
    scratch.write("job.log", pytest.stdout + &pytest.stderr);
    let fingerprint = confirm(&scratch, &["job.log"]).fingerprint;
    assert_eq!(fingerprint.call, Some(Operation::CreatePool));
    assert!(fingerprint.address_space.is_some());
}
