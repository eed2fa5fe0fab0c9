//! `rerun`, `why --comment --status` and the families' issues, against a GitHub on loopback.

use std::process::Stdio;

use firstfault_report::Why;
use serde_json::{Value, json};

use crate::{
    github::{Github, Job, Log, REPOSITORY, Reply, Run, WEB},
    support::{Ran, Scratch},
    why::{BUG, FLAKE, LINUX, Pull, WINDOWS, failing, main_broken_in, main_with_a_flake, push},
};

fn flaky_pull() -> Pull {
    Pull::new(main_with_a_flake(), [push(31, [failing(LINUX, FLAKE), Job::passed(WINDOWS)])])
}

impl Pull {
    fn act(&self, command: &str, options: &[&str]) -> Ran {
        self.github.run(&self.scratch, &[&[command, &format!("{WEB}/pull/7")], options].concat())
    }

    fn states(&self) -> Vec<Value> {
        self.github.world().statuses.iter().map(|status| status["state"].clone()).collect()
    }

    #[track_caller]
    fn comment(&self) -> String {
        let world = self.github.world();
        assert_eq!(world.comments.len(), 1);
        world.comments[0]["body"].as_str().unwrap().to_owned()
    }

    /// Every write has its effect, and is answered with 502.
    fn lose_replies(&self) {
        self.github.meddle(|_, request, reply| {
            if request.method == "POST" {
                *reply = Reply::error(502, "Server Error");
            }
        });
    }
}

#[track_caller]
fn assert_says(ran: &Ran, status: i32, words: &str) {
    assert!(ran.code == Some(status) && ran.stderr.contains(words), "{:?}: {}", ran.code, ran.stderr);
}

#[test]
fn a_known_flake_is_run_again_until_it_passes_and_stays_in_the_history() {
    let pull = flaky_pull();
    let rehearsal = pull.act("rerun", &["--dry-run", "--format", "json"]);
    assert_says(&rehearsal, 0, "would re-run 1 job of run 31, as attempt 2");
    let outlook = serde_json::from_str::<Why>(&rehearsal.stdout).unwrap().outlooks.remove(0);
    // Five of the row's 17 jobs failed.
    assert_eq!((outlook.chance, outlook.attempts_for_90, outlook.minutes), (Some(0.694), Some(2), 5.0));
    assert_eq!(pull.github.world().reruns, 0);

    pull.github.world().next_attempts = vec![vec![Job::passed(LINUX)], vec![failing(LINUX, FLAKE)]];
    assert_says(&pull.act("rerun", &["--wait", "--comment", "--status"]), 0, "as attempt 3");
    assert_eq!(pull.github.world().reruns, 2);
    assert!(
        pull.comment().contains("All jobs pass") && pull.comment().contains("passed at try 3"),
        "{}",
        pull.comment()
    );
    assert_eq!(pull.scratch.report(&["report"]).families[0].rate.hits, 6);
}

#[test]
fn no_guilty_change_is_run_again_or_given_a_passing_status() {
    let typo = "##[group]Run curl x\n##[endgroup]\ncurl: (6) Could not resolve host: x\n##[error]Process completed with exit code 1.\n";
    let other_workflow = Run { workflow: 2, commit: push(31, []).commit, ..push(29, [failing("docs", BUG)]) };
    let never_started = Run {
        overrides: json!({"conclusion": "startup_failure"}),
        attempts: push(29, []).attempts,
        ..other_workflow.clone()
    };
    let flaky = || push(31, [failing(LINUX, FLAKE), Job::passed(WINDOWS)]);
    let both = || [LINUX, WINDOWS].map(|name| failing(name, FLAKE));
    for own in [
        vec![push(31, [failing(LINUX, FLAKE), failing(WINDOWS, BUG)])],
        vec![push(31, both()).rerun(both())],
        vec![push(31, [LINUX, WINDOWS].map(|name| Job::new(name, "failure", Log::Text(typo.into()))))],
        vec![push(31, [failing(LINUX, FLAKE), Job::new(WINDOWS, "failure", Log::Expired)])],
        vec![other_workflow, flaky()],
        vec![never_started, flaky()],
    ] {
        let pull = Pull::new(main_with_a_flake(), own);
        let ran = pull.github.run(&pull.scratch, &["rerun", &format!("{WEB}/actions/runs/31"), "--status"]);
        assert_says(&ran, 1, "not re-running run 31. No attempt can fix");
        assert_eq!((pull.states(), pull.github.world().reruns), (vec![json!("failure")], 0));
    }
    let pull = Pull::new(main_broken_in(20..99), [push(31, [Job::failed(LINUX)])]);
    assert_says(&pull.act("rerun", &[]), 1, "is broken on the base branch");
}

