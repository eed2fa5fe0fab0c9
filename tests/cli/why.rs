//! `why`, against a GitHub on loopback that has pull requests.

use firstfault_report::{Ruling, State, Why};
use serde_json::json;

use crate::{
    github::{Github, Job, Log, Run, WEB, job_id, pytest_log},
    support::Scratch,
};

pub const LINUX: &str = "test (linux)";
pub const WINDOWS: &str = "test (windows)";
pub const FLAKE: (&str, &str) = ("test_copy", "TimeoutError: no reply from the peer");
pub const BUG: (&str, &str) = ("test_launch", "ValueError: bad grid");

pub fn failing(name: &str, failure: (&str, &str)) -> Job {
    Job::new(name, "failure", pytest_log(Some(failure)))
}

/// A job whose log is another's with one piece of text replaced.
fn edited(job: Job, from: &str, to: &str) -> Job {
    let Log::Text(text) = &job.log else { panic!("{job:?} has no log") };
    assert!(text.contains(from), "{from:?} is not in: {text}");
    Job { log: Log::Text(text.replace(from, to).into()), ..job }
}

fn green(id: u64) -> Run {
    Run::new(id, [LINUX, WINDOWS].map(Job::passed))
}

/// Twelve commits on `main`, with even ids. Every third one meets [`FLAKE`], and passes when it is run again.
pub fn main_with_a_flake() -> Vec<Run> {
    let flaky = |id| Run::new(id, [failing(LINUX, FLAKE), Job::passed(WINDOWS)]).rerun([Job::passed(LINUX)]);
    (1..=12).map(|nth| if nth % 3 == 0 { flaky(2 * nth) } else { green(2 * nth) }).collect()
}

/// Twelve commits on `main`, with even ids, of which these fail in `test_sum`.
pub fn main_broken_in(ids: std::ops::Range<u64>) -> Vec<Run> {
    let run =
        |id| if ids.contains(&id) { Run::new(id, [LINUX, WINDOWS].map(Job::failed)) } else { green(id) };
    (1..=12).map(|nth| run(2 * nth)).collect()
}

pub fn push(id: u64, jobs: impl IntoIterator<Item = Job>) -> Run {
    Run { branch: "pull-request/7".into(), ..Run::new(id, jobs) }
}

/// Pull request 7, whose newest run is the last one, and an empty store.
pub struct Pull {
    pub github: Github,
    pub scratch: Scratch,
}

impl Pull {
    pub fn new(mut runs: Vec<Run>, own: impl IntoIterator<Item = Run>) -> Self {
        let base = json!({"sha": runs.last().map_or("0", |run| &run.commit), "ref": "main"});
        runs.extend(own);
        let head = json!({"sha": runs.last().unwrap().commit, "ref": "feature"});
        let github = Github::serving(runs);
        let pull = json!({"title": "Add <b>grids</b> for @all", "html_url": format!("{WEB}/pull/7"), "head": head, "base": base});
        github.world().documents.insert("pulls/7".into(), pull);
        Self { github, scratch: Scratch::new() }
    }

    fn ask(&self, path: &str, options: &[&str]) -> crate::support::Ran {
        self.github.run(&self.scratch, &[&["why", &format!("{WEB}/{path}")], options].concat())
    }

    fn answer(&self, path: &str, options: &[&str]) -> (i32, Why) {
        let ran = self.ask(path, &[options, &["--format", "json"]].concat());
        (ran.code.unwrap(), serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr)))
    }

    fn rulings(&self, path: &str) -> (i32, Vec<Ruling>) {
        let (status, why) = self.answer(path, &[]);
        (status, why.jobs.iter().map(|job| job.ruling).collect())
    }
}

#[test]
fn a_known_flake_passes_the_gate_even_with_an_empty_store() {
    let pull = Pull::new(main_with_a_flake(), [push(31, [failing(LINUX, FLAKE), Job::passed(WINDOWS)])]);
    assert_eq!(pull.rulings("pull/7"), (0, vec![Ruling::KnownFlake]));
    assert_eq!(pull.rulings("actions/runs/31"), (0, vec![Ruling::KnownFlake]));

    pull.github.take_requests();
    assert_eq!(pull.answer("pull/7", &["--no-fetch"]).1.jobs[0].ruling, Ruling::KnownFlake);
    assert!(
        pull.github.take_requests().iter().all(|path| !path.contains("workflows") && !path.ends_with("logs"))
    );
}

