//! A release on 60 rows, re-run as the outlook advises, beside retrying three times whatever failed.

use fastrand::Rng;
use firstfault::{config::Config, history::Question};
use firstfault_engine::log::Facts;
use firstfault_report::{Outcome, Outlook};

use super::{
    over_seeds, percent,
    simulate::{Ci, Fate, Push, log},
};

const MAX_ATTEMPTS: u32 = 6;
const MINUTES_A_JOB: usize = 5;
const TESTS: [&str; 6] =
    ["a.py::test_0", "a.py::test_1", "a.py::test_2", "a.py::test_3", "a.py::test_4", "a.py::test_5"];

/// Row 0 has a cascade in half of its jobs, and the next three a crash in a tenth. A bug fails every sixth row.
fn job(rng: &mut Rng, row: &str, has_bug: bool) -> Option<Facts> {
    let row: usize = row.trim_matches(|it: char| !it.is_ascii_digit()).parse().unwrap();
    let (first, fate) = match row {
        _ if has_bug && row % 6 == 5 => (5, Fate::Fail("KeyError: 'grid'")),
        0 if rng.f64() < 0.5 => (2, Fate::Oom),
        1..=3 if rng.f64() < 0.1 => (5, Fate::Crash),
        _ => return None,
    };
    Some(log((0..).zip(TESTS).map(|(nth, test)| (test, if nth >= first { fate } else { Fate::Pass }))))
}

struct Release {
    is_guilty: bool,
    is_green: bool,
    /// The chance that was stated for each attempt that was started, and whether it passed.
    forecasts: Vec<(f64, bool)>,
    minutes: usize,
    /// With three retries of whatever fails.
    blind_minutes: usize,
    is_blindly_green: bool,
}

/// A quarter of the changes are guilty. The first attempt has failed.
fn release(seed: u64) -> Release {
    let mut ci = Ci::new(seed, &(0..60).map(|row| format!("test (gpu{row})")).collect::<Vec<_>>());
    (0..40).for_each(|commit| ci.run(Push::main(commit, 3), |rng, row| job(rng, row, false)));
    let (is_guilty, known) = (seed % 4 == 3, ci.history.attempts.len());
    // Its attempts are drawn beforehand, so that both policies meet the same luck.
    while ci.history.attempts.len() < known + 2 {
        ci.history.attempts.truncate(known);
        ci.run(Push { branch: "release", ..Push::main(99, 12) }, |rng, row| job(rng, row, is_guilty));
    }
    let attempts = ci.history.attempts.split_off(known);
    let passes = |nth: usize| attempts[nth].jobs.iter().all(|job| job.outcome == Outcome::Passed);
    let minutes = |count: usize| attempts[1..count].iter().map(|it| MINUTES_A_JOB * it.jobs.len()).sum();
    let mut forecasts = Vec::new();
    for (nth, attempt) in
        attempts.iter().enumerate().take_while(|&(nth, it)| !passes(nth) && it.attempt < MAX_ATTEMPTS)
    {
        ci.history.attempts.push(attempt.clone());
        let Some(chance) = outlook(&ci, attempt.run).chance else { break };
        forecasts.push((chance, passes(nth + 1)));
    }
    let blind = attempts.len().min(4);
    Release {
        is_guilty,
        is_green: passes(forecasts.len()),
        minutes: minutes(forecasts.len() + 1),
        forecasts,
        blind_minutes: minutes(blind),
        is_blindly_green: passes(blind - 1),
    }
}

fn outlook(ci: &Ci, run: u64) -> Outlook {
    static CONFIG: std::sync::LazyLock<Config> = std::sync::LazyLock::new(Config::default);
    let question = Question {
        runs: vec![run],
        attempt: None,
        job: None,
        base_branch: None,
        family: None,
        contains: &|_| None,
    };
    firstfault::history::why(ci.history.clone(), &ci.logs, &CONFIG, &question).unwrap().outlooks.remove(0)
}

#[test]
fn a_release_reaches_green_at_the_stated_odds_and_a_guilty_change_costs_nothing() {
    let releases = over_seeds(200, release);
    let innocent = || releases.iter().filter(|it| !it.is_guilty);
    assert!(releases.iter().filter(|it| it.is_guilty).all(|it| it.forecasts.is_empty()));
    let blindly = percent("green with three blind retries", innocent().map(|it| it.is_blindly_green));
    assert!(percent("green with rerun", innocent().map(|it| it.is_green)) >= blindly.max(90.0));

    let forecasts: Vec<_> = releases.iter().flat_map(|it| &it.forecasts).collect();
    let stated = 100.0 * forecasts.iter().map(|it| it.0).sum::<f64>() / forecasts.len() as f64;
    let happened = percent("attempts that passed", forecasts.iter().map(|it| it.1));
    for (what, range) in [("under 70%", 0.0..0.7), ("70% or more", 0.7..1.0)] {
        let those = || forecasts.iter().filter(|it| range.contains(&it.0));
        println!(
            "stated {what}: {:.1}%",
            100.0 * those().map(|it| it.0).sum::<f64>() / those().count() as f64
        );
        percent("  of which passed", those().map(|it| it.1));
    }
    let (own, blind) = releases.iter().fold((0, 0), |sum, it| (sum.0 + it.minutes, sum.1 + it.blind_minutes));
    println!("stated chance: {stated:.1}%; runner minutes: {own}, and {blind} with blind retries");
    assert!((stated - happened).abs() <= 5.0 && own < blind / 2);
}
