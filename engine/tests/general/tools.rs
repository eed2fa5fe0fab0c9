//! `tools.txt` has the end of a failing step for each of many tools, with the cause marked.

use super::*;

fn faults(frame: impl Fn(&str) -> String) -> String {
    let cases = include_str!("tools.txt").replace('\r', "");
    let check = |case: &str| {
        let (title, output) = case.split_once('\n').unwrap();
        let log = frame(output.trim_end());
        let category = title.split_once(':').unwrap().0.parse().unwrap();
        fault(&job(&log), &log, category).map(|fault| format!("{title}\n{fault}\n"))
    };
    cases.split("\n@@@ ").skip(1).filter_map(check).collect()
}

#[test]
fn each_tool_s_error_beats_its_summary_and_the_noise_of_an_earlier_step() {
    let noise = step("./prepare.sh", "a.c:1:1: error: expected ';'\nNo space left on device", 0);
    let faults = faults(|output| noise.clone() + &failing(output));
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn plain_terminal_output_gives_the_same_cause() {
    let faults = faults(|output| filler(40) + output);
    assert!(faults.is_empty(), "{faults}");
}
