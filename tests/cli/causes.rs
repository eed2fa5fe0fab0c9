//! How `analyze` chooses a cause, and explains its choice.

use firstfault_report::Category;

use crate::support::Scratch;

fn job_log(output: &str, ending: &str) -> String {
    format!(
        "##[group]Run ./ci.sh\n./ci.sh\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}\n{ending}\n\
         Cleaning up orphan processes\n"
    )
}

fn red(output: &str) -> String {
    job_log(output, "##[error]Process completed with exit code 2.")
}

#[test]
fn explain_names_the_rule_and_the_lines_that_lost() {
    let scratch = Scratch::new();
    scratch.write("job.log", red("a.c:1:1: error: expected ';'\nmake: *** [all] Error 1"));
    let shown = scratch.run(&["analyze", "job.log", "--explain"]).succeeded().stdout;
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    for words in ["a step failed", "Line 5 wins", "the rule compiler", "Line 6 scores", "closing summary"] {
        assert!(shown.contains(words), "{words:?} is not in: {shown}");
    }
    assert!(scratch.report(&["analyze", "job.log"]).jobs[0].explanation.is_empty());
}

#[test]
fn a_user_s_rule_outweighs_the_defaults_even_on_a_warning() {
    let scratch = Scratch::new();
    scratch.write("job.log", red("WARNING: licence server is away\na.c:1:1: error: expected ';'"));
    scratch.write(
        "firstfault.toml",
        "[[rule]]\nname = 'licence'\ncategory = 'network'\ncontains = ['is away']\n\
         example = 'WARNING: licence server is away'\n",
    );
    let job = scratch.report(&["analyze", "job.log", "--explain"]).jobs.remove(0);
    assert_eq!((job.category, job.cause.unwrap().line), (Some(Category::Network), Some(5)));
    assert!(job.explanation.iter().any(|sentence| sentence.contains("the rule `licence`")));
}

#[test]
fn a_baseline_rules_out_the_errors_that_green_jobs_print_too() {
    let scratch = Scratch::new();
    scratch.write("red.log", red("The palette is missing a colour\nerror: helper 71 was not running"));
    scratch.write("green.log", job_log("error: helper 12 was not running", ""));
    let line = |args: &[&str]| scratch.report(args).jobs.remove(0).cause.unwrap().line;
    assert_eq!(line(&["analyze", "red.log"]), Some(6));
    assert_eq!(line(&["analyze", "red.log", "--baseline", "green.log"]), Some(5));
}

#[test]
fn a_cancelled_job_is_listed_after_the_one_that_failed() {
    let scratch = Scratch::new();
    scratch.write("a.log", job_log("working", "##[error]The operation was canceled."));
    scratch.write("b.log", red("a.c:1:1: error: expected ';'"));
    let categories: Vec<_> =
        scratch.report(&["analyze", "a.log", "b.log"]).jobs.iter().map(|job| job.category).collect();
    assert_eq!(categories, [Some(Category::Build), Some(Category::Cancelled)]);
}
