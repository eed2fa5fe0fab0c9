//! A family's commits and owners, and a workflow's own name, from a GitHub on loopback.

use base64::prelude::{BASE64_STANDARD, Engine};
use firstfault_report::Report;
use serde_json::json;

use crate::{
    github::{Github, Job, Run},
    support::Scratch,
};

/// A nightly that is broken from run 7 on, with three commits since the night before.
fn serving_a_regression() -> Github {
    let run = |id| Run::new(id, [if id < 7 { Job::passed("test") } else { Job::failed("test") }]);
    let runs: Vec<_> = (1..=12).map(run).collect();
    let (good, bad) = (runs[5].commit.clone(), runs[6].commit.clone());
    let github = Github::serving(runs);
    let commit = |sha: &str, who: &str| json!({"sha": sha, "author": {"login": who}, "commit": {"message": "Tidy\n\nMore."}});
    let files = |names: &[&str]| names.iter().map(|name| json!({"filename": name})).collect::<Vec<_>>();
    let commits = [commit("aaa", "ann"), commit("bbb", "bo"), commit(&bad, "cy")];
    github.world().documents.extend([
        (
            format!("compare/{good}...{bad}"),
            json!({"commits": commits, "files": files(&["a.md", "src/lib.py"])}),
        ),
        ("compare/aaa...bbb".into(), json!({"files": files(&["src/lib.py"])})),
        ("contents/CODEOWNERS".into(), json!({"content": BASE64_STANDARD.encode("* @all\n/tests/ @qa\n")})),
    ]);
    github
}

fn fetched(github: &Github, scratch: &Scratch) -> Report {
    let ran = github.run(scratch, &["report", "example/gpulib", "--format", "json"]).succeeded();
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
fn the_commit_that_touches_the_tested_module_comes_first_and_the_store_keeps_the_answers() {
    let (github, scratch) = (serving_a_regression(), Scratch::new());
    let family = fetched(&github, &scratch).families.remove(0);
    let authors: Vec<_> = family.commits.iter().map(|commit| commit.author.as_deref().unwrap()).collect();
    assert_eq!(
        (&authors[..], &family.commits[0].touches[..]),
        (&["bo", "ann", "cy"][..], &["src/lib.py".to_owned()][..])
    );
    assert_eq!(family.owners, ["@qa"]);

    github.take_requests();
    assert_eq!(fetched(&github, &scratch).families[0], family);
    assert!(
        github.take_requests().iter().all(|path| !path.contains("compare") && !path.contains("contents"))
    );
    let text = scratch.run(&["report"]).succeeded().stdout;
    assert!(
        ["bbb Tidy by bo, which changes src/lib.py", "@qa", "look at bbb"].iter().all(|it| text.contains(it)),
        "{text}"
    );
}

#[test]
fn a_byte_order_mark_does_not_spoil_the_first_rule_of_codeowners() {
    let github = serving_a_regression();
    let marked = json!({"content": BASE64_STANDARD.encode("\u{feff}/tests/ @qa\n")});
    github.world().documents.insert("contents/CODEOWNERS".into(), marked);
    assert_eq!(fetched(&github, &Scratch::new()).families[0].owners, ["@qa"]);
}

#[test]
fn the_settings_name_owners_ahead_of_codeowners() {
    let (github, scratch) = (serving_a_regression(), Scratch::new());
    let id = fetched(&github, &scratch).families.remove(0).id;
    let owners = |settings: &str| {
        scratch.write("firstfault.toml", settings);
        scratch.report(&["report"]).families.remove(0).owners
    };
    let rule = "[[owner]]\npaths = ['test_lib.py']\nowners = ['@lib']\n";
    assert_eq!(owners(rule), ["@lib"]);
    assert_eq!(owners(&format!("{rule}[family.{id}]\nowners = ['@me']")), ["@me"]);
    scratch.write("firstfault.toml", rule.replace("test_lib.py", "{a"));
    scratch.run(&["report"]).refused(&["firstfault.toml:1", "owner"]);
}

#[test]
fn a_workflow_is_called_by_its_own_name_and_not_by_its_runs() {
    let titled = |id| {
        let title = format!("Deploy {id}");
        Run {
            overrides: json!({"name": title, "display_title": title}),
            ..Run::new(id, [Job::passed("test")])
        }
    };
    let own_name = fetched(&Github::serving([Run::new(1, [Job::passed("test")])]), &Scratch::new())
        .runs
        .remove(0)
        .workflow;
    let report = fetched(&Github::serving([1, 2].map(titled)), &Scratch::new());
    assert_eq!(report.runs.iter().map(|run| &run.workflow).collect::<Vec<_>>(), [&own_name; 2]);
}
