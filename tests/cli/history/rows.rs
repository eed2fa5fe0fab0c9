//! Which jobs are rows, and which runs test the default branch.

use firstfault::store::Execution;
use firstfault_report::{Nature, Outcome, Scope};

use super::{
    failed_steps, fails_if,
    simulate::{Ci, Push, sha},
};

/// The rows of ten runs, in which the second job has one name and then another.
fn rows_after_renaming(old: &str, new: &str) -> usize {
    let mut ci = Ci::new(0, &["lint", old]);
    for commit in 0..10 {
        ci.run(Push::main(commit, 1), |_, _| fails_if(false));
        ci.newest().jobs[1].name = if commit < 5 { old } else { new }.to_owned();
    }
    ci.report().rows.len()
}

#[test]
fn a_renamed_row_keeps_its_history_but_another_platform_does_not_inherit_it() {
    assert_eq!(rows_after_renaming("test (linux, l4)", "test (linux, wheels, l4)"), 2);
    assert_eq!(rows_after_renaming("test (linux, l4)", "Unit tests (linux, l4)"), 2);
    assert_eq!(rows_after_renaming("test (linux, l4)", "test (linux, h100)"), 3);
}

#[test]
fn two_jobs_with_one_name_are_two_rows_also_when_one_is_run_again() {
    let mut ci = Ci::new(0, &["test", "test"]);
    for commit in 0..12 {
        let mut nth = 0..;
        ci.run(Push::main(commit, 2), |_, _| fails_if(nth.next() > Some(0) && commit >= 7));
    }
    let report = ci.report();
    assert_eq!(report.rows.iter().map(|row| row.failed).collect::<Vec<_>>(), [0, 10]);
    assert_eq!(
        (report.families[0].nature, &report.families[0].first_bad),
        (Nature::Regression, &Some(sha(7)))
    );
}

#[test]
fn gates_reporters_and_firstfault_are_no_rows_and_cause_no_families() {
    let mut ci = Ci::new(0, &["test", "verdict", "watch"]);
    for commit in 0..6 {
        ci.run(Push::main(commit, 1), |_, row| match row {
            "test" => fails_if(true),
            "verdict" => failed_steps(&[("exit 1", "")]),
            _ => {
                failed_steps(&[("firstfault report --fail-on any", "--fail-on any: family 12ab is neither")])
            }
        });
        let started_at = ci.newest().created_at;
        let reporter = Execution {
            id: 1000 + commit as u64,
            name: "results".into(),
            outcome: Outcome::Failed,
            started_at,
            ..Execution::default()
        };
        ci.newest().jobs.push(reporter);
    }
    let report = ci.report();
    assert_eq!((report.rows.len(), report.families.len()), (1, 1), "{:#?}", report.families);
    assert!(report.jobs.iter().all(|job| job.row.is_empty() == (job.name != "test")));
}

#[test]
fn the_merge_queue_is_the_default_branchs_but_runs_that_a_comment_starts_are_not() {
    let scope = |branch, event| {
        let mut ci = Ci::new(0, &["test"]);
        (0..5).for_each(|commit| ci.run(Push::main(commit, 1), |_, _| fails_if(false)));
        ci.run(Push { branch, event, ..Push::main(5, 1) }, |_, _| fails_if(true));
        ci.family().scope.unwrap()
    };
    assert_eq!(scope("gh-readonly-queue/main/pr-7-abc", "merge_group"), Scope::DefaultBranch);
    assert_eq!(scope("gh-readonly-queue/release/pr-7-abc", "merge_group"), Scope::Branch);
    assert_eq!(["workflow_run", "issue_comment"].map(|event| scope("main", event)), [Scope::Branch; 2]);
}
