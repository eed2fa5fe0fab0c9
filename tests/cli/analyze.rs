//! `firstfault analyze`, and `firstfault.toml`.

use firstfault_report::{Category, Kind, Mechanism, Phase, Role, Status};

use crate::{
    github::{Github, Job, Log, Run, WEB, job_id},
    support::Scratch,
};

const FAILURE: &str = "t.py::test_a FAILED [100%]\n==== 1 failed in 0.10s ====\n";
const OOM: &str = "CUDA_ERROR_OUT_OF_MEMORY";
const ROW: &str = "Test win-64 / Python 3.14, CUDA 13.5.0 (wheels), GPU l4 (MCDM)";

/// A constructed log, in the shape of a cuda-python job on Windows. `result` gives what follows the name of
/// each of 100 tests, so that a test's number is its percentage, or `None` once the process is gone.
fn windows_log(result: impl Fn(u32, &str) -> Option<String>, ending: &str) -> String {
    let mut log = format!(
        "Complete job name: {ROW}\n##[group]Run run-tests core\n\x1b[36;1mrun-tests core # no {OOM}, please\x1b[0m\n\
         shell: C:\\Program Files\\Git\\bin\\bash.EXE --noprofile --norc -xeuo pipefail {{0}}\n##[endgroup]\n\
         ==== test session starts ====\nplatform win32 -- Python 3.14.0, pytest-9.1.0\nrootdir: C:\\a\\core\ncollected 100 items\n"
    );
    for (number, test) in (1..=100).map(|number| (number, format!("tests\\test_memory.py::test_{number}"))) {
        log.extend(result(number, &test).map(|result| format!("{test} {result}\n")));
    }
    let stamp = |line| format!("2026-11-12T20:01:02.3456789Z {line}\r\n");
    format!(
        "\u{feff}{}",
        (log + ending + "Cleaning up orphan processes").lines().map(stamp).collect::<String>()
    )
}

fn green_log() -> String {
    let result = |number, _: &str| match number {
        47..=49 => Some(format!("XFAIL (TODO(#9999): Re...) [ {number}%]")),
        _ => Some(format!("PASSED [{number:3}%]")),
    };
    let xfail = |number| format!("XFAIL tests\\test_memory.py::test_{number} - TODO(#9999): Resolve {OOM}\n");
    let xfails: String = (47..=49).map(xfail).collect();
    windows_log(
        result,
        &format!("==== short test summary info ====\n{xfails}==== 97 passed, 3 xfailed in 9.00s ====\n"),
    )
}

fn red_log() -> String {
    let rule = "=".repeat(78);
    let result = |number, test: &str| {
        let word = match number {
            47 | 48 | 60 => "XFAIL (TODO(#9999): Re...)".to_owned(),
            49 => format!(
                "\n{rule}\ncuda_core OOM reason checker: first {OOM} of this session\n{rule}\n\
                 test:      tests/test_memory.py::test_49\nphase:     call\nplatform:  win32\nexception: {OOM}: The API call failed\n\
                 --- direct driver probe ---\ncuMemGetInfo() -> free=20.50 GiB, total=22.05 GiB (93.0% free)\n\
                 verdict: inconclusive: all probes succeeded\n{rule}\nFAILED"
            ),
            52 => format!("PASSED [ 52%]\n{test} ERROR"),
            53..=92 if number % 2 == 1 => "FAILED".to_owned(),
            93 => "PASSED [ 93%]\ntests\\test_memory.py::test_last".to_owned(),
            94.. => return None,
            _ => "PASSED".to_owned(),
        };
        Some(if number == 93 {
            word + " Windows fatal exception: access violation"
        } else {
            format!("{word} [{number:3}%]")
        })
    };
    let dump = "\nCurrent thread 0x000057a4 (most recent call first):\n  File \"C:\\a\\core\\tests\\helpers.py\", line 9 in fill\n  \
                File \"C:\\a\\core\\tests\\test_memory.py\", line 80 in test_last\n##[error]Process completed with exit code 139.\n";
    windows_log(result, dump)
}

