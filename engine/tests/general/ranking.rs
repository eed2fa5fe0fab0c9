//! The fallback, for tools that no rule knows.

use firstfault_engine::classify::Baseline;
use firstfault_report::Category::*;

use super::*;

#[test]
fn wording_beats_position_and_any_line_beats_the_exit_code() {
    check(&failing(">>>The palette is missing a colour\nWrote the report"), Other);
    check(&failing("Looking at the palette\n>>>Too much blue"), Unknown);
    check(&(step("./ci.sh", "", 1).replace("##[error]", ">>>##[error]") + END), Unknown);
}

#[test]
fn the_first_error_of_the_last_burst_wins() {
    let log =
        format!("error: the cache is cold\n{}>>>error: too much blue\nerror: too little red", filler(300));
    check(&failing(&log), Other);
}

#[test]
fn the_first_of_very_many_compiler_errors_wins() {
    let more = (filler(20) + "b.c:2:2: error: unknown type\n").repeat(3000);
    check(&failing(&format!(">>>a.c:1:1: error: expected ';'\n{more}make: *** [all] Error 1")), Build);
}

#[test]
fn warnings_traces_and_source_are_not_errors() {
    let noise =
        "warning: retrying after connection reset\n+ grep 'No space left on device' log\n  7 | panic: no";
    check(&failing(&format!(">>>error: too much blue\n{noise}")), Other);
}

#[test]
fn a_line_that_a_green_log_has_too_is_passed_over() {
    let routine = |attempt: u8| format!("error: could not stop helper {attempt}\nAll tidy");
    let log = failing(&format!("Looking at the palette\n>>>Too much blue\n{}", routine(7)));
    assert!(job(&log).cause.unwrap().text.contains("helper"));
    let mut baseline = Baseline::default();
    baseline.learn_healthy(&facts(
        &(step("./ci.sh", &format!("Looking at the palette\n{}", routine(3)), 0) + END),
    ));
    let job = job_in(&log, Context { baseline: Some(&baseline), ..Context::default() });
    assert_eq!(fault(&job, &log, Unknown), None);
}

#[test]
fn the_command_suggests_a_category_when_no_line_does() {
    for (script, category) in [
        ("npm ci && npm run lint", Lint),
        ("pip install pytest", Dependency),
        ("cd tests/data\n./go.sh", Other),
    ] {
        let job = check(&(step(script, ">>>error: too much blue", 1) + END), category);
        assert_eq!(job.inferred, category != Other);
    }
}

#[test]
fn an_error_that_the_step_keeps_surviving_is_routine() {
    let rounds = |count| format!("error: nothing to tidy\n{}", filler(12)).repeat(count);
    let log = |count| {
        failing(&format!("{}>>>error: too much blue\n{}error: nothing to tidy", rounds(count), filler(12)))
    };
    check(&log(4), Other);
    assert!(job(&log(1)).cause.unwrap().text.contains("tidy"));
}

#[test]
fn a_complaint_beats_the_wrappers_that_follow_it() {
    let wrappers = format!("make[1]: *** [docs] Error 1\n{}make: *** [site] Error 2", filler(25));
    check(
        &failing(&format!(
            "x86_64-unknown-linux-gnu is the target\n>>>The palette is missing a colour\n{wrappers}"
        )),
        Other,
    );
}

#[test]
fn a_known_error_is_read_where_it_is_first_told_though_stack_traces_repeat_it() {
    let trace = "\tat org.corp.Resolver.run(Resolver.java:9)\n".repeat(120);
    let error = "Could not resolve all files for configuration ':app'.";
    check(&failing(&format!(">>>{error}\n{trace}Caused by: {error}\n{trace}")), Dependency);
}

#[test]
fn a_command_that_never_started_suggests_no_category() {
    check(&(step("./build", ">>>step.sh: line 1: ./build: Permission denied", 126) + END), Other);
}

#[test]
fn a_missing_script_is_no_missing_dependency() {
    check(&failing(">>>'get.bat' is not recognized as an internal or external command,"), Other);
}
