//! `publish`: the summary, the annotations and the issue.

use std::fs;

use serde_json::{Value, json};

use crate::{
    fetch::history,
    github::{Delivery, Github, Job, REPOSITORY, Reply, Run, pytest_log},
    support::{Ran, Scratch},
};

fn fetched() -> (Scratch, Github) {
    let (scratch, github) = (Scratch::new(), Github::serving(history(8)));
    github.fetch(&scratch, &[]);
    (scratch, github)
}

fn publish(github: &Github, scratch: &Scratch) -> Ran {
    github.run(scratch, &["publish", "--issue"])
}

/// A run in which `test_launch` fails, as it has not before.
pub fn run_with_new_failure(id: u64, error: &str) -> Run {
    Run::new(id, [Job::new("test (linux)", "failure", pytest_log(Some(("test_launch", error))))])
}

pub fn only_issue(github: &Github) -> Value {
    let issues = github.world().issues.clone();
    assert_eq!(issues.len(), 1, "{issues:#?}");
    issues[0].clone()
}

#[test]
fn without_a_workflow_or_an_issue_it_prints_the_summary_and_asks_nothing() {
    let (scratch, github) = fetched();
    github.take_requests();
    let first = github.run(&scratch, &["publish"]).succeeded().stdout;
    assert!(first.contains("test_sum") && !first.contains("## Since") && !first.contains("::warning"));
    assert!(github.run(&scratch, &["publish"]).stdout.contains("Nothing is new, worse or fixed."));
    assert!(github.take_requests().is_empty());
}

#[test]
fn a_dry_run_changes_nothing() {
    let (scratch, github) = fetched();
    let ran =
        github.run(&scratch, &["publish", "--issue", "--dry-run", "--summary", "summary.md"]).succeeded();
    assert!(ran.stdout.contains("test_sum") && ran.stderr.contains("would create the issue"));
    assert!(github.world().requests.iter().all(|request| request.method == "GET"));
    assert!(!scratch.path("summary.md").exists());
    assert!(!github.run(&scratch, &["publish"]).stdout.contains("## Since"));
}

#[test]
fn the_issue_leads_with_the_news_even_from_a_new_store() {
    let (scratch, github) = fetched();
    publish(&github, &scratch).succeeded();
    github.world().runs.push(run_with_new_failure(9, "ValueError: bad grid"));
    let cold = Scratch::new();
    github.fetch(&cold, &[]);
    assert!(publish(&github, &cold).succeeded().stderr.contains("updated issue 1"));

    let issue = only_issue(&github);
    let lines: Vec<_> = issue["body"].as_str().unwrap().lines().filter(|line| !line.is_empty()).collect();
    assert!(lines[1].starts_with("## Since ") && lines[3].starts_with("## "), "{lines:#?}");
    assert!(lines[2].starts_with("- **New:**") && lines[2].contains("test_launch"));
}

#[test]
fn a_closed_issue_is_reopened_only_by_bad_news() {
    let (scratch, github) = fetched();
    publish(&github, &scratch).succeeded();
    github.world().issues[0]["state"] = "closed".into();
    github.world().issues[0]["title"] = "Ours now".into();
    publish(&github, &scratch).succeeded();
    assert_eq!(only_issue(&github)["state"], "closed");

    github.world().runs.push(run_with_new_failure(9, "ValueError: bad grid"));
    github.fetch(&scratch, &[]);
    publish(&github, &scratch).succeeded();
    let issue = only_issue(&github);
    assert_eq!((&issue["state"], &issue["title"]), (&json!("open"), &json!("Ours now")));
}

#[test]
fn an_issue_that_people_have_edited_is_still_the_issue() {
    let (scratch, github) = fetched();
    publish(&github, &scratch).succeeded();
    let body = || only_issue(&github)["body"].as_str().unwrap().to_owned();
    let annotated = format!("Start with the first one.\r\n\r\n{}", body());
    github.world().issues[0]["body"] = annotated.into();
    let cold = Scratch::new();
    github.fetch(&cold, &[]);
    publish(&github, &cold).succeeded();
    assert!(body().starts_with("Start with the first one.\r\n\r\n<!-- firstfault"));
    assert!(body().contains("Nothing is new") && body().matches("<!-- firstfault").count() == 1);

    github.world().issues[0]["body"] = Value::Null;
    publish(&github, &scratch).succeeded();
    assert!(body().starts_with("<!-- firstfault"));
}