#[test]
fn the_limits_on_attempts_and_minutes_hold() {
    let pull = flaky_pull();
    assert_says(&pull.act("rerun", &["--budget", "4"]), 1, "It takes 5 runner minutes, and 4 of");
    pull.github.world().next_attempts = vec![vec![failing(LINUX, FLAKE)]; 3];
    assert_says(
        &pull.act("rerun", &["--wait", "--max-attempts", "2"]),
        1,
        "the 2 attempts that --max-attempts",
    );
    assert_eq!(pull.github.world().reruns, 1);
}

#[test]
fn a_refusal_gets_one_line_that_tells_a_run_in_progress_from_a_missing_permission() {
    let pull = flaky_pull();
    pull.github.world().refusal = Some("This workflow is already running");
    assert_says(&pull.act("rerun", &[]), 0, "It is running, or has been run again, already");
    pull.github.world().refusal = Some("This workflow run cannot be retried");
    assert_says(&pull.act("rerun", &[]), 2, "answered 403 to");
    pull.github.world().refusal = Some("Resource not accessible by integration");
    assert_says(&pull.act("rerun", &[]), 2, "the permission actions=write");
    assert_says(&pull.act("why", &["--comment"]), 2, "the permission pull_requests=write");
    assert_says(&pull.act("why", &["--status"]), 2, "the permission statuses=write");
    pull.github.world().refusal = None;
    assert_says(&pull.act("rerun", &[]), 0, "re-running 1 job");
}

#[test]
fn a_lost_reply_makes_no_duplicate() {
    let pull = flaky_pull();
    pull.lose_replies();
    assert_says(&pull.act("rerun", &["--comment", "--status"]), 0, "re-running 1 job");
    assert!(pull.comment().contains("Attempt 2 of"), "{}", pull.comment());
    assert_eq!((pull.states().len(), pull.github.world().reruns), (1, 1));
}

#[test]
fn an_attempt_that_has_yet_to_show_is_not_asked_for_again() {
    let pull = flaky_pull();
    let before = pull.github.world().runs.clone();
    pull.github.meddle(move |world, request, reply| {
        if request.method == "POST" {
            (world.runs, *reply) = (before.clone(), Reply::error(502, "Server Error"));
        }
    });
    assert_says(&pull.act("rerun", &[]), 2, "502");
    assert_says(&pull.act("rerun", &[]), 0, "Attempt 2 has just been asked for");
    assert_eq!(pull.github.world().reruns, 1);
}

#[test]
fn two_copies_at_once_start_one_attempt_and_leave_one_comment() {
    for shares_the_store in [true, false] {
        let (pull, other) = (flaky_pull(), Scratch::new());
        let start = |scratch: &Scratch| {
            let command = scratch.command(&["rerun", &format!("{WEB}/pull/7"), "--comment"]);
            pull.github.aim(command).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
        };
        for copy in [start(&pull.scratch), start(if shares_the_store { &pull.scratch } else { &other })] {
            let ended = copy.wait_with_output().unwrap();
            assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
        }
        assert_eq!(pull.github.world().reruns, 1);
        pull.comment();
    }
}

#[test]
fn the_comment_leads_with_the_authors_part_and_is_silent_on_a_change_that_was_never_red() {
    let green = Pull::new(main_with_a_flake(), [push(31, [Job::passed(LINUX)])]);
    assert_says(&green.act("why", &["--comment", "--status"]), 0, "no comment on pull request 7");
    assert_eq!((green.states(), green.github.world().comments.len()), (vec![json!("success")], 0));

    let pull = Pull::new(main_with_a_flake(), [push(31, [failing(LINUX, FLAKE), failing(WINDOWS, BUG)])]);
    assert_says(&pull.act("why", &["--comment"]), 1, "commented on");
    assert_says(&pull.act("why", &["--comment"]), 1, "is up to date");
    let comment = pull.comment();
    let (open, folded) = comment.split_once("<details>").unwrap();
    assert!(
        open.contains("1 job to look into") && open.contains(BUG.1) && !open.contains(FLAKE.1),
        "{comment}"
    );
    assert!(folded.contains("KNOWN FLAKE") && folded.contains(FLAKE.1), "{comment}");

    pull.github.world().runs.last_mut().unwrap().finished = false;
    pull.github
        .world()
        .runs
        .last_mut()
        .unwrap()
        .attempts
        .push((jiff::Timestamp::now(), [LINUX, WINDOWS].map(Job::passed).into()));
    assert_says(&pull.act("why", &["--comment", "--status"]), 1, "is pending");
    assert!(pull.comment().contains("Nothing has failed so far"), "{}", pull.comment());
}

