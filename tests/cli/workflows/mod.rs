//! The example workflows, whole, under act. `scripts/try-action` installs what they need and runs them.

#![cfg(target_os = "linux")]

mod act;

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use self::act::{Act, CHECKOUT, RELEASED_COMMIT, TAG, actions_in, example};
use crate::{
    fetch::history,
    github::{Github, Job, Run, WEB},
    publish::{only_issue, run_with_new_failure},
    support::{BINARY, Ran},
    why::{BUG, FLAKE, LINUX, Pull, WINDOWS, failing, main_with_a_flake, push},
};

const SAVED: &str = "saved firstfault-";
const UPLOADED: &str = "uploaded firstfault-report: report.json report.html";
const BUILT: &str = "firstfault comes from its source";

fn issue_text(github: &Github) -> String {
    only_issue(github)["body"].as_str().unwrap().to_owned()
}

/// Pull request 7, in whose run 31 this has failed.
fn pull_failing(failure: (&str, &str)) -> Github {
    let run = push(31, [failing(LINUX, failure), Job::passed(WINDOWS)]);
    let listed = json!([{"number": 7, "head": {"ref": run.branch, "sha": run.commit}, "base": {"ref": "main", "sha": "0"}}]);
    let overrides = json!({"pull_requests": listed});
    Pull::new(main_with_a_flake(), [Run { overrides, ..run }]).github
}

fn run_31_ends(conclusion: &str) -> Value {
    let run =
        json!({"html_url": format!("{WEB}/actions/runs/31"), "conclusion": conclusion, "head_sha": "1f"});
    json!({"action": "completed", "workflow_run": run})
}

#[test]
fn every_example_is_run_here_and_names_this_version() {
    for file in fs::read_dir(format!("{CHECKOUT}/examples/workflows")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        assert!(include_str!("mod.rs").contains(&format!("example({name:?})")), "nothing runs {name}");
        let workflow = example(&name);
        let mut own = actions_in(&workflow).filter(|(repository, _)| repository == "OWNER/firstfault");
        assert!(own.all(|(_, version)| version == TAG), "{name} does not name {TAG}");
    }
}

/// An organisation can require this, and its users cannot mend our manifest.
#[test]
fn the_action_names_other_actions_by_their_commits_and_the_installer_names_none() {
    let manifest = |path| fs::read_to_string(format!("{CHECKOUT}/{path}")).unwrap();
    let lengths: Vec<_> = actions_in(&manifest("action.yml")).map(|(_, version)| version.len()).collect();
    assert_eq!(lengths, [40; 5]);
    assert_eq!(actions_in(&manifest("action/install/action.yml")).count(), 0);
}

#[test]
#[ignore = "needs act"]
fn daily_keeps_one_issue_and_fetches_only_what_is_new() {
    let github = Github::serving(history(24));
    let act = Act::new(&github);
    let daily = || act.run(&example("daily.yml"), "schedule", &json!({})).green();

    let cold = daily().says(SAVED).says(UPLOADED).says("::warning title=flaky").never_says(BUILT);
    assert!(issue_text(&github).contains("test_sum"));
    let warm = daily().says("updated issue 1");
    assert!(warm.logs_fetched() == 0 && warm.requests.len() * 5 < cold.requests.len());

    github.world().runs.push(run_with_new_failure(25, "ValueError: bad grid"));
    assert_eq!(daily().logs_fetched(), 1);
    assert!(issue_text(&github).contains("- **New:**"));

    act.empty_the_cache();
    assert!(daily().logs_fetched() > cold.logs_fetched());
    assert!(!issue_text(&github).contains("- **New:**"), "the issue remembers what the cache has lost");
}

#[test]
#[ignore = "needs act"]
fn daily_saves_and_publishes_before_it_fails() {
    let github = Github::serving(history(8));
    let act = Act::new(&github);
    let gate = example("daily.yml").replace("issue: true", "issue: true\n          fail-on: flaky");
    act.run(&gate, "schedule", &json!({})).red().says(SAVED).says(UPLOADED);
    assert!(issue_text(&github).contains("test_sum"));
    assert_eq!(act.run(&gate, "schedule", &json!({})).red().logs_fetched(), 0);
}

