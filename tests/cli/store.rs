//! The store survives accidents, and `prune` bounds it.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    sync::mpsc,
    thread,
    time::Duration,
};

use firstfault_report::{Category, LogState, Report};
use walkdir::WalkDir;

use crate::{
    fetch::{Stored, history, undisturbed},
    github::{Github, Job, Log, REPOSITORY, Run, days_ago},
    support::Scratch,
};

/// Each file under a folder, by its path from there.
fn files(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries =
        WalkDir::new(root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    entries
        .map(|file| (file.path().strip_prefix(root).unwrap().to_owned(), fs::read(file.path()).unwrap()))
        .collect()
}

fn file_in(scratch: &Scratch, name: &str) -> PathBuf {
    scratch.path("store/format-1/127.0.0.1-42").join(name)
}

/// A job whose log hardly compresses.
fn noisy(name: &str) -> Job {
    let mut random = fastrand::Rng::with_seed(7);
    let noise = (0..40_000).map(|at| if at % 80 == 0 { '\n' } else { random.alphanumeric() });
    let Log::Text(text) = Job::failed(name).log else { unreachable!() };
    Job::new(name, "failure", Log::Text(format!("{}\n{text}", String::from_iter(noise)).into()))
}

#[test]
fn a_fetch_that_is_killed_anywhere_resumes_to_the_same_report() {
    let (whole, github) = (Scratch::new(), Github::serving(history(12)));
    github.fetch(&whole, &[]);
    let expected = whole.report(&["report"]);
    // Each log also takes two requests to the storage host.
    let requests = github.take_requests().len() + 2 * Stored::of(&whole).logs().len();

    let mut random = fastrand::Rng::with_seed(20);
    for _ in 0..20 {
        let (mut to_go, delay) = (random.usize(1..=requests), random.u64(0..3000));
        let point = format!("{delay} µs after request {to_go}");
        let ((reached, wait), (killed, hold)) = (mpsc::channel(), mpsc::channel::<()>());
        github.meddle(move |_, _, _| {
            to_go = to_go.wrapping_sub(1);
            if to_go == 0 {
                reached.send(()).unwrap();
                // No more replies until the kill, while the earlier ones are being written.
                hold.recv().unwrap_err();
            }
        });
        let scratch = Scratch::new();
        let mut fetch = github.aim(scratch.command(&["fetch", REPOSITORY])).spawn().unwrap();
        wait.recv_timeout(Duration::from_mins(1)).unwrap();
        thread::sleep(Duration::from_micros(delay));
        fetch.kill().unwrap();
        assert!(!fetch.wait().unwrap().success());
        drop(killed);

        github.fetch(&scratch, &[]);
        assert_eq!(scratch.report(&["report"]), expected, "killed {point}");
    }
}

#[test]
fn two_fetches_at_once_share_the_work() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(8)));
    github.world().latency = Duration::from_millis(10);
    let start = || github.aim(scratch.command(&["fetch", REPOSITORY])).stderr(Stdio::null()).spawn().unwrap();
    for mut fetch in [start(), start()] {
        assert!(fetch.wait().unwrap().success());
    }
    let stored = Stored::of(&scratch);
    stored.matches(&undisturbed(history(8)).1);
    assert_eq!(
        github.take_requests().iter().filter(|path| path.ends_with("/logs")).count(),
        stored.logs().len()
    );
}

#[cfg(unix)]
#[test]
fn a_write_that_finds_no_room_loses_nothing() {
    let runs = || [Run::new(1, [noisy("a")]), Run::new(2, [Job::failed("a")])];
    let (scratch, github) = (Scratch::new(), Github::serving(runs()));
    let mut cramped = github.aim(scratch.program("/bin/sh"));
    cramped.args(["-c", "trap '' XFSZ; ulimit -f 8; exec \"$@\"", "-", crate::support::BINARY]);
    crate::support::Ran::from(cramped.args(["fetch", REPOSITORY]))
        .refused(&["11000.log.zst", "free some space"]);
    assert_eq!(Stored::of(&scratch).logs(), [21000]);
    assert!(scratch.report(&["report"]).coverage.partial && files(&file_in(&scratch, "tmp")).is_empty());

    github.fetch(&scratch, &[]);
    Stored::of(&scratch).matches(&undisturbed(runs().into()).1);
}