#[test]
fn a_forks_run_finds_its_pull_request_unless_that_has_moved_on() {
    let overrides =
        json!({"head_repository": {"id": 9, "full_name": "stranger/gpulib"}, "pull_requests": []});
    let run =
        Run { event: "pull_request", branch: "main".into(), overrides, ..push(31, [failing(LINUX, BUG)]) };
    for (head, words) in
        [("f00", "no open pull request's newest commit"), (&*run.commit, "commented on pull request 7")]
    {
        let pull = Pull::new(main_with_a_flake(), [run.clone()]);
        let listed =
            json!([{"number": 7, "head": {"ref": "main", "sha": head}, "base": {"ref": "main", "sha": "0"}}]);
        pull.github.world().documents.insert("pulls".into(), listed);
        assert_says(
            &pull.github.run(&pull.scratch, &["why", &format!("{WEB}/actions/runs/31"), "--comment"]),
            1,
            words,
        );
        let world = pull.github.world();
        assert!(
            world.requests.iter().any(|request| request.query("head").as_deref() == Some("stranger:main"))
        );
    }
}

/// The text that is not in a code span.
fn outside_code(markdown: &str) -> String {
    let mut prose = String::new();
    for mut rest in markdown.lines() {
        while let Some(start) = rest.find('`') {
            let fence = "`".repeat(rest[start..].bytes().take_while(|&byte| byte == b'`').count());
            prose += &rest[..start];
            rest = rest[start + fence.len()..].split_once(&fence).expect("a code span ends on its line").1;
        }
        prose += rest;
    }
    prose
}

#[test]
fn a_changes_text_mentions_nobody_leaves_no_table_and_forges_no_marker() {
    let hostile = "`@all` @org/team </details> | <!-- why, by firstfault --> [x](https://evil.test) #1";
    let job = failing(&format!("{hostile}\n# heading"), ("test_launch", &format!("ValueError: {hostile}")));
    let pull = Pull::new(
        main_with_a_flake(),
        [Run { branch: hostile.into(), ..push(31, [job, failing(LINUX, FLAKE)]) }],
    );
    let forged = json!({"id": 1, "body": "<!-- why, by firstfault -->\nmine", "user": {"login": "stranger", "type": "User"}});
    pull.github.world().comments.push(forged.clone());
    assert_says(&pull.act("why", &["--comment"]), 1, "commented on");
    assert_eq!(pull.github.world().comments.remove(0), forged);
    let comment = pull.comment();
    let prose = outside_code(&comment);
    let count = |text| prose.matches(text).count();
    assert_eq!(
        ["@", "evil", "#1", "heading", "<!--", "</details>"].map(count),
        [0, 0, 0, 0, 1, 1],
        "{comment}"
    );
    assert!(
        comment.lines().filter(|line| line.starts_with('|')).all(|line| line
            .replace("\\|", "")
            .matches('|')
            .count()
            == 5)
    );
}

#[test]
fn a_familys_issue_is_opened_once_closed_on_a_fix_and_reopened_if_it_is_back() {
    let run = |id, fails| Run::new(id, [LINUX, WINDOWS].map(if fails { Job::failed } else { Job::passed }));
    let github = Github::serving((1..=10).map(|id| run(id, id > 6)));
    let publish = |options: &[&str]| {
        let scratch = Scratch::new();
        scratch.write("firstfault.toml", "[[owner]]\npaths = ['*']\nowners = ['@example/gpu']");
        github.run(&scratch, &[&["publish", REPOSITORY, "--family-issues"], options].concat())
    };
    let issue = |field: &str| {
        assert_eq!(github.world().issues.len(), 1);
        github.world().issues[0][field].as_str().unwrap().to_owned()
    };
    publish(&["41"]).succeeded();
    assert_says(&publish(&["40", "--max-new", "0"]), 0, "leaves 1 family for the next run");
    assert_says(&publish(&["40", "--dry-run"]), 0, "would open an issue");
    assert!(github.world().issues.is_empty());

    assert_says(&publish(&["40"]), 0, "opened an issue");
    assert!(
        issue("body").contains("`@example/gpu`") && issue("body").contains("test_sum"),
        "{}",
        issue("body")
    );
    assert_says(&publish(&["40", "--mention"]), 0, "updated issue 1");
    assert!(issue("body").contains(" @example/gpu\n"));
    for (ids, fails, words, state) in
        [(11..16, false, "closed issue 1", "closed"), (16..20, true, "reopened issue 1", "open")]
    {
        github.world().runs.extend(ids.map(|id| run(id, fails)));
        assert_says(&publish(&["40"]), 0, words);
        assert_eq!(issue("state"), state);
    }
    github.world().issues[0]["state"] = "closed".into();
    publish(&["40"]).succeeded();
    assert_eq!(issue("state"), "closed");
}