#[test]
#[ignore = "needs act"]
fn daily_under_a_commit_is_built_once_unless_that_is_the_releases() {
    let github = Github::serving(history(2));
    let mut act = Act::new(&github);
    let script = format!("#!/bin/sh\necho compiling\ninstall -D '{BINARY}' \"$7/bin/firstfault\"\n");
    let cargo = act.scratch.write("tools/cargo", script);
    fs::set_permissions(cargo, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("PATH={}:{}", act.scratch.path("tools").display(), std::env::var("PATH").unwrap());
    act.options.extend(["--env".into(), path]);
    let under = |commit| act.run(&example("daily.yml").replace(TAG, commit), "schedule", &json!({})).green();

    under(RELEASED_COMMIT).never_says(BUILT);
    let later = "2".repeat(40);
    under(&later).says(BUILT).says("compiling");
    under(&later).says("restored firstfault-build-").never_says("compiling");
}

#[test]
#[ignore = "needs act"]
fn daily_and_its_plainer_form_pass_on_an_enterprise_server() {
    for workflow in [example("daily.yml"), example("enterprise.yml")] {
        let github = Github::serving(history(24));
        github.world().base = "/api/v3";
        let mut act = Act::new(&github);
        act.server.clone_from(&github.origin);
        let run = || act.run(&workflow, "schedule", &json!({})).green().says(SAVED).never_says(UPLOADED);
        let (cold, warm) = (run(), run());
        assert!(warm.logs_fetched() == 0 && warm.requests.len() * 5 < cold.requests.len());
        assert!(issue_text(&github).contains("test_sum"));
    }
}

#[test]
#[ignore = "needs act"]
fn why_is_red_only_for_a_new_failure_and_reads_the_daily_cache() {
    for (failure, ruling) in [(FLAKE, "1 known flake"), (BUG, "1 new")] {
        let github = pull_failing(failure);
        let act = Act::new(&github);
        let why = || {
            let run = act.run(&example("why.yml"), "workflow_run", &run_31_ends("failure"));
            let run = if failure == FLAKE { run.green() } else { run.red() };
            assert_eq!(run.writes(), 0);
            run.says(ruling).never_says("Save the store")
        };
        let cold = why();
        act.run(&example("daily.yml"), "schedule", &json!({})).green();
        assert!(why().requests.len() * 2 < cold.requests.len());
    }
}

#[test]
#[ignore = "needs act"]
fn why_leaves_half_of_the_quota_and_skips_a_green_run() {
    let github = pull_failing(BUG);
    let act = Act::new(&github);
    assert!(
        act.run(&example("why.yml"), "workflow_run", &run_31_ends("success")).green().requests.is_empty()
    );
    github.world().quota = Some(40);
    let run = act.run(&example("why.yml"), "workflow_run", &run_31_ends("failure")).red();
    assert!(run.says("left for other workflows").requests.len() <= 20);
}

#[test]
#[ignore = "needs act"]
fn act_reruns_a_flake_and_tells_the_author_of_a_bug() {
    for (failure, reruns, state, comment) in
        [(FLAKE, 1, "success", "All jobs pass"), (BUG, 0, "failure", BUG.1)]
    {
        let requests = [false, true].map(|is_warm| {
            let github = pull_failing(failure);
            github.world().next_attempts = vec![vec![Job::passed(LINUX)]];
            let act = Act::new(&github);
            if is_warm {
                act.run(&example("daily.yml"), "schedule", &json!({})).green();
            }
            let run = act.run(&example("act.yml"), "workflow_run", &run_31_ends("failure")).green();
            let world = github.world();
            assert_eq!((world.reruns, world.comments.len()), (reruns, 1), "{}", run.log);
            assert!(world.comments[0]["body"].as_str().unwrap().contains(comment), "{}", world.comments[0]);
            assert_eq!(world.statuses.last().unwrap()["state"], state);
            run.requests.len()
        });
        assert!(requests[1] < requests[0], "{requests:?}");
    }
}

#[test]
#[ignore = "needs act"]
fn confirm_brings_a_gpus_answer_to_the_next_daily_report() {
    const OOM: &str = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 90.00 GiB. GPU 0 has a \
                       total capacity of 80.00 GiB of which 79.00 GiB is free.";
    let github = Github::serving((1..=8).map(|id| Run::new(id, [failing(LINUX, ("test_sum", OOM))])));
    let mut act = Act::new(&github);
    github.fetch(&act.scratch, &[]);
    let inputs =
        json!({"inputs": {"family": act.scratch.report(&["report"]).families[0].id, "runner": "gpu"}});
    let driver = format!("{CHECKOUT}/probes/tests/probe/faulty_driver.c");
    Ran::from(act.scratch.program("cc").args(["-shared", "-fPIC", &driver, "-o", "libcuda.so"])).succeeded();
    let libraries = format!("LD_LIBRARY_PATH={}", act.scratch.path("").display());
    let mut confirm = |driver: &str| {
        act.options = ["--env", &libraries, "--env", &format!("FAULT={driver}")].map(String::from).into();
        act.run(&example("confirm.yml"), "workflow_dispatch", &inputs)
    };

    let cold = confirm("no-device").red().says("no usable GPU");
    let warm = confirm("none").green();
    assert!(warm.logs_fetched() == 0 && cold.logs_fetched() == 8);
    act.run(&example("daily.yml"), "schedule", &json!({})).green();
    // Which answer a stand-in for the driver earns is the probes' affair.
    let answer = warm.log.split_once("oversized_request is ").unwrap().1.lines().next().unwrap();
    assert!(issue_text(&github).contains(answer), "{answer} is not in:\n{}", issue_text(&github));
}