#[test]
fn a_windows_cascade_behind_background_ooms_a_spent_banner_and_a_crash() {
    let scratch = Scratch::new();
    scratch.write("red.log", red_log());
    scratch.write("green.log", green_log());
    let args = ["analyze", "red.log", "--baseline", "green.log"];
    let report = scratch.report(&args);
    let job = &report.jobs[0];
    assert_eq!((job.name.as_str(), job.category, job.inferred), (ROW, Some(Category::GpuOom), true));
    assert!(report.rows[0].axes.iter().any(|axis| (&*axis.axis, &*axis.value) == ("driver_mode", "MCDM")));

    let background: Vec<_> =
        job.events_as(Role::Background).map(|event| (event.kind, event.percent.unwrap())).collect();
    assert_eq!(background, [(Kind::Oom, 47), (Kind::Oom, 48), (Kind::Oom, 49)]);

    let onset = job.onset().unwrap();
    assert_eq!(
        (onset.test.as_deref(), onset.phase, onset.percent),
        (Some("tests\\test_memory.py::test_52"), Some(Phase::Teardown), Some(52))
    );
    assert_eq!(job.cause.as_ref().unwrap().line, Some(onset.line));
    assert_eq!(job.events_as(Role::Victim).count(), 21);

    let death = job.events_as(Role::Terminal).next().unwrap();
    assert_eq!(
        (death.status, death.percent, &*death.frames[0]),
        (Status::Died, Some(93), "fill (helpers.py:9)")
    );
    assert_eq!(&*death.message.as_ref().unwrap().text, "Windows fatal exception: access violation");

    // The banner's figures were taken for the background error, so they settle nothing.
    let verdict = job.verdict.as_ref().unwrap();
    assert_eq!((verdict.mechanism, verdict.fingerprint.free), (Mechanism::Undetermined, None));
    assert!(
        job.notes[0].text.contains(
            "test_49, which is not the onset: it fires once, and was spent on that background error"
        )
    );

    let text = scratch.run(&args).succeeded().stdout;
    assert!(
        ["52%", "teardown", "93%", "access violation", "banner"].iter().all(|word| text.contains(word)),
        "{text}"
    );
}

#[test]
fn a_green_log_of_the_same_job_among_the_inputs_is_its_baseline() {
    let scratch = Scratch::new();
    scratch.write("logs/1.log", green_log());
    scratch.write("logs/2.log", red_log());
    let report = scratch.report(&["analyze", "logs"]);
    assert_eq!(
        report.jobs.iter().map(|job| job.onset().and_then(|onset| onset.percent)).collect::<Vec<_>>(),
        [None, Some(52)]
    );
}

#[test]
fn the_link_of_a_job_is_judged_against_its_green_re_run() {
    let job = |conclusion, log: String| Job::new(ROW, conclusion, Log::Text(log.into()));
    let run =
        Run::new(1, [job("failure", red_log()), Job::passed("lint")]).rerun([job("success", green_log())]);
    let (github, scratch) = (Github::serving([run]), Scratch::new());
    let analyze =
        |path: &str| github.run(&scratch, &["analyze", &format!("{WEB}/{path}"), "--format", "json"]);

    let id = job_id(1, 1, 0);
    let jobs = analyze(&format!("actions/runs/1/job/{id}")).succeeded().report().jobs;
    assert_eq!(
        jobs.iter().map(|job| (job.id, job.onset().unwrap().percent)).collect::<Vec<_>>(),
        [(Some(id), Some(52))]
    );
    assert_eq!(analyze("actions/runs/1").succeeded().report().jobs.len(), 3);
    assert_eq!(analyze("actions/runs/1/attempts/2").succeeded().report().jobs.len(), 1);
    analyze("actions/runs/1/attempts/3").refused(&["no finished job"]);
    analyze("pull/7").refused(&["firstfault why"]);
}

#[test]
fn a_linked_job_gets_the_errors_that_its_crash_took_from_stored_red_logs() {
    let tests = ["test_a", "test_b", "test_c"];
    let each = |line: fn(&str) -> String| tests.map(line).concat();
    let start =
        "=== test session starts ===\n".to_owned() + &each(|test| format!("t.py::{test} FAILED [ 50%]\n"));
    let crashed = start.clone() + "t.py::test_d Fatal Python error: Segmentation fault\n";
    let summary = each(|test| format!("FAILED t.py::{test} - CUDAError: CUDA_ERROR_OUT_OF_MEMORY\n"));
    let finished = start + "=== short test summary info ===\n" + &summary + "=== 3 failed in 1.00s ===\n";
    let run = |number, log: String| Run::new(number, [Job::new(ROW, "failure", Log::Text(log.into()))]);
    let (github, scratch) = (Github::serving([run(1, finished), run(2, crashed)]), Scratch::new());
    let category = || {
        let args = ["analyze", &format!("{WEB}/actions/runs/2"), "--format", "json"];
        github.run(&scratch, &args).succeeded().report().jobs[0].category
    };
    assert_eq!(category(), Some(Category::Crash));
    github.fetch(&scratch, &[]);
    assert_eq!(category(), Some(Category::GpuOom));
}

#[test]
fn a_crash_that_ends_a_cascade_trips_the_gate_for_crashes() {
    let scratch = Scratch::new();
    scratch.write("red.log", red_log());
    let ran = scratch.run(&["analyze", "red.log", "--fail-on", "regression,crash"]);
    assert!(ran.code == Some(1) && ran.stderr.contains("--fail-on crash: family"), "{ran:?}");
}