#[test]
fn a_new_failure_beside_a_known_flake_is_new() {
    let both = edited(failing(LINUX, FLAKE), "test_launch PASSED", "test_launch FAILED");
    let summary = format!("{}\nFAILED tests/test_lib.py::{} - {}", FLAKE.1, BUG.0, BUG.1);
    let pull =
        Pull::new(main_with_a_flake(), [push(31, [edited(both, FLAKE.1, &summary), Job::passed(WINDOWS)])]);
    let (status, why) = pull.answer("pull/7", &[]);
    let faults: Vec<_> = why.jobs[0].faults.iter().map(|fault| fault.ruling).collect();
    assert_eq!(
        (status, why.jobs[0].ruling, &faults[..]),
        (1, Ruling::New, &[Ruling::New, Ruling::KnownFlake][..])
    );

    let text = pull.ask("pull/7", &[]).stdout;
    assert!(
        text.contains("1 of 2 jobs did not pass: 1 new.") && text.contains("NEW  test (linux)"),
        "{text}"
    );
    assert!(pull.ask("pull/7", &["--format", "markdown"]).stdout.contains("`@all`"));
    assert!(pull.ask("pull/7", &["--format", "html"]).stdout.contains("Add &lt;b&gt;grids"));
}

#[test]
fn a_flake_that_the_pull_request_brought_does_not_vouch_for_itself() {
    let earlier = push(27, [failing(LINUX, BUG)]).rerun([Job::passed(LINUX)]);
    let pull = Pull::new(main_with_a_flake(), [earlier, push(31, [failing(LINUX, BUG)])]);
    assert_eq!(pull.rulings("pull/7"), (1, vec![Ruling::New]));
}

#[test]
fn a_known_flake_that_now_fails_every_time_is_new() {
    let both = || [LINUX, WINDOWS].map(|name| failing(name, FLAKE));
    let pull = Pull::new(main_with_a_flake(), [push(31, both()).rerun(both()).rerun(both())]);
    assert_eq!(pull.rulings("pull/7"), (1, vec![Ruling::New; 2]));
}

