//! `tools.txt` has the end of a failing step for each of many tools, with the cause marked.

use super::*;

/// The faults in the cases that `frame` makes a log of.
fn faults(frame: impl Fn(&str) -> Option<String>) -> String {
    let cases = include_str!("tools.txt").replace('\r', "");
    let check = |case: &str| {
        let (title, output) = case.split_once('\n').unwrap();
        let log = frame(output.trim_end())?;
        let category = title.split_once(':').unwrap().0.parse().unwrap();
        fault(&job(&log), &log, category).map(|fault| format!("{title}\n{fault}\n"))
    };
    cases.split("\n@@@ ").skip(1).filter_map(check).collect()
}

/// The job of a case that says what its step is.
fn named_step(case: &str) -> Option<String> {
    let (first, output) = case.split_once('\n')?;
    match first.split_once(' ')? {
        ("run", script) => Some(step(script, output, 1) + END),
        ("uses", name) if output.contains("##[error]") => Some(action(name, output) + END),
        ("uses", name) => Some(action(name, &format!("{output}\n##[error]Failed")) + END),
        _ => None,
    }
}

#[test]
fn each_tool_s_error_beats_its_summary_and_the_noise_of_an_earlier_step() {
    let noise = step("./prepare.sh", "a.c:1:1: error: expected ';'\nNo space left on device", 0);
    let faults = faults(|case| Some(noise.clone() + &named_step(case).unwrap_or_else(|| failing(case))));
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn plain_terminal_output_gives_the_same_cause() {
    let faults = faults(|case| named_step(case).is_none().then(|| filler(40) + case));
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn a_container_s_or_a_clock_s_prefix_gives_the_same_cause() {
    for prefix in ["build-1  | ", "[pod/ci-7/build] ", "Jan 02 03:04:05 "] {
        let wrap = |case: &str| case.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>();
        let is_output = |case: &str| named_step(case).is_none() && !case.contains("##[");
        let faults = faults(|case| is_output(case).then(|| failing(wrap(case).trim_end())));
        assert!(faults.is_empty(), "{faults}");
    }
}
