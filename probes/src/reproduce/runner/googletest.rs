//! googletest, through its own options.
//!
//! It cannot be given an order. But it shuffles before it filters, so under one seed any choice of tests keeps
//! the order that they have among all.

use std::fs;

use super::{
    harness::Harness,
    run::{Failure, Halt, Outcome, Plan, Run, Step, Test, deciding},
};
use crate::Error;

const BANNER: &str = "[==========] Running ";
const RUN: &str = "[ RUN      ] ";
const ENDINGS: [&str; 3] = ["[       OK ] ", "[  SKIPPED ] ", "[  FAILED  ] "];

pub(super) fn filter(tests: &[String]) -> String {
    format!("--gtest_filter={}", tests.join(":"))
}

pub(super) fn run(harness: &Harness, plan: &Plan, label: &str) -> Result<Run, Halt> {
    let Harness { watch, replay, .. } = harness;
    let shuffle =
        if replay.shuffle.is_empty() { &["--gtest_shuffle=0".to_owned()][..] } else { &replay.shuffle };
    let mut options = ["--gtest_color=no", "--gtest_repeat=1"].map(String::from).to_vec();
    options.extend(shuffle.iter().cloned().chain(plan.tests.as_deref().map(filter)));
    // An old googletest stops at an option that it does not know, so these are undone only where given.
    let undone = ["--gtest_brief", "--gtest_fail_fast", "--gtest_break_on_failure"].into_iter();
    let given = |option: &&str| harness.command.iter().any(|word| word.starts_with(option));
    options.extend(undone.filter(given).map(|option| format!("{option}=0")));
    // A filter of thousands of tests is too long for a command line.
    let file = watch.output.with_file_name("googletest.flags");
    fs::write(&file, options.join("\n") + "\n").map_err(Error::io(format!("write {}", file.display())))?;
    let mut command = harness.program();
    command.arg(format!("--gtest_flagfile={}", file.display())).env("GTEST_BRIEF", "0");

    let progress = || steps(&watch.printed(), &Outcome::Hung).pop().map(|step| (step.index + 1, step.test));
    let ending = watch.run(command, label, progress)?;
    let printed = watch.printed();
    if !printed.contains(BANNER) {
        return Err(watch.never_started("googletest program", &ending));
    }
    let steps = steps(&printed, &ending);
    let mut names: Vec<_> = steps.iter().map(|step| step.test.clone()).collect();
    if steps.last().is_some_and(|step| matches!(step.outcome, Outcome::Died(_) | Outcome::Hung)) {
        // Nothing shows that the checkout lacks the tests that were not reached.
        let unreached =
            plan.tests.as_ref().unwrap_or(&plan.victims).iter().filter(|test| !names.contains(test));
        names.extend(unreached.cloned().collect::<Vec<_>>());
    }
    let end =
        steps.iter().rposition(|step| plan.victims.contains(&step.test)).map_or(steps.len(), |at| at + 1);
    let is_selection = |word: &&String| {
        ["filter", "shuffle", "random_seed"].iter().any(|it| word.starts_with(&format!("--gtest_{it}")))
    };
    Ok(Run {
        tests: names
            .into_iter()
            .map(|name| Test { id: name.clone(), argument: name.clone(), name })
            .collect(),
        last: deciding(steps[..end].to_vec(), &plan.victims),
        command: harness
            .command
            .iter()
            .filter(|word| !is_selection(word))
            .chain(&replay.shuffle)
            .cloned()
            .collect(),
        ..Default::default()
    })
}

fn steps(printed: &str, ending: &Outcome) -> Vec<Step> {
    let step = |(index, section): (usize, &str)| {
        let (test, rest) = section.split_once('\n').unwrap_or((section, ""));
        let test = test.trim_end();
        // A result can follow output that lacks its newline.
        let ends = ENDINGS.iter().filter_map(|&tag| Some((rest.find(&format!("{tag}{test}"))?, tag))).min();
        let outcome = match ends {
            None => ending.clone(),
            Some((_, tag)) if tag == ENDINGS[0] => Outcome::Passed,
            Some((_, tag)) if tag == ENDINGS[1] => Outcome::Skipped,
            Some((at, _)) => Outcome::Failed(failure(&rest[..at])),
        };
        Step { index, test: test.into(), outcome, seconds: 0.0 }
    };
    printed.split(RUN).skip(1).enumerate().map(step).collect()
}

/// The failed assertion comes first, and then whatever the test printed before it.
fn failure(output: &str) -> Failure {
    let (before, after) = output.split_once(": Failure\n").unwrap_or(("", output));
    let place = before.rsplit(['\n', '/', '\\']).next().filter(|place| place.contains(':'));
    Failure { text: format!("{after}{before}"), place: place.map(Into::into), oom: false }
}