#[cfg(unix)]
#[test]
fn a_prune_that_can_write_nothing_loses_nothing_and_does_not_advise_a_prune() {
    let (scratch, expected) = undisturbed(vec![Run::new(1, [Job::failed("a")])]);
    let mut cramped = scratch.program("/bin/sh");
    cramped.args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "-", crate::support::BINARY]);
    let ran = crate::support::Ran::from(cramped.args(["prune", "--max-size", "1"]));
    ran.refused(&["File too large", "--forget"]);
    assert!(!ran.stderr.contains("prune"), "{}", ran.stderr);
    assert!(!expected.store.lacks_log(11000));
}

#[test]
fn the_next_fetch_mends_each_kind_of_damage_to_each_kind_of_file() {
    let lost = Run::new(3, [Job::new("a", "failure", Log::Lost).annotated("The runner lost communication")]);
    let (scratch, github) = (Scratch::new(), Github::serving(history(2).into_iter().chain([lost])));
    github.fetch(&scratch, &[]);
    let expected = scratch.report(&["report"]);
    let damages: [fn(&mut Vec<u8>); 3] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.iter_mut().skip(20).take(1).for_each(|byte| *byte ^= 0x80),
    ];
    for damage in damages {
        for (path, mut bytes) in files(&scratch.path("store")) {
            damage(&mut bytes);
            scratch.write(Path::new("store").join(path), bytes);
        }
        scratch.run(&["report"]).refused(&["damaged", "fetch again"]);
        github.fetch(&scratch, &[]);
        assert_eq!(scratch.report(&["report"]), expected);
    }
}

#[test]
fn a_damaged_file_costs_only_itself() {
    let (scratch, _) = undisturbed(history(4));
    for name in ["runs/1-1.json.zst", "logs/21002.log.zst"] {
        fs::write(file_in(&scratch, name), "damaged").unwrap();
    }
    let Report { coverage, jobs, .. } = scratch.report(&["report"]);
    assert_eq!((jobs.len(), coverage.failed_logs, coverage.partial), (10, 1, true));
    assert!(coverage.gaps.iter().any(|gap| gap.contains("1-1.json.zst is damaged")), "{:?}", coverage.gaps);
}

#[test]
fn a_damaged_record_of_the_fetches_does_not_pass_for_a_complete_one() {
    let (scratch, github) = aged();
    fs::write(file_in(&scratch, "fetch.json"), "damaged").unwrap();
    assert!(scratch.report(&["report"]).coverage.gaps[0].contains("fetch.json is damaged"));
    github.fetch(&scratch, &["--branch", "main"]);
    assert!(!scratch.report(&["report"]).coverage.partial);
}

#[test]
fn damage_that_no_fetch_can_mend_does_not_last_for_ever() {
    let (scratch, github) = aged();
    scratch.report(&["report"]);
    for name in ["logs/11000.log.zst", "logs/21000.log.zst", "logs/21000.facts.zst"] {
        fs::write(file_in(&scratch, name), "damaged").unwrap();
    }
    github.world().runs.iter_mut().for_each(|run| run.attempts[0].1[0].log = Log::Expired);
    github.fetch(&scratch, &[]);
    let logs: Vec<_> = scratch.report(&["report"]).jobs.iter().map(|job| job.log).collect();
    assert_eq!(logs, [LogState::Pruned, LogState::Unavailable, LogState::Read]);
    github.take_requests();
    github.fetch(&scratch, &[]);
    assert_eq!(github.take_requests().len(), 2);

    fs::write(file_in(&scratch, "runs/1-1.json.zst"), "damaged").unwrap();
    scratch.run(&["prune", "--forget", "0h"]).succeeded();
    assert!(files(&file_in(&scratch, "runs")).is_empty());
}

#[test]
fn a_newer_store_is_refused_and_left_untouched() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(1)));
    github.fetch(&scratch, &[]);
    scratch.write("store/format-2/anything", "from the future");
    let before = files(&scratch.path("store"));
    for args in [&["fetch", REPOSITORY][..], &["report"], &["publish"], &["prune", "--max-size", "0"]] {
        github.run(&scratch, args).refused(&["newer format 2", "upgrade"]);
    }
    assert_eq!(files(&scratch.path("store")), before);
}

