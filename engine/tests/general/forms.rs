//! One failure, in the forms in which people have their logs.

use firstfault_report::{Category::*, Outcome};

use super::*;

/// In a script or an earlier step, this would win if it were read as the failing step's output.
const DECOY: &str = "cp: No space left on device";
const ERROR: &str = ">>>pool.c:14:5: error: 'size' undeclared\nmake: *** [all] Error 1";

fn clean() -> String {
    step("./prepare.sh", DECOY, 0) + &step(&format!("make ||\n  report '{DECOY}'"), ERROR, 2) + END
}

#[test]
fn timestamps_and_line_endings_change_nothing() {
    check(&clean(), Build);
    check(
        &clean().lines().map(|line| format!("2026-01-02T03:04:05.1234567Z {line}\r\n")).collect::<String>(),
        Build,
    );
}

#[test]
fn text_copied_from_the_web_page() {
    let copy = |log: &str| {
        log.replace("##[group]", "").replace("##[endgroup]\n", "").replace("##[error]", "Error: ")
    };
    assert_eq!(check(&copy(&clean()), Build).exit.unwrap().code, 2);
    let action =
        format!("Run corp/deploy@v1\n  with:\n    on-error: {DECOY}\n>>>Error: The site is frozen\n{END}");
    check(&action, Other);
    assert_eq!(job(&copy(&(step("make", DECOY, 0) + END))).outcome, Outcome::Passed);
}

#[test]
fn a_log_cut_at_any_line_before_the_error_or_after_it() {
    let log = clean();
    let lines: Vec<_> = log.lines().collect();
    let error = lines.iter().position(|line| line.contains(HERE)).unwrap();
    for first in 0..=error {
        check(&lines[first..].join("\n"), Build);
    }
    for last in error..lines.len() {
        check(&lines[..=last].join("\n"), Build);
    }
}

#[test]
fn a_green_log_that_is_cut_short_is_not_blamed() {
    let job = job(&step("make", &format!("error: cache is cold\n{}", filler(40)), 0));
    assert_eq!((job.outcome, job.category), (Outcome::Unknown, None));
}

#[test]
fn other_ci_services() {
    let travis = |command: &str, output: &str, code: u8| {
        format!(
            "travis_time:start:1\r$ {command}\n{output}\ntravis_time:end:1\rThe command \"{command}\" exited with {code}.\n"
        )
    };
    let logs = [
        travis("prepare", DECOY, 0)
            + &travis("make", ERROR, 2)
            + &travis("next", DECOY, 1)
            + "Done. Your build exited with 1.",
        format!(
            "Executing \"step_script\" stage of the job script\n$ prepare\n{DECOY}\n$ make\n{ERROR}\n\
             Running after_script\n$ tidy\n{DECOY}\nERROR: Job failed: exit code 2"
        ),
        format!(
            "[Pipeline] sh\n{DECOY}\n[Pipeline] sh\n+ make\n{ERROR}\n[Pipeline] {{ (Declarative: Post Actions)\n\
             [Pipeline] sh\n{DECOY}\nERROR: script returned exit code 2\nFinished: FAILURE"
        ),
        format!(
            "##[section]Starting: Make\nScript contents:\nreport '{DECOY}'\n===== Starting Command Output =====\n{ERROR}\n\
             ##[error]Bash exited with code '2'.\n##[section]Finishing: Make\n##[section]Starting: Tidy\n{DECOY}"
        ),
        format!(
            "~~~ Running global environment hook\n{DECOY}\n~~~ Running commands\n{ERROR}\n\
             🚨 Error: The command exited with status 2\n~~~ Running global pre-exit hook\n{DECOY}"
        ),
        format!(
            "#!/bin/bash -eo pipefail\n{DECOY}\nCircleCI received exit code 0\n#!/bin/bash -eo pipefail\nmake\n{ERROR}\n\
             Exited with code exit status 2\nCircleCI received exit code 2"
        ),
    ];
    for log in logs {
        assert_eq!(check(&log, Build).exit.map(|exit| exit.code), Some(2), "{log}");
    }
}

#[test]
fn other_ci_services_verdicts() {
    for verdict in ["Done. Your build exited with 0.", "Job succeeded", "Finished: SUCCESS"] {
        assert_eq!(job(&format!("{DECOY}\n{verdict}")).outcome, Outcome::Passed, "{verdict}");
    }
    for (ending, category) in [
        (">>>No output has been received in the last 10m0s, this potentially indicates a stall.", Timeout),
        (">>>ERROR: Job failed: execution took longer than 1h0m0s seconds", Timeout),
        (">>>ERROR: Job failed (system failure): pod was deleted", RunnerLost),
        (">>>Cancelling nested steps due to timeout\nFinished: ABORTED", Timeout),
        (">>>Too long with no output (exceeded 10m0s): context deadline exceeded", Timeout),
        (">>>Finished: ABORTED", Cancelled),
    ] {
        check(&(filler(3) + ending), category);
    }
}

#[test]
fn a_github_job_that_prints_another_service_s_log_is_not_ended_by_it() {
    let job = job(&(step("cat old.log", "ERROR: Job failed: exit code 1\nFinished: FAILURE", 0) + END));
    assert_eq!(job.outcome, Outcome::Passed);
}

#[test]
fn the_set_up_names_the_system() {
    let job = job(&format!("##[group]Operating System\nmacOS\n15.1\n##[endgroup]\n{}", clean()));
    assert_eq!(job.platform.os.as_deref(), Some("macos"));
}
