//! `why` on changes that hide behind a known fault, and on innocent ones, over seeded histories.

use fastrand::Rng;
use firstfault::{config::Config, history::Question};
use firstfault_engine::log::Facts;

use super::{
    ROWS, TEST, failed_steps, one_test, over_seeds, percent,
    simulate::{Ci, Fate, Push, log},
};

const SLOW: [&str; 4] = ["assert 130 < 100", "assert 180 < 100", "assert 240 < 100", "assert 115 < 100"];
const LINT: &str = "a.py:3:1: F401 `os` imported but unused";

fn flake(rng: &mut Rng) -> Facts {
    one_test(Fate::Fail(SLOW[rng.usize(..SLOW.len())]))
}

fn pass() -> Facts {
    one_test(Fate::Pass)
}

/// A main with a flake on its first five rows, and a lint error on the sixth since commit 25.
fn main(seed: u64) -> Ci {
    let mut ci = Ci::new(seed, &ROWS);
    for commit in 0..30 {
        ci.run(Push::main(commit, 3), |rng, row| match row == ROWS[5] {
            true if commit >= 25 => failed_steps(&[("flake8", LINT)]),
            false if rng.f64() < 0.1 => flake(rng),
            _ => pass(),
        });
    }
    ci
}

fn is_cleared(mut ci: Ci, attempts: u32, job: impl FnMut(&mut Rng, &str) -> Facts) -> bool {
    static CONFIG: std::sync::LazyLock<Config> = std::sync::LazyLock::new(Config::default);
    ci.run(Push { branch: "topic", event: "pull_request", ..Push::main(99, attempts) }, job);
    let runs = vec![ci.newest().run];
    let question =
        Question { runs, attempt: None, job: None, base_branch: None, family: None, contains: &|_| None };
    let why = firstfault::history::why(ci.history, &ci.logs, &CONFIG, &question).unwrap();
    why.jobs.iter().all(|job| !job.ruling.needs_attention())
}

/// What a change does to one row, in how many attempts.
type Way = (&'static str, usize, u32, fn(&mut Rng) -> Facts);

fn cleared((what, row, attempts, log): Way) -> f64 {
    let job = |rng: &mut Rng, name: &str| if name == ROWS[row] { log(rng) } else { pass() };
    percent(&format!("cleared: {what}"), over_seeds(20, |seed| is_cleared(main(seed), attempts, job)))
}

#[test]
fn a_change_cannot_hide_behind_a_known_fault() {
    let ways: [Way; 9] = [
        ("the flake's test, ten times slower", 0, 1, |_| one_test(Fate::Fail("assert 2600 < 100"))),
        ("the flake's test, with another limit", 0, 1, |_| one_test(Fate::Fail("assert 130 < 90"))),
        ("the flake's test, in other words", 0, 1, |_| one_test(Fate::Fail("assert None < 100"))),
        ("the flake's words, in another test", 0, 1, |_| {
            log([("tests/test_a.py::test_a", Fate::Fail(SLOW[0]))])
        }),
        ("the flake in five attempts of five", 0, 5, flake),
        ("the flake, and a crash after it", 0, 1, |_| {
            log([(TEST, Fate::Fail(SLOW[0])), ("b.py::test_c", Fate::Crash)])
        }),
        ("the flake, and failures that are only counted", 0, 1, |rng| {
            let mut facts = flake(rng);
            facts.sessions[0].counts.failed += 2;
            facts
        }),
        ("the known lint error in another file", 5, 1, |_| {
            failed_steps(&[("flake8", &LINT.replace("a.py", "b.py"))])
        }),
        ("the known lint error twice", 5, 1, |_| {
            failed_steps(&[("flake8", &format!("{LINT}\n{}", LINT.replace('3', "9")))])
        }),
    ];
    for way in ways {
        assert_eq!(cleared(way), 0.0, "{}", way.0);
    }
}

#[test]
fn a_known_fault_clears_a_change() {
    assert!(cleared(("the flake", 0, 1, flake)) >= 90.0);
    assert_eq!(
        cleared(("the lint error, moved down", 5, 1, |_| failed_steps(&[(
            "flake8",
            &LINT.replace('3', "9")
        )]))),
        100.0
    );
}

#[test]
fn mending_one_of_the_base_branchs_lint_errors_does_not_make_the_other_new() {
    let other = "b.py:7:1: F821 undefined name `grid`";
    let mut ci = Ci::new(0, &ROWS[..1]);
    (0..6).for_each(|commit| {
        ci.run(Push::main(commit, 1), |_, _| failed_steps(&[("flake8", &format!("{LINT}\n{other}"))]))
    });
    assert!(is_cleared(ci, 1, |_, _| failed_steps(&[("flake8", other)])));
}