#[test]
fn a_gate_job_and_a_fail_fast_cancellation_are_consequences() {
    let script = "##[group]Run exit 1\nexit 1\n##[endgroup]\n##[error]Process completed with exit code 1.\n";
    let gate = Job::new("Check job status", "failure", Log::Text(script.into()));
    let cancelled =
        Job::new(WINDOWS, "cancelled", Log::Text("##[error]The operation was canceled.\n".into()))
            .annotated(r#"The strategy configuration was canceled because "test.linux" failed"#);
    let pull = Pull::new(main_with_a_flake(), [push(31, [failing(LINUX, FLAKE), cancelled, gate])]);
    assert_eq!(
        pull.rulings("pull/7"),
        (0, vec![Ruling::KnownFlake, Ruling::Consequence, Ruling::Consequence])
    );
}

#[test]
fn a_lost_runner_is_infrastructure_and_a_lost_log_is_unknown() {
    let lost = Job::new(LINUX, "failure", Log::Lost)
        .annotated("The self-hosted runner lost communication with the server.");
    let pull = Pull::new(main_with_a_flake(), [push(31, [lost, Job::new(WINDOWS, "failure", Log::Expired)])]);
    assert_eq!(pull.rulings("pull/7"), (1, vec![Ruling::Unknown, Ruling::Infrastructure]));
    assert_eq!(
        pull.rulings(&format!("actions/runs/31/job/{}", job_id(31, 1, 0))),
        (0, vec![Ruling::Infrastructure])
    );
}

#[test]
fn what_the_base_branch_has_is_not_the_pull_requests_but_is_new_where_it_began() {
    let pull = Pull::new(main_broken_in(20..99), [push(31, [Job::failed(LINUX)])]);
    assert_eq!(pull.rulings("pull/7"), (0, vec![Ruling::BrokenOnBase]));
    assert_eq!(pull.rulings("actions/runs/20"), (1, vec![Ruling::New; 2]));
    assert_eq!(pull.rulings("actions/runs/24"), (0, vec![Ruling::BrokenOnBase; 2]));
}

#[test]
fn a_stale_base_is_told_from_a_bug_that_is_back() {
    let pull = Pull::new(main_broken_in(12..18), [push(31, [Job::failed(LINUX)])]);
    assert_eq!(pull.rulings("pull/7"), (1, vec![Ruling::Unknown]));
    let comparison = format!("compare/{}...{}", green(18).commit, green(31).commit);
    for (status, expected) in
        [("diverged", (0, vec![Ruling::BrokenOnBase])), ("ahead", (1, vec![Ruling::New]))]
    {
        pull.github.world().documents.insert(comparison.clone(), json!({"status": status}));
        assert_eq!(pull.rulings("pull/7"), expected);
    }
}

#[test]
fn a_forks_main_is_not_the_base_branch() {
    let fork = |id| Run {
        event: "pull_request",
        from_fork: true,
        ..Run::new(id, [LINUX, WINDOWS].map(Job::failed))
    };
    let pull = Pull::new(main_broken_in(0..0), [27, 29, 31].map(fork));
    assert_eq!(pull.rulings("pull/7"), (1, vec![Ruling::New; 2]));
}

#[test]
fn only_the_newest_attempt_counts_unless_the_link_names_another() {
    let pull = Pull::new(main_with_a_flake(), [push(31, [failing(LINUX, BUG)]).rerun([Job::passed(LINUX)])]);
    assert_eq!(pull.rulings("pull/7"), (0, vec![]));
    assert_eq!(pull.rulings("actions/runs/31/attempts/1"), (1, vec![Ruling::New]));
    pull.ask("actions/runs/31/attempts/5", &[]).refused(&["no attempt 5"]);
}

#[test]
fn with_no_history_nothing_is_known() {
    assert_eq!(
        Pull::new(Vec::new(), [push(31, [Job::failed(LINUX)])]).rulings("pull/7"),
        (1, vec![Ruling::Unknown])
    );
}

#[test]
fn a_family_is_fixed_only_by_enough_clean_jobs_that_run_its_test() {
    let check = |main: Vec<Run>, job: Job| {
        let pull = Pull::new(main, [push(31, [job])]);
        pull.github.fetch(&pull.scratch, &[]);
        let id = pull.scratch.report(&["report"]).families.remove(0).id;
        let (status, why) = pull.answer("pull/7", &["--family", &id[..4]]);
        let check = why.family.unwrap();
        (status, check.state, check.summary)
    };
    let skipping = edited(Job::passed(LINUX), "test_sum PASSED", "test_sum SKIPPED");
    assert_eq!(
        check(main_broken_in(20..99), Job::passed(LINUX)),
        (0, State::Fixed, "0 of 1 job; 1.0 expected. That proves a fix.".into())
    );
    assert_eq!(check(main_broken_in(20..99), skipping).1, State::Silenced);
    assert_eq!(check(main_broken_in(20..99), Job::failed(LINUX)).0, 1);
    let (_, state, summary) = check(main_with_a_flake(), Job::passed(LINUX));
    assert!(state == State::Quiet && summary.starts_with("0 of 1 job; 0.1 expected."), "{summary}");
}

#[test]
fn a_bad_link_an_unknown_family_and_a_pull_request_without_runs_each_get_one_line() {
    Scratch::new().run(&["why", "example/gpulib"]).refused(&["example/gpulib"]);
    let pull = Pull::new(main_with_a_flake(), [push(31, [Job::passed(LINUX)])]);
    pull.ask("pull/7", &["--no-fetch", "--family", "zz"]).refused(&["zz", "firstfault report"]);
    pull.github.world().runs.pop();
    pull.ask("pull/7", &[]).refused(&["no job has finished"]);
}

#[test]
fn a_run_that_never_started_or_has_not_finished_clears_nothing() {
    let overrides = json!({"conclusion": "startup_failure"});
    let pull = Pull::new(main_with_a_flake(), [Run { overrides, ..push(31, []) }]);
    assert_eq!(pull.rulings("pull/7"), (1, vec![Ruling::New]));
    let pull = Pull::new(main_with_a_flake(), [Run { finished: false, ..push(31, [Job::passed(LINUX)]) }]);
    assert_eq!(pull.rulings("pull/7"), (1, vec![Ruling::Unknown]));
}

#[test]
fn a_pull_requests_runs_in_the_merge_queue_are_its_own() {
    let pull = Pull::new(main_with_a_flake(), [push(31, [Job::passed(LINUX)])]);
    for (id, number) in [(33, 70), (35, 7)] {
        let branch = format!("gh-readonly-queue/main/pr-{number}-abc");
        pull.github.world().runs.push(Run {
            branch,
            event: "merge_group",
            ..Run::new(id, [failing(LINUX, BUG)])
        });
        assert_eq!(pull.rulings("pull/7").0, i32::from(number == 7));
    }
}

#[test]
fn a_runs_link_is_judged_against_the_branch_that_it_is_meant_for() {
    let mut runs = main_broken_in(0..0);
    runs.extend([25, 27].map(|id| Run { branch: "release".into(), ..Run::new(id, [Job::failed(LINUX)]) }));
    for (base, ruling) in [("release", Ruling::BrokenOnBase), ("main", Ruling::New)] {
        let pulls =
            json!([{"head": {"ref": "pull-request/7", "sha": "1"}, "base": {"ref": base, "sha": "2"}}]);
        let own = Run {
            event: "pull_request",
            overrides: json!({"pull_requests": pulls}),
            ..push(31, [Job::failed(LINUX)])
        };
        assert_eq!(Pull::new(runs.clone(), [own]).rulings("actions/runs/31").1, [ruling]);
    }
}

#[test]
fn a_change_from_before_a_bug_proves_no_fix() {
    let own = Run { event: "pull_request", ..push(11, [Job::passed(LINUX)]) };
    let pull = Pull::new(main_broken_in(20..99), [own]);
    pull.github.fetch(&pull.scratch, &[]);
    let id = pull.scratch.report(&["report"]).families.remove(0).id;
    let (status, why) = pull.answer("pull/7", &["--family", &id]);
    assert_eq!((status, why.family.unwrap().of), (1, 0));
}

#[test]
fn an_attempt_that_stops_short_does_not_erase_a_new_failure() {
    let lost = Job::new(LINUX, "failure", Log::Lost)
        .annotated("The self-hosted runner lost communication with the server.");
    let pull = Pull::new(main_with_a_flake(), [push(31, [failing(LINUX, BUG)]).rerun([lost])]);
    assert_eq!(pull.rulings("pull/7"), (1, vec![Ruling::New]));
}

#[test]
fn a_job_that_fail_fast_cancelled_answers_for_the_tests_that_it_had_failed() {
    let cancelled = Job { conclusion: "cancelled", ..failing(WINDOWS, BUG) }
        .annotated(r#"The strategy configuration was canceled because "test.linux" failed"#);
    let pull = Pull::new(main_with_a_flake(), [push(31, [failing(LINUX, FLAKE), cancelled])]);
    assert_eq!(pull.rulings("pull/7"), (1, vec![Ruling::New, Ruling::KnownFlake]));
}

#[test]
fn pull_requests_that_are_stacked_on_a_guilty_one_do_not_vouch_for_it() {
    let child = |id| Run { branch: format!("child-{id}"), ..Run::new(id, [failing(LINUX, BUG)]) };
    let pull = Pull::new(main_with_a_flake(), [child(27), child(29), push(31, [failing(LINUX, BUG)])]);
    assert_eq!(pull.rulings("pull/7"), (1, vec![Ruling::New]));
}

#[test]
fn a_flake_that_strikes_every_push_is_new() {
    let pull = Pull::new(main_with_a_flake(), (26..34).map(|id| push(id, [failing(LINUX, FLAKE)])));
    assert_eq!(pull.rulings("pull/7"), (1, vec![Ruling::New]));
}
