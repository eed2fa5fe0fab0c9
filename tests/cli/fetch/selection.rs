//! Which runs, jobs and logs are fetched.

use firstfault_report::{LogState, Outcome};
use jiff::SignedDuration;
use serde_json::json;

use super::{Stored, history, undisturbed};
use crate::{
    github::{Github, Job, Log, REPOSITORY, Run, days_ago, job_id},
    support::Scratch,
};

#[test]
fn each_execution_counts_once_whether_or_not_a_rerun_lists_copies() {
    for lists_copies in [true, false] {
        let first =
            [Job::failed("a"), Job::failed("b"), Job::passed("c"), Job::new("d", "skipped", Log::Lost)];
        let run = Run::new(1, first).rerun([Job::failed("a")]).rerun([Job::passed("a")]);
        let (_scratch, stored) = undisturbed(vec![Run { lists_copies, ..run }]);
        let executions = [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0)].map(|(attempt, at)| job_id(1, attempt, at));
        assert_eq!((stored.ids(), stored.logs()), (executions.to_vec(), executions.to_vec()));
    }
}

#[test]
fn every_failed_log_is_fetched_and_the_newest_green_ones_of_each_row() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(7)));
    github.fetch(&scratch, &["--green", "0"]);
    let failed = [2, 4, 6].map(|run| job_id(run, 1, 2));
    assert_eq!(Stored::of(&scratch).logs(), failed);

    github.fetch(&scratch, &[]);
    let mut expected: Vec<_> = (5..=7).flat_map(|run| [0, 1, 2].map(|at| job_id(run, 1, at))).collect();
    expected.extend([failed[0], failed[1], job_id(4, 2, 0)]);
    expected.sort_unstable();
    assert_eq!(Stored::of(&scratch).logs(), expected);

    github.fetch(&scratch, &["--green", "all"]);
    assert_eq!(Stored::of(&scratch).logs().len(), 22);
}

#[test]
fn a_second_fetch_asks_only_for_what_is_new() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(8)));
    github.fetch(&scratch, &[]);
    github.take_requests();
    let ran = github.fetch(&scratch, &[]);
    assert_eq!(ran.stderr, "fetched: 8 runs, 0 new attempts, 0 new logs, 2 API requests\n");
    assert_eq!((github.take_requests().len(), ran.stdout.as_str()), (2, ""));

    github.world().runs.push(Run::new(9, [Job::failed("test (linux)")]));
    github.fetch(&scratch, &[]);
    assert_eq!(github.take_requests().len(), 4);
}

#[test]
fn a_rerun_of_a_run_from_before_the_window_is_found() {
    let old = Run::at(1, days_ago(20), [Job::failed("a")]);
    let (scratch, github) = (Scratch::new(), Github::serving([old, Run::new(2, [Job::passed("a")])]));
    github.fetch(&scratch, &[]);
    assert_eq!(Stored::of(&scratch).ids(), [job_id(2, 1, 0)]);

    github.world().runs[0].attempts.push((days_ago(1), vec![Job::failed("a")]));
    github.fetch(&scratch, &[]);
    assert_eq!(Stored::of(&scratch).logs(), [job_id(1, 1, 0), job_id(1, 2, 0), job_id(2, 1, 0)]);
}

#[test]
fn a_break_between_two_windows_is_a_gap_until_a_fetch_covers_it() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(1)));
    github.fetch(&scratch, &[]);
    github.fetch(&scratch, &["--since", "0h"]);
    let stored = Stored::of(&scratch);
    assert!(stored.gaps[0].starts_with("No fetch has covered"));
    assert!(scratch.report(&["report"]).coverage.partial);
    assert!(!scratch.report(&["report", "--since", &days_ago(-1).to_string()]).coverage.partial);

    let advised = stored.gaps[0].trim_end_matches('.').rsplit(' ').next().unwrap();
    github.fetch(&scratch, &["--since", advised]);
    assert_eq!(Stored::of(&scratch).gaps, [""; 0]);
}

#[test]
fn an_attempt_is_stored_only_once_it_is_over() {
    let run = Run::new(1, [Job::failed("a")]).rerun([Job::failed("a")]);
    let (scratch, github) = (Scratch::new(), Github::serving([Run { finished: false, ..run }]));
    github.fetch(&scratch, &[]);
    assert_eq!(Stored::of(&scratch).logs(), [job_id(1, 1, 0)]);

    github.world().runs[0].finished = true;
    github.fetch(&scratch, &[]);
    assert_eq!(Stored::of(&scratch).logs(), [job_id(1, 1, 0), job_id(1, 2, 0)]);
}

#[test]
fn runs_beyond_the_cap_are_fetched_once_although_pages_shift() {
    // Three runs share each second, so that the cap falls among runs that were created together.
    let (start, job) = (days_ago(2), Job::passed("a"));
    let run = move |id| Run::at(id, start + SignedDuration::from_secs(id as i64 / 3), [job.clone()]);
    let (scratch, github) = (Scratch::new(), Github::serving((1..=1051).map(&run)));
    github.meddle(move |world, request, _| {
        if request.number("page") == Some(2) && world.runs.len() == 1051 {
            world.runs.push(run(2000));
        }
    });
    github.fetch(&scratch, &[]);
    assert_eq!(Stored::of(&scratch).ids(), (1..=1051).map(|run| job_id(run, 1, 0)).collect::<Vec<_>>());

    // So soon after, the older pages are not listed again, although older logs can still be asked for.
    github.fetch(&scratch, &[]);
    github.take_requests();
    assert!(github.fetch(&scratch, &[]).stderr.contains("1052 runs"));
    assert_eq!(github.take_requests().len(), 4);
    github.fetch(&scratch, &["--green", "310"]);
    assert_eq!(Stored::of(&scratch).logs().len(), 310);
}

