//! Each log in `tests/runners` has a file beside it with what must be read from it.

use std::{fmt::Write, fs, path::PathBuf};

use firstfault_report::Counts;

use super::registry::{RUNNERS, opens_session};
use crate::{Rules, log::Facts};

fn samples() -> Vec<PathBuf> {
    logs_in("runners")
}

fn logs_in(folder: &str) -> Vec<PathBuf> {
    let folder = fs::read_dir(format!("{}/tests/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "log" || it == "xml"));
    paths.sort();
    paths
}

fn describe(facts: &Facts) -> String {
    let mut text = String::new();
    for session in &facts.sessions {
        let Counts { passed, failed, errors, skipped, xfailed, xpassed, rerun } = session.counts;
        let words = ["passed", "failed", "errors", "skipped", "xfailed", "xpassed", "rerun"];
        let counts = [passed, failed, errors, skipped, xfailed, xpassed, rerun].into_iter().zip(words);
        let counts: String =
            counts.filter(|&(count, _)| count > 0).map(|(count, word)| format!(", {count} {word}")).collect();
        let ending = if session.finished { "finished" } else { "unfinished" };
        writeln!(text, "{}: {ending}{counts}", session.runner).unwrap();
        for result in &session.results {
            let phase = result.phase.map(|phase| format!(" in {phase}")).unwrap_or_default();
            writeln!(
                text,
                "  {}: {}{phase}: {}",
                result.line,
                result.status,
                result.test.as_deref().unwrap_or("?")
            )
            .unwrap();
            if let Some(error) = &result.error {
                let frame = error.frames.first().map(|frame| format!(" @ {frame}")).unwrap_or_default();
                writeln!(text, "    {}: {}: {}{frame}", error.line, error.kind, error.text).unwrap();
            }
        }
    }
    text
}

#[test]
fn padding_and_no_break_spaces_change_nothing() {
    let rules = Rules::builtin();
    let read = |log: &str| describe(&crate::log::read(log.as_bytes(), &rules).unwrap());
    for log in samples().iter().map(|path| fs::read_to_string(path).unwrap()) {
        assert_eq!(read(&log.replace(' ', "\u{a0}")), read(&log));
        assert_eq!(read(&log.lines().map(|line| format!("{line}  \n")).collect::<String>()), read(&log));
    }
}

#[test]
fn a_runner_s_edges_let_through_each_line_that_opens_its_session() {
    for log in samples().iter().chain(&logs_in("pytest/logs")).map(|path| fs::read_to_string(path).unwrap()) {
        for line in log.lines().map(str::trim_ascii_end).filter(|line| !opens_session(line)) {
            let opened = RUNNERS.iter().find(|(_, open, ..)| open(line).is_some());
            assert_eq!(opened.map(|(name, ..)| name), None, "none of its `EDGES` fits {line:?}");
        }
    }
}

#[test]
fn a_line_that_only_looks_routine_is_searched_after_all() {
    let log = "##[group]Run pytest\n##[endgroup]\na.py::test_a PASSED [ 50%]\n\
               fetching weights: No space left on device [ 7%]\n##[error]Process completed with exit code 1.\n";
    let facts = crate::log::read(log.as_bytes(), &Rules::builtin()).unwrap();
    let known = facts.signals.iter().filter(|signal| signal.category.is_some());
    assert_eq!(known.map(|signal| signal.line).collect::<Vec<_>>(), [4]);
    assert_eq!(facts.sessions[0].counts.passed, 1);
}

#[test]
fn the_source_that_a_traceback_lists_is_nobody_s_output() {
    let log = "##[group]Run pytest\n##[endgroup]\n=== FAILURES ===\n___ test_a ___\n    def test_a():\n    \
               Successfully installed pool-1.0\n    === 3 passed in 0.1s ===\nE   assert 0\n=== 1 failed in 0.2s ===\n";
    let facts = crate::log::read(log.as_bytes(), &Rules::builtin()).unwrap();
    assert_eq!(
        describe(&facts),
        "pytest: finished, 1 failed\n  4: failed in call: test_a\n    8: failure: assert 0\n"
    );
    assert!(facts.versions.is_empty());
}

#[test]
fn ctest_s_count_is_no_prefix_in_a_log_that_has_lost_its_start() {
    let verdict = |number| format!("{number}/3 Test #{number}: sizes ..........***Failed    0.01 sec\n");
    let log: String = (1..=3).map(verdict).collect();
    let facts = crate::log::read(log.as_bytes(), &Rules::builtin()).unwrap();
    let sessions: Vec<_> = facts.sessions.iter().map(|it| (it.planned, it.process.as_deref())).collect();
    assert_eq!(sessions, [(Some(3), None)]);
}

/// Set `UPDATE_EXPECTED` to write the files anew, and then read the diff.
#[test]
fn each_sample_is_read_as_expected() {
    let rules = Rules::builtin();
    for path in samples() {
        let log = crate::input::read(fs::File::open(&path).unwrap(), &rules).remove(0);
        let (read, expected) = (describe(&log.facts.unwrap()), path.with_extension("expected"));
        if std::env::var_os("UPDATE_EXPECTED").is_some() {
            fs::write(&expected, &read).unwrap();
        }
        assert_eq!(read, fs::read_to_string(expected).unwrap().replace('\r', ""), "{}", path.display());
    }
}
