//! Quotas and rate limits.

use std::time::Duration;

use firstfault_report::Outcome;

use super::{Stored, history, undisturbed};
use crate::{
    github::{Github, Job, REPOSITORY, Reply, Run, days_ago, job_id},
    support::Scratch,
};

#[test]
fn fetches_within_a_small_quota_add_up_to_an_unlimited_one() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(24)));
    github.world().quota = Some(15);
    let mut fetches = 1;
    while github.fetch(&scratch, &[]).stderr.contains("left for other workflows; run this again after") {
        assert_eq!(github.take_requests().len(), 12);
        assert_eq!(Stored::of(&scratch).gaps.len(), 1);
        fetches += 1;
        assert!(fetches < 10, "no progress");
    }
    assert_eq!(fetches, 5);
    Stored::of(&scratch).matches(&undisturbed(history(24)).1);
}

#[test]
fn the_newest_runs_come_first_and_a_failure_comes_with_a_baseline() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(10)));
    github.fetch(&scratch, &["--max-requests", "6"]);
    let stored = Stored::of(&scratch);
    assert_eq!(stored.logs(), [job_id(9, 1, 2), job_id(10, 1, 2)]);
    assert!(stored.gaps[0].contains("older ones may be missing: --max-requests"), "{:?}", stored.gaps);
}

#[test]
fn a_narrower_fetch_does_not_hide_what_a_wider_one_left_undone() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(4)));
    for (options, gaps) in [
        (&["--max-requests", "3"][..], 1),
        (&["--workflow", "2"], 1),
        (&["--branch", "main", "--max-requests", "3"], 2),
        (&["--branch", "main"], 1),
        (&[], 0),
    ] {
        github.fetch(&scratch, options);
        assert_eq!(Stored::of(&scratch).gaps.len(), gaps, "after {options:?}");
    }
}

#[test]
fn a_mass_cancellation_does_not_crowd_out_older_failures() {
    let cancelled =
        (0..20).map(|row| Job { conclusion: "cancelled", ..Job::passed(&format!("test ({row})")) });
    let runs = [Run::new(1, [Job::failed("a")]), Run::new(2, cancelled)];
    let (scratch, github) = (Scratch::new(), Github::serving(runs));
    github.fetch(&scratch, &["--max-requests", "5"]);
    assert_eq!(Stored::of(&scratch).logs(), [job_id(1, 1, 0)]);
}

#[test]
fn a_quota_that_is_gone_is_no_error() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(2)));
    github.world().quota = Some(0);
    assert!(github.fetch(&scratch, &[]).stderr.contains("nothing was fetched: the API's quota is used up"));
    assert_eq!(github.take_requests().len(), 1);

    github.world().quota = Some(100);
    github.fetch(&scratch, &[]);
    github.world().quota = Some(0);
    github.fetch(&scratch, &[]);
    assert!(Stored::of(&scratch).gaps[0].contains("quota is used up"));

    // A scheduled fetch may never be any wider than this.
    github.take_requests();
    github.world().quota = Some(100);
    github.fetch(&scratch, &["--branch", "main"]);
    assert_eq!(Stored::of(&scratch).gaps, [""; 0]);
}

#[test]
fn a_shorter_window_does_not_hide_the_logs_that_a_longer_one_left_out() {
    let runs = [Run::at(1, days_ago(10), ["a", "b", "c"].map(Job::failed)), Run::new(2, [Job::passed("a")])];
    let (scratch, github) = (Scratch::new(), Github::serving(runs));
    github.fetch(&scratch, &["--max-requests", "4"]);
    github.fetch(&scratch, &["--since", "5d"]);
    let stored = Stored::of(&scratch);
    assert!(stored.gaps[0].starts_with("No log was fetched for 3 failed jobs"), "{:?}", stored.gaps);
    assert_eq!(stored.store.attempts(Some(days_ago(5))).unwrap().gaps, [""; 0]);

    github.fetch(&scratch, &["--since", stored.gaps[0].trim_end_matches('.').rsplit(' ').next().unwrap()]);
    assert_eq!(Stored::of(&scratch).gaps, [""; 0]);
}

#[test]
fn a_short_limit_is_waited_out_and_a_long_one_ends_the_fetch() {
    let spent = Reply::text(403, "").header("x-ratelimit-remaining", 0);
    for (refusal, waits) in [
        (Reply::error(403, "You have exceeded a secondary rate limit."), true),
        (Reply::text(429, ""), true),
        (spent.clone().header("x-ratelimit-reset", days_ago(0).as_second()), true),
        (spent.header("x-ratelimit-reset", days_ago(-1).as_second()), false),
        (Reply::text(429, "").header("retry-after", 3600), false),
    ] {
        let (scratch, github) = (Scratch::new(), Github::serving(history(1)));
        github.meddle(move |world, _, reply| {
            if world.requests.len() == 3 {
                *reply = refusal.clone();
            }
        });
        github.fetch(&scratch, &["--green", "0"]);
        assert_eq!((Stored::of(&scratch).gaps.is_empty(), github.take_requests().len() == 4), (waits, waits));
    }
}

#[test]
fn a_limit_that_never_lifts_is_given_up_on() {
    let (scratch, github) = (Scratch::new(), Github::serving([]));
    github.meddle(|_, _, reply| *reply = Reply::text(429, "").header("retry-after", 0));
    assert!(github.run(&scratch, &["fetch", REPOSITORY]).stderr.contains("long pause"));
    assert_eq!(github.take_requests().len(), 5);
}

#[test]
fn at_most_eight_requests_are_in_flight() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(16)));
    github.world().latency = Duration::from_millis(20);
    github.fetch(&scratch, &["--green", "all"]);
    assert!((2..=8).contains(&github.world().most_in_flight));
}

#[test]
fn the_first_fetch_of_a_huge_repository_reports_its_newest_runs() {
    let rows: Vec<_> = (0..219).map(|row| Job::passed(&format!("test (row{row})"))).collect();
    let run = |id: u64| {
        let mut jobs = rows.clone();
        for row in [7, id as usize % 219].into_iter().filter(|_| !id.is_multiple_of(3)) {
            jobs[row] = Job::failed(&jobs[row].name);
        }
        Run::new(id, jobs)
    };
    let (scratch, github) = (Scratch::new(), Github::serving((1..=900).map(run)));
    github.world().quota = Some(1000);
    github.fetch(&scratch, &[]);
    assert_eq!(github.take_requests().len(), 800);

    let stored = Stored::of(&scratch);
    let oldest = stored.jobs[0].id / 10_000;
    assert!(oldest < 780, "only reached run {oldest}");
    assert_eq!(stored.jobs.len() as u64, (901 - oldest) * 219);
    let logs = stored.logs();
    let failed = stored.jobs.iter().filter(|job| job.outcome == Outcome::Failed);
    assert!(failed.filter(|job| job.id / 10_000 > oldest + 1).all(|job| logs.contains(&job.id)));

    let report = scratch.report(&["report"]);
    assert_eq!((report.coverage.partial, report.jobs.len()), (true, stored.jobs.len()));
    let [family] = &report.families[..] else { panic!("{:#?}", report.families) };
    assert_eq!(family.tests, ["tests/test_lib.py::test_sum"]);
    assert_eq!(family.jobs.len() as u32, report.coverage.failed_logs);
}
