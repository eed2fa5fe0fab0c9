use firstfault_report::{
    Category,
    answer::{Search, Share},
};

use super::{WINDOWS, answer, assert_has, fetched, history};
use crate::{
    github::{Job, Log, Run, job_id},
    support::Scratch,
};

fn shares(shares: &[Share]) -> Vec<(&str, u32, u32)> {
    shares.iter().map(|share| (share.name.as_str(), share.hits, share.of)).collect()
}

fn one_log(text: &str) -> Scratch {
    let stamped: String =
        text.lines().map(|line| format!("2026-01-05T10:00:00.0000000Z {line}\r\n")).collect();
    fetched(vec![Run::new(1, [Job::new("build", "failure", Log::Text(stamped.into()))])], &[]).0
}

#[test]
fn hits_are_summed_up_and_what_was_not_searched_is_counted() {
    let (scratch, _github) = fetched(history(), &["--green", "2"]);
    let search: Search = answer(&scratch, &["grep", "row_stack"]);
    let ids: Vec<_> = search.jobs.iter().map(|found| found.job.id.unwrap()).collect();
    assert_eq!(ids, [8, 7, 6].map(|run| job_id(run, 1, 1)));
    assert_eq!(shares(&search.outcomes), [("failed", 3, 3), ("passed", 0, search.searched - 3)]);
    assert_eq!(shares(&search.rows), [(WINDOWS, 3, 5)]);
    assert_eq!(shares(&search.runners), [("runner of test (windows)", 3, 5)]);
    assert_eq!(shares(&search.branches), [("main", 3, search.searched)]);
    assert_eq!(search.searched + search.unsearched.green_not_fetched, 16);
    let text = scratch.run(&["grep", "numpy"]).succeeded().stdout;
    assert_has(&text, &["first seen", "could not be searched", "Green jobs print it too"]);
    assert_eq!(answer::<Search>(&scratch, &["grep", "numpy", "--row", "WIN"]).searched, 5);
}

#[test]
fn flags_mean_what_they_do_in_ripgrep_on_lines_without_stamps_or_colours() {
    let scratch = one_log("\x1b[31mFAILED\x1b[0m a.c\nfailed: abc\nunfailed -x\nlast");
    for (args, expected) in [
        (&["^FAILED a"][..], &[1][..]),
        (&["2026"], &[]),
        (&["-i", "failed"], &[1, 2, 3]),
        (&["-S", r"failed\S"], &[2]),
        (&["-S", "Failed"], &[]),
        (&["-iw", "failed"], &[1, 2]),
        (&["-F", "a.c"], &[1]),
        (&["-x", "last|failed"], &[4]),
        (&["-v", "failed"], &[1, 4]),
        (&["-e", "-x$", "-e", "abc"], &[2, 3]),
        (&["-C1", "abc"], &[1, 2, 3]),
        (&["-A2", "abc"], &[2, 3, 4]),
        (&["-m1", "failed"], &[2]),
        (&["-c", "failed"], &[]),
    ] {
        let search: Search = answer(&scratch, &[&["grep"], args].concat());
        let lines: Vec<_> = search.jobs.iter().flat_map(|found| &found.lines).map(|it| it.line).collect();
        assert_eq!(lines, expected, "{args:?}");
    }
    assert_has(
        &scratch.run(&["grep", "-l", "failed"]).succeeded().stdout,
        &["2 lines in 1 of 1 log", "build"],
    );
}

#[test]
fn no_match_a_bad_pattern_and_a_damaged_log_are_told() {
    let (scratch, _github) = fetched(history(), &["--green", "all"]);
    assert_has(&scratch.run(&["grep", "zebra"]).succeeded().stdout, &["No line matches, in the 16 logs"]);
    scratch.run(&["grep", "test_a[0"]).refused(&["unclosed character class", "-F"]);
    scratch.run(&["grep", ""]).refused(&["the pattern is empty"]);
    scratch.run(&["grep", "x", "--branch", "other"]).refused(&["check --row and --branch"]);
    scratch.write(format!("store/format-1/127.0.0.1-42/logs/{}.log.zst", job_id(8, 1, 1)), "rubbish");
    let search: Search = answer(&scratch, &["grep", "row_stack"]);
    assert_eq!((search.jobs.len(), search.searched, search.unsearched.unreadable.len()), (2, 15, 1));
}

#[test]
fn a_printed_rule_can_be_pasted_and_then_decides_the_category() {
    let scratch = one_log(
        "##[group]Run make\n##[endgroup]\nall 12 \"seats\" are taken\n##[error]Process completed with exit code 1.",
    );
    assert_ne!(scratch.report(&["report"]).jobs[0].category, Some(Category::Network));
    let rule = scratch.run(&["grep", r#"all \d+ "seats" are"#, "--rule=network"]).succeeded().stdout;
    scratch.write("firstfault.toml", rule);
    assert_eq!(scratch.report(&["report"]).jobs[0].category, Some(Category::Network));
    scratch.run(&["grep", r"\d+", "--rule"]).refused(&["3 characters"]);
    scratch.run(&["grep", "zebra", "--rule"]).refused(&["no stored line matches"]);
}