#[test]
fn the_new_number_of_a_transferred_issue_is_not_written_to() {
    let (scratch, github) = fetched();
    publish(&github, &scratch).succeeded();
    let mut transferred = only_issue(&github);
    transferred["number"] = 2.into();
    github.world().issues[0]["body"] = Value::Null;
    github.world().create_issue(&json!({"body": "Unrelated"}));
    github.meddle(move |_, request, reply| {
        if request.path().ends_with("/issues/1") {
            *reply = Reply::json(transferred.clone());
        }
    });
    assert!(publish(&github, &scratch).succeeded().stderr.contains("created issue 3"));
    assert_eq!(github.world().issues[1]["body"], "Unrelated");
}

#[test]
fn a_creation_that_seems_to_fail_is_not_repeated() {
    let faults: [fn(&mut Reply); 2] =
        [|reply| *reply = Reply::error(502, "Server Error"), |reply| reply.delivery = Delivery::CutOff];
    for fault in faults {
        let (scratch, github) = fetched();
        // The listing lags behind the write, too.
        let mut stale_listings = 0;
        github.meddle(move |_, request, reply| {
            match (&*request.method, request.path().ends_with("/issues")) {
                ("POST", _) => {
                    stale_listings = 3;
                    fault(reply);
                }
                (_, true) if stale_listings > 0 => {
                    stale_listings -= 1;
                    *reply = Reply::json(json!([]));
                }
                _ => {}
            }
        });
        assert!(publish(&github, &scratch).succeeded().stderr.contains("created issue 1"));
        only_issue(&github);
    }
}

#[test]
fn trouble_with_the_issue_is_explained_and_spares_the_summary() {
    for (status, advice) in [(502, "may not have been created"), (403, "issues=write"), (410, "turn them on")]
    {
        let (scratch, github) = fetched();
        github.meddle(move |world, request, reply| {
            if request.method == "POST" {
                world.issues.clear();
                *reply = Reply::error(status, "No");
            }
        });
        let ran = publish(&github, &scratch);
        ran.refused(&[advice]);
        assert!(ran.stdout.contains("test_sum"));
        assert_eq!(github.world().requests.iter().filter(|request| request.method == "POST").count(), 1);
    }
}

#[test]
fn the_issue_is_told_from_lookalikes_and_found_among_hundreds() {
    let (scratch, github) = fetched();
    let (marker, stranger) = ("<!-- firstfault {} -->", json!({"login": "stranger", "type": "User"}));
    github.world().create_issue(&json!({"body": marker, "user": stranger}));
    github.world().create_issue(&json!({"body": marker, "pull_request": {}}));
    github.world().create_issue(&json!({"body": format!("Quoting {marker}")}));
    assert!(publish(&github, &scratch).succeeded().stderr.contains("created issue 4"));

    for _ in 0..450 {
        github.world().create_issue(&json!({"body": null}));
    }
    let cold = Scratch::new();
    github.fetch(&cold, &[]);
    assert!(publish(&github, &cold).succeeded().stderr.contains("updated issue 4"));
}

#[test]
fn an_issue_is_created_through_a_rename() {
    let (scratch, github) = fetched();
    github.world().former_name = Some(REPOSITORY);
    github.world().name = "example/renamed";
    github.run(&scratch, &["publish", "--issue", "--title", "Flakes", "--label", "ci"]).succeeded();
    let issue = only_issue(&github);
    assert_eq!((&issue["title"], &issue["labels"]), (&json!("Flakes"), &json!(["ci"])));
}

#[test]
fn a_logs_text_neither_commands_the_runner_nor_mentions_anyone() {
    let (scratch, github) = fetched();
    publish(&github, &scratch).succeeded();
    github.world().runs.push(run_with_new_failure(9, "ValueError: @team ##[add-mask]x --> <b>"));
    github.fetch(&scratch, &[]);
    let summary = scratch.write("summary.md", "Earlier text\n");
    let mut command = github.aim(scratch.command(&["publish", "--issue"]));
    let ran =
        Ran::from(command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", &summary)).succeeded();

    assert!(ran.stdout.contains("@team") && !ran.stdout.contains("##["), "{}", ran.stdout);
    assert!(ran.stdout.lines().all(|line| line.starts_with("::warning ") || line.starts_with("::error ")));
    let summary = fs::read_to_string(summary).unwrap();
    assert!(summary.starts_with("Earlier text\n## Since"));
    for text in [&summary, only_issue(&github)["body"].as_str().unwrap()] {
        let outside_code: String = text.split('`').step_by(2).collect();
        assert!(text.contains("@team") && !outside_code.contains("@team") && !outside_code.contains("<b>"));
    }
}
