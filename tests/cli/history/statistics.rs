//! False alarms and power, measured on seeded histories.

use firstfault_report::{Family, Nature};

use super::{
    ROWS, fails_if, over_seeds, percent,
    simulate::{Ci, Push, sha, with_driver},
};

/// A fault whose rate depends on the commit and the row, with green logs sampled.
fn flaky(
    seed: u64,
    rows: &[&str],
    commits: usize,
    attempts: u32,
    rate: impl Fn(usize, &str) -> f64,
) -> Option<Family> {
    let mut ci = Ci::new(seed, rows);
    for commit in 0..commits {
        ci.run(Push::main(commit, attempts), |rng, row| fails_if(rng.f64() < rate(commit, row)));
    }
    ci.sampled().report().families.pop()
}

fn values(family: &Family) -> Vec<&str> {
    family.explained_by.iter().map(|term| term.value.as_str()).collect()
}

#[test]
fn chance_seldom_passes_for_a_row_effect_or_a_change() {
    for (rate, attempts) in [(0.02, 1), (0.1, 1), (0.1, 3), (0.3, 1), (0.5, 3)] {
        let alarms = over_seeds(200, |seed| {
            flaky(seed, &ROWS, 34, attempts, |_, _| rate).is_some_and(|family| {
                let dated = family.first_bad.is_some() || family.fixed_at.is_some();
                dated || !family.explained_by.is_empty() || family.nature == Nature::Regression
            })
        });
        assert!(percent(&format!("false alarms at {rate}, {attempts} attempts"), alarms) <= 5.0);
    }
}

#[test]
fn a_rise_on_one_axis_value_is_found() {
    let found = over_seeds(100, |seed| {
        let family = flaky(seed, &ROWS, 34, 1, |_, row| if row.contains("small") { 0.3 } else { 0.02 });
        family.is_some_and(|family| values(&family) == ["small"])
    });
    assert!(percent("axis value found", found) >= 90.0);
}

#[test]
fn a_rise_on_one_row_is_found() {
    for rows in [&ROWS[..4], &ROWS] {
        let found = over_seeds(100, |seed| {
            let family =
                flaky(seed, rows, 200 / rows.len(), 1, |_, row| if row == ROWS[1] { 0.3 } else { 0.02 });
            let names_it = |value: &&str| ROWS[1].contains(value);
            family
                .is_some_and(|family| !family.explained_by.is_empty() && values(&family).iter().all(names_it))
        });
        assert!(percent(&format!("one row of {} found", rows.len()), found) >= 90.0);
    }
}

#[test]
fn a_rise_from_some_commit_on_is_found() {
    for (rows, commits, change) in [(&ROWS[..], 34, 17), (&ROWS[..], 34, 25), (&ROWS[..1], 200, 100)] {
        let found = over_seeds(100, |seed| {
            let family = flaky(seed, rows, commits, 1, |commit, _| if commit < change { 0.02 } else { 0.3 });
            let near = sha(change - commits / 8)..=sha(change + commits / 8);
            family.is_some_and(|family| family.first_bad.is_some_and(|first| near.contains(&first)))
        });
        assert!(percent(&format!("change at {change} of {commits} found"), found) >= 90.0);
    }
}

/// Checks that a planted regression is never called flaky, and nearly always what it is.
fn assert_regressions(what: &str, history: impl Fn(u64) -> Ci) {
    let natures: Vec<_> = over_seeds(100, |seed| history(seed).sampled().report().families.pop())
        .into_iter()
        .flatten()
        .map(|it| it.nature)
        .collect();
    assert_eq!(percent(&format!("{what}: called flaky"), natures.iter().map(|&it| it == Nature::Flaky)), 0.0);
    assert!(
        percent(&format!("{what}: called a regression"), natures.iter().map(|&it| it == Nature::Regression))
            >= 90.0
    );
}

#[test]
fn a_regression_that_some_branches_inherit_is_never_flaky() {
    assert_regressions("inherited", |seed| {
        let mut ci = Ci::new(seed, &ROWS);
        let start = ci.rng.usize(3..15);
        let (broken, where_it_fails) =
            (start..start + ci.rng.usize(1..10), ["test", "small", ROWS[4]][ci.rng.usize(..3)]);
        let mut bases = [0; 5];
        for commit in 0..20 {
            let fails =
                |base: usize, row: &str| fails_if(broken.contains(&base) && row.contains(where_it_fails));
            let attempts = ci.rng.u32(1..=3);
            ci.run(Push::main(commit, attempts), |_, row| fails(commit, row));
            for nth in 0..2 {
                let number = ci.rng.usize(..bases.len());
                bases[number] = if ci.rng.bool() { commit } else { bases[number] };
                let push = Push {
                    branch: &format!("pull-request/{number}"),
                    ..Push::main(100 + 2 * commit + nth, attempts)
                };
                ci.run(push, |_, row| fails(bases[number], row));
            }
        }
        ci
    });
}

#[test]
fn a_regression_that_comes_with_a_driver_is_never_flaky() {
    // The share of runners that have the bad driver, by how many nights ago it came out.
    type Share = fn(usize) -> f64;
    let roll_outs: [(&str, Share); 3] = [
        ("driver update", |_| 1.0),
        ("gradual roll-out", |nights| 0.25 * (nights + 1) as f64),
        ("roll-back", |nights| if nights < 3 { 1.0 } else { 0.0 }),
    ];
    for (what, share) in roll_outs {
        assert_regressions(what, |seed| {
            let mut ci = Ci::new(seed, &ROWS[..1 + seed as usize % 6]);
            let (release, attempts) = (ci.rng.usize(4..12), ci.rng.u32(1..=3));
            for night in 0..20_usize {
                ci.run(Push { event: "schedule", ..Push::main(0, attempts) }, |rng, _| {
                    let updated = night.checked_sub(release).is_some_and(|nights| rng.f64() < share(nights));
                    with_driver(fails_if(updated), if updated { "590.10" } else { "580.95" })
                });
            }
            ci
        });
    }
}