#[test]
fn an_output_file_s_extension_chooses_the_format_unless_one_is_given() {
    let scratch = Scratch::new();
    scratch.write("red.log", red_log());
    let first_character = |file, format: &[&str]| {
        scratch.run(&[&["analyze", "red.log", "--output", file], format].concat()).succeeded();
        std::fs::read_to_string(scratch.path(file)).unwrap().remove(0)
    };
    assert_eq!(["a.json", "a.HTML", "a.md"].map(|file| first_character(file, &[])), ['{', '<', '#']);
    assert_eq!(first_character("a.html", &["--format", "json"]), '{');
}

#[test]
fn carriage_returns_alone_end_lines_too() {
    let scratch = Scratch::new();
    scratch.write("crlf.log", red_log());
    scratch.write("cr.log", red_log().replace('\n', ""));
    let [crlf, cr] = ["crlf.log", "cr.log"].map(|log| scratch.report(&["analyze", log]).jobs.remove(0));
    assert_eq!((cr.events, cr.cause), (crlf.events, crlf.cause));
}

#[test]
fn two_different_cascades_have_different_titles() {
    let scratch = Scratch::new();
    for (file, error) in [("a", OOM), ("b", "CUDA out of memory. Tried to allocate 1.00 GiB")] {
        let failure = |number| format!("FAILED tests/{file}.py::test_{number} - RuntimeError: {error}\n");
        let failures: String = (1..=3).map(failure).collect();
        scratch.write(
            file,
            format!("==== short test summary info ====\n{failures}==== 3 failed in 1.00s ====\n"),
        );
    }
    let titles: Vec<_> =
        scratch.report(&["analyze", "a", "b"]).families.into_iter().map(|family| family.title).collect();
    assert_eq!(titles, ["GPU OOM cascade from a.py::test_1", "GPU OOM cascade from b.py::test_1"]);
}

#[test]
fn an_unzipped_run_shows_each_job_once() {
    let scratch = Scratch::new();
    scratch.write("run/0_test.txt", FAILURE);
    scratch.write("run/test/3_Run tests.txt", FAILURE);
    assert_eq!(scratch.report(&["analyze", "run"]).jobs.len(), 1);
}

#[test]
fn a_red_baseline_is_pointed_out() {
    let scratch = Scratch::new();
    scratch.write("red.log", FAILURE);
    let ran = scratch.run(&["analyze", "red.log", "--baseline", "red.log"]).succeeded();
    assert!(ran.stderr.contains("the baseline red.log is not a green log"), "{}", ran.stderr);
}

#[test]
fn an_unreadable_input_gets_one_line_and_the_rest_are_still_analysed() {
    let scratch = Scratch::new();
    scratch.write("good.log", FAILURE);
    scratch.write("picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\0");
    std::fs::create_dir(scratch.path("nothing")).unwrap();
    for (input, cause) in [("absent.log", "no such file"), ("picture.png", "binary"), ("nothing", "empty")] {
        let ran = scratch.run(&["analyze", input, "good.log", "--format", "json"]);
        ran.refused(&[input, cause]);
        assert_eq!(ran.report().jobs[0].category, Some(Category::TestFailure));
    }
}

const RULE: &str = "# Ours\n[[rule]]\nname = \"licence\"\ncategory = \"network\"\ncontains = [\"no seat\"]\nexample = \"No seat left\"\n";

#[test]
fn a_user_s_rule_applies_however_its_file_was_saved() {
    let crlf = format!("\u{feff}{}", RULE.replace('\n', "\r\n"));
    let utf16 = crlf.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for settings in [RULE.into(), crlf.into_bytes(), utf16, RULE.replace('\n', "\r").into_bytes()] {
        let scratch = Scratch::new();
        scratch.write("firstfault.toml", settings);
        scratch.write(
            "job.log",
            "there is NO SEAT for this host\nleaving\n##[error]Process completed with exit code 1.\n",
        );
        let job = scratch.report(&["analyze", "job.log"]).jobs.remove(0);
        assert_eq!((job.category, job.cause.unwrap().line), (Some(Category::Network), Some(1)));
    }
}

#[test]
fn a_bad_setting_is_refused_with_its_line() {
    let cases = [
        (RULE.replace("network", "weather"), ["firstfault.toml:4:", "weather"]),
        (
            RULE.replace("No seat left", "Seats"),
            ["firstfault.toml:2:", "rule `licence`: it does not match its own `example`"],
        ),
        (
            format!("{RULE}pattern = '(open'\n"),
            ["firstfault.toml:2:", "`pattern` is not a regular expression: unclosed group"],
        ),
        (format!("{RULE}wieght = 3\n"), ["firstfault.toml:7:", "wieght"]),
        (format!("{RULE}[[row]]\npattern = 'x'\nexample = 'x'\n"), ["firstfault.toml:7:", "named group"]),
    ];
    for (settings, words) in cases {
        let scratch = Scratch::new();
        scratch.write("firstfault.toml", settings);
        scratch.write("job.log", FAILURE);
        scratch.run(&["analyze", "job.log"]).refused(&words);
    }
    Scratch::new().run(&["analyze", "-", "--config", "absent.toml"]).refused(&["absent.toml"]);
}