#[test]
fn a_store_of_format_1_stays_readable() {
    let scratch = Scratch::new();
    for (path, bytes) in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/store-format-1")) {
        scratch.write(Path::new("store").join(path), bytes);
    }
    let report = scratch.report(&["report"]);
    assert_eq!((report.jobs.len(), report.coverage.failed_logs, &report.coverage.gaps), (9, 4, &Vec::new()));
    for (id, log, onset) in [
        (61_000_001_548, LogState::Pruned, "tests/test_launcher.py::test_graph_offsets[PinnedMR-used]"),
        (61_000_001_597, LogState::Read, "tests/test_graph.py::test_context_reset[DeviceMR-used]"),
    ] {
        let job = report.jobs.iter().find(|job| job.id == Some(id)).unwrap();
        assert_eq!((job.log, job.category), (log, Some(Category::GpuOom)));
        assert_eq!(job.onset().unwrap().test.as_deref(), Some(onset));
    }
    assert!(scratch.run(&["publish"]).succeeded().stdout.starts_with("## Since 2026-12-25"));
}

#[test]
fn reading_creates_no_store() {
    let scratch = Scratch::new();
    scratch.run(&["report"]).refused(&["is empty", "firstfault fetch OWNER/REPO"]);
    scratch.run(&["prune", "--older-than", "1d"]).refused(&["is empty"]);
    assert!(!scratch.path("store").exists());
}

#[test]
fn of_several_repositories_the_last_one_fetched_is_read() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(1)));
    github.fetch(&scratch, &[]);
    github.world().id += 1;
    github.world().name = "example/other";
    github.run(&scratch, &["fetch", "example/other"]).succeeded();
    let ran = scratch.run(&["report", "--format", "json"]).succeeded();
    assert_eq!(ran.report().repository.unwrap().name, "example/other");
    assert!(ran.stderr.contains("the store also has example/gpulib"));

    let named = scratch.report(&["report", REPOSITORY, "--no-fetch"]);
    assert_eq!(named.repository.unwrap().name, REPOSITORY);

    let prune = |name| scratch.run(&["prune", name, "--older-than", "0d", "--dry-run"]);
    assert!(prune("Example/GpuLib").succeeded().stdout.starts_with("would drop 3 logs"));
    prune("example/third").refused(&["no example/third", "example/other, example/gpulib"]);
    assert!(scratch.run(&["prune", "--older-than", "0d"]).succeeded().stdout.starts_with("dropped 6 logs"));
}

/// A store of three failed jobs, which are twelve, eight and four days old.
fn aged() -> (Scratch, Github) {
    let github = Github::serving((1..=3).map(|id| Run::at(id, days_ago(16 - 4 * id as i64), [noisy("a")])));
    let scratch = Scratch::new();
    github.fetch(&scratch, &[]);
    (scratch, github)
}

#[test]
fn pruned_logs_keep_their_diagnoses_and_are_not_fetched_again() {
    let (scratch, github) = aged();
    assert!(scratch.run(&["prune", "--older-than", "6d"]).succeeded().stdout.starts_with("dropped 2 logs"));
    assert!(github.fetch(&scratch, &[]).stderr.contains("0 new logs"));

    let found = scratch.report(&["report"]).jobs;
    assert_eq!(
        Vec::from_iter(found.iter().map(|job| job.log)),
        [LogState::Pruned, LogState::Pruned, LogState::Read]
    );
    assert_eq!(found[0].cause.as_ref().unwrap().test.as_deref(), Some("tests/test_lib.py::test_sum"));
    assert_eq!((&found[0].cause, &found[0].events), (&found[2].cause, &found[2].events));
}

#[test]
fn the_oldest_logs_go_until_the_store_fits() {
    let (scratch, _github) = aged();
    let before = files(&scratch.path("store"));
    let prune = |options: &[&str]| scratch.run(&[&["prune", "--max-size"], options].concat()).succeeded();
    assert!(prune(&["70K", "--dry-run"]).stdout.starts_with("would drop 1 log:"));
    assert_eq!(files(&scratch.path("store")), before);

    assert_eq!(prune(&["70K"]).stderr, "");
    assert_eq!(Stored::of(&scratch).logs(), [21000, 31000]);
    assert!(files(&scratch.path("store")).values().map(Vec::len).sum::<usize>() <= 70 << 10);
    assert!(prune(&["1K"]).stderr.contains("--forget"));
}

#[test]
fn forgotten_runs_leave_no_file() {
    let (scratch, _github) = aged();
    scratch.report(&["report"]);
    assert!(scratch.run(&["prune", "--forget", "6d"]).succeeded().stdout.contains("2 whole runs"));
    assert_eq!(Stored::of(&scratch).ids(), [31000]);
    assert_eq!(files(&file_in(&scratch, "logs")).len(), 2);
}