#[test]
fn workflows_and_branches_can_be_chosen() {
    let run = |id| Run::new(id, [Job::passed("a")]);
    let github = Github::serving([
        run(1),
        Run { workflow: 2, ..run(2) },
        Run { branch: "fix/a+b".to_owned(), ..run(3) },
        Run { from_fork: true, event: "pull_request", ..run(4) },
    ]);
    for (options, runs) in [
        (&["--workflow", "docs.yml"][..], &[2][..]),
        (&["--workflow", "CI", "--branch", "main"], &[1]),
        (&["--workflow", "1", "--workflow", "docs", "--branch", "fix/a+b"], &[3]),
    ] {
        let scratch = Scratch::new();
        github.fetch(&scratch, options);
        assert_eq!(Stored::of(&scratch).ids(), runs.iter().map(|&run| job_id(run, 1, 0)).collect::<Vec<_>>());
    }
    let scratch = Scratch::new();
    github
        .run(&scratch, &["fetch", REPOSITORY, "--workflow", "tests"])
        .refused(&["tests", "ci.yml, docs.yml"]);
    assert_eq!(Stored::of(&scratch).gaps, [""; 0]);
}

#[test]
fn annotations_are_fetched_only_where_they_tell_something() {
    let cancelled = |name| Job { conclusion: "cancelled", ..Job::passed(name) };
    let jobs = [
        Job::failed("ordinary").annotated("Process completed with exit code 1."),
        Job::new("lost", "failure", Log::Lost).annotated("lost communication"),
        Job::new("stub", "failure", Log::Text("Waiting for a runner\n".into()))
            .annotated("lost communication"),
        Job::failed("cut")
            .annotated("lost communication")
            .with(json!({"steps": [{"status": "in_progress"}]})),
        cancelled("slow").annotated("The job has exceeded the maximum execution time of 1h0m0s"),
        cancelled("sibling").annotated("The strategy configuration was canceled because \"a\" failed"),
        cancelled("queued").annotated("not acquired").with(json!({"runner_name": "", "steps": []})),
        Job::new("expired", "failure", Log::Expired),
    ];
    let (scratch, github) = (Scratch::new(), Github::serving([Run::new(1, jobs)]));
    github.fetch(&scratch, &[]);
    let Stored { store, jobs, .. } = Stored::of(&scratch);
    let found: Vec<_> =
        jobs.iter().map(|job| (store.annotations(job.id).len(), store.log_state(job.id))).collect();
    use LogState::{NotFetched, Read, Unavailable};
    let expected =
        [(0, Read), (1, Unavailable), (1, Read), (1, Read), (1, Read), (1, NotFetched), (1, NotFetched)];
    assert_eq!(found, [&expected[..], &[(0, Unavailable)]].concat());
    assert_eq!((jobs[4].seconds, jobs[6].seconds), (Some(300), None));

    github.take_requests();
    github.fetch(&scratch, &[]);
    // The lost log is asked for again, and the expired one is not.
    assert_eq!(github.take_requests().len(), 3);
}

#[test]
fn a_log_that_lags_behind_its_job_is_asked_for_again() {
    let just_now = days_ago(0) - SignedDuration::from_mins(6);
    let run = Run::at(1, just_now, [Job::new("a", "failure", Log::Lost)]);
    let (scratch, github) = (Scratch::new(), Github::serving([run]));
    github.fetch(&scratch, &[]);
    github.world().runs[0].attempts[0].1[0] = Job::failed("a");
    github.fetch(&scratch, &[]);
    assert_eq!(Stored::of(&scratch).logs(), [job_id(1, 1, 0)]);
}

#[test]
fn nulls_new_words_and_shared_names_lose_no_job() {
    let nulls = |fields: &str| fields.split(' ').map(|field| (field, json!(null))).collect();
    let truncated = format!("{}...", "n".repeat(97));
    let jobs = [
        Job::failed("nulls").with(nulls(
            "run_attempt completed_at html_url workflow_name head_branch runner_id runner_name labels steps",
        )),
        Job::failed("new").with(json!({
            "status": "evaporated", "conclusion": "quarantined", "runner_id": 1_u64 << 40,
            "started_at": "2026-01-20T09:42:40.000-08:00", "steps": [{"status": "pending", "conclusion": null}],
        })),
        Job::failed(&truncated),
        Job::passed(&truncated),
    ];
    let overrides =
        nulls("name head_branch status pull_requests head_commit head_repository run_attempt run_started_at");
    let (_scratch, stored) = undisturbed(vec![Run { overrides, event: "dynamic", ..Run::new(1, jobs) }]);
    let outcomes: Vec<_> = stored.jobs.iter().map(|job| job.outcome).collect();
    assert_eq!(outcomes, [Outcome::Failed, Outcome::Unknown, Outcome::Failed, Outcome::Passed]);
    assert_eq!(stored.logs().len(), 4);
    assert_eq!(stored.jobs[1].started_at.to_string(), "2026-01-20T17:42:40Z");
}

#[test]
fn a_choice_that_finds_nothing_is_pointed_out() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(1)));
    assert!(github.fetch(&scratch, &["--branch", "mian"]).stderr.contains("warning: found no run since"));
    github.run(&scratch, &["fetch", REPOSITORY, "--since", "2999-01-01"]).refused(&["in the future"]);
}
