use firstfault_report::answer::{Health, Measure};
use jiff::SignedDuration;

use super::{answer, assert_has, fetched};
use crate::github::{Job, Run, days_ago};

/// A run of one job, which takes five minutes, so many hours into the last 15 days.
fn run(id: u64, hour: i64, passes: bool) -> Run {
    static START: std::sync::LazyLock<jiff::Timestamp> = std::sync::LazyLock::new(|| days_ago(15));
    Run::at(
        id,
        *START + SignedDuration::from_hours(hour),
        [if passes { Job::passed } else { Job::failed }("a")],
    )
}

fn health_of(runs: Vec<Run>) -> Health {
    answer(&fetched(runs, &["--since", "20d"]).0, &["health"])
}

#[test]
fn each_figure_is_what_a_count_by_hand_gives() {
    // A push every 12 hours for two weeks. In the first week, all but every fourth fail.
    let mut runs: Vec<_> =
        (0..=28).map(|nth| run(nth as u64 + 1, 12 * nth, nth > 14 || nth % 4 == 0)).collect();
    let queued = |id, passes| Run {
        event: "merge_group",
        branch: format!("gh-readonly-queue/main/pr-{id}-a"),
        ..run(id, 200, passes)
    };
    runs.extend([queued(40, true), queued(41, false), queued(42, true)]);
    // A second workflow on the commit of an entry, and a fork's `main`.
    runs.push(Run { workflow: 2, id: 43, ..queued(41, true) });
    runs.push(Run { from_fork: true, event: "pull_request", ..run(44, 300, false) });
    let (scratch, _github) = fetched(runs, &["--since", "20d"]);
    let health: Health = answer(&scratch, &["health"]);
    let [before, now] = &health.weeks[..] else { panic!("{health:?}") };

    assert_eq!(
        (before.first_attempt_passes, before.runs, now.first_attempt_passes, now.runs),
        (4, 15, 17, 19)
    );
    let fourteenths = |share: Option<f64>| (share.unwrap() * 14.0).round();
    assert_eq!((fourteenths(before.green), fourteenths(now.green)), (4.0, 13.0));
    assert_eq!(
        (before.mends, before.hours_to_mend, now.mends, now.hours_to_mend),
        (3, Some(36.0), 1, Some(24.0))
    );
    assert_eq!((now.ejections, now.queue_entries), (1, 3));
    assert_eq!([before.hours_lost, before.hours].map(|hours| (hours * 12.0).round()), [11.0, 15.0]);
    assert_eq!(health.better, [Measure::Green, Measure::FirstAttempts, Measure::HoursLost]);

    assert_has(
        &scratch.run(&["health"]).succeeded().stdout,
        &["Better than the week before", "89%, 17 of 19"],
    );
    for format in ["markdown", "html"] {
        let page = scratch.run(&["report", "--format", format]).succeeded().stdout;
        assert!(page.find("17 of 19").unwrap() < page.find("test_sum").unwrap(), "{page}");
    }
    assert_eq!(scratch.report(&["report"]).health, Some(health));
}

#[test]
fn a_re_run_mends_its_own_commit_but_not_a_newer_one() {
    let mended = health_of(vec![run(1, 0, true), run(2, 10, false).rerun([Job::passed("a")])]);
    assert_eq!((mended.weeks[0].hours_to_mend, mended.red_since), (Some(1.0), None));
    assert_eq!((mended.weeks[0].first_attempt_passes, mended.weeks[0].runs), (1, 2));

    let late = run(2, 10, false).rerun([Job::failed("a")]).rerun([Job::passed("a")]);
    let still_red = health_of(vec![run(1, 0, true), late, run(3, 11, false)]);
    assert!(still_red.red_since.is_some() && still_red.weeks[0].mends == 0, "{still_red:?}");
}

#[test]
fn a_timeout_turns_the_branch_red_and_a_cancellation_does_not() {
    for (message, is_red) in [
        ("The job has exceeded the maximum execution time of 1h0m0s", true),
        ("The run was canceled by @a.", false),
    ] {
        let mut stopped = run(2, 10, true);
        stopped.attempts[0].1 = vec![Job { conclusion: "cancelled", ..Job::passed("a") }.annotated(message)];
        assert_eq!(health_of(vec![run(1, 0, true), stopped]).red_since.is_some(), is_red, "{message}");
    }
}

#[test]
fn a_red_workflow_that_never_runs_again_stops_counting_after_a_week() {
    let mut runs: Vec<_> = (1..=14).map(|day| run(day as u64, 24 * day, true)).collect();
    runs.push(Run { workflow: 2, ..run(20, 0, false) });
    let health = health_of(runs);
    assert_eq!(
        health.weeks.iter().map(|week| (week.green, week.mends)).collect::<Vec<_>>(),
        [(Some(0.0), 0), (Some(1.0), 0)]
    );
}
