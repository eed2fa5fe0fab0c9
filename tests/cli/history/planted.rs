//! Whole histories with five planted faults and random test order, and the suspects for their cascades.

use std::{collections::BTreeSet, ops::Range};

use fastrand::Rng;
use firstfault_report::{Family, Nature, Report};

use super::{
    FAIL, ROWS, over_seeds, percent,
    simulate::{Ci, Fate, Push, log, sha},
};

const MODULES: usize = 12;
const FUNCTIONS: usize = 16;

/// A suite whose tests are numbered, with some of them picked at random for each part.
struct Suite {
    names: Vec<String>,
    unpicked: Vec<usize>,
}

impl Suite {
    fn new(rng: &mut Rng) -> Self {
        let name = |test| format!("tests/test_m{}.py::test_f{}", test / FUNCTIONS, test % FUNCTIONS);
        let mut unpicked: Vec<_> = (0..MODULES * FUNCTIONS).collect();
        rng.shuffle(&mut unpicked);
        Self { names: (0..MODULES * FUNCTIONS).map(name).collect(), unpicked }
    }

    fn pick(&mut self, count: usize) -> Vec<usize> {
        self.unpicked.split_off(self.unpicked.len() - count)
    }

    /// Tests from the same files as these. Without a victim in it, a file's tests cannot be told apart.
    fn pick_beside(&mut self, tests: &[usize], each: usize) -> Vec<usize> {
        let beside = |test: &usize| {
            let same_file = |other: &mut usize| *other / FUNCTIONS == test / FUNCTIONS;
            self.unpicked.extract_if(.., same_file).take(each).collect::<Vec<_>>()
        };
        tests.iter().flat_map(beside).collect()
    }

    /// As pytest-randomly does it: the modules, and then the tests within each.
    fn shuffled(rng: &mut Rng) -> Vec<usize> {
        let mut modules: Vec<_> = (0..MODULES).collect();
        rng.shuffle(&mut modules);
        let mut order: Vec<_> =
            modules.iter().flat_map(|module| module * FUNCTIONS..(module + 1) * FUNCTIONS).collect();
        order.chunks_mut(FUNCTIONS).for_each(|module| rng.shuffle(module));
        order
    }

    /// How many of these tests are among a family's first suspects.
    fn among_suspects(&self, tests: &[usize], family: &Family, first: usize) -> usize {
        let is_named =
            |&&test: &&usize| family.suspects.iter().take(first).any(|it| it.test == self.names[test]);
        tests.iter().filter(is_named).count()
    }
}

const FAULTS: [&str; 5] = ["cascade", "crash", "flake", "regression", "hidden OOM"];

/// A history of 24 commits, and the truth about it.
struct Planted {
    report: Report,
    suite: Suite,
    polluters: Vec<usize>,
    broken: Range<usize>,
    /// The commit of the first job that the cascade struck.
    first_cascade: usize,
    /// The jobs that each of [`FAULTS`] struck.
    struck: [BTreeSet<u64>; 5],
}

impl Planted {
    fn new(seed: u64) -> Self {
        let mut ci = Ci::new(seed, &ROWS);
        let mut suite = Suite::new(&mut ci.rng);
        let [polluters, victims, guarded, hidden, singles] = [3, 7, 4, 3, 4].map(|count| suite.pick(count));
        let victims = [victims, suite.pick_beside(&polluters, 3)].concat();
        let [killer, crasher, flake, regressed] = singles[..] else { unreachable!() };
        let (start, leaks_from, crashes_until) =
            (ci.rng.usize(2..20), ci.rng.usize(5..13), ci.rng.usize(12..18));
        let broken = start..start + 2;
        let (mut struck, mut job, mut first_cascade) = (<[BTreeSet<u64>; 5]>::default(), 0, usize::MAX);
        for commit in 0..24 {
            ci.run(Push::main(commit, 3), |rng, row| {
                job += 1;
                let (mut leaks, mut alive) = (0, true);
                let fates = Suite::shuffled(rng).into_iter().map(|test| {
                    let poisoned = leaks == 3 && row.contains("small") && commit >= leaks_from;
                    leaks += usize::from(polluters.contains(&test));
                    let (fault, fate) = match test {
                        _ if poisoned && victims.contains(&test) => (0, Fate::Oom),
                        _ if poisoned && guarded.contains(&test) => (0, Fate::HiddenOom),
                        _ if poisoned && test == killer && rng.bool() => (0, Fate::Crash),
                        _ if test == crasher
                            && row.contains("threaded")
                            && commit < crashes_until
                            && rng.f64() < 0.15 =>
                        {
                            (1, Fate::Crash)
                        }
                        _ if test == flake && rng.f64() < 0.06 => (2, Fate::Fail("assert 260 < 100")),
                        _ if test == regressed && broken.contains(&commit) => (3, FAIL),
                        _ if hidden.contains(&test) && row.contains("narrow") => (4, Fate::HiddenOom),
                        _ => return (suite.names[test].as_str(), Fate::Pass),
                    };
                    struck[fault].extend(alive.then_some(job));
                    first_cascade = first_cascade.min(if alive && fault == 0 { commit } else { usize::MAX });
                    alive &= fate != Fate::Crash;
                    (suite.names[test].as_str(), fate)
                });
                log(fates)
            });
        }
        Self { report: ci.report(), suite, polluters, broken, first_cascade, struck }
    }

    /// The ways in which the report is wrong.
    fn mistakes(&self) -> Vec<String> {
        let mut mistakes = Vec::new();
        let natures = [Nature::Flaky, Nature::Flaky, Nature::Flaky, Nature::Regression, Nature::Background];
        let axes = [Some("small"), Some("threaded"), None, None, Some("narrow")];
        let starts = [Some(self.first_cascade), None, None, Some(self.broken.start), None];
        for (fault, jobs) in self.struck.iter().enumerate().filter(|(_, jobs)| !jobs.is_empty()) {
            let overlap = |family: &&Family| {
                let shared = family.jobs.iter().filter(|job| jobs.contains(job)).count();
                100 * shared / (jobs.len() + family.jobs.len() - shared)
            };
            let family = self.report.families.iter().max_by_key(overlap).unwrap();
            let values: Vec<_> = family.explained_by.iter().map(|term| term.value.as_str()).collect();
            let is_crash = FAULTS[fault] == "crash";
            let checks = [
                ("jobs", overlap(&family) >= 90),
                ("nature", family.nature == natures[fault]),
                ("axis", values == axes[fault].as_slice() || is_crash && values.is_empty()),
                ("first_bad", family.first_bad == starts[fault].map(sha)),
                ("fixed_at", is_crash || family.fixed_at == (fault == 3).then(|| sha(self.broken.end))),
                ("suspects", !family.cascade || self.suite.among_suspects(&self.polluters, family, 5) == 3),
            ];
            mistakes.extend(
                checks
                    .iter()
                    .filter(|(_, right)| !right)
                    .map(|(what, _)| format!("{}'s {what}", FAULTS[fault])),
            );
        }
        let titles: Vec<_> = self.report.families.iter().map(|family| &family.title).collect();
        mistakes.extend((titles.len() > 6).then(|| format!("too many families: {titles:?}")));
        mistakes
    }
}

#[test]
fn five_planted_faults_are_told_apart_dated_and_explained() {
    let mistakes = over_seeds(20, |seed| Planted::new(seed).mistakes());
    println!("{:?}", mistakes.iter().enumerate().filter(|(_, it)| !it.is_empty()).collect::<Vec<_>>());
    assert!(percent("histories with no mistake", mistakes.iter().map(Vec::is_empty)) >= 80.0);
}

/// A history in which victims fail once `needed` of the leaks have run, in this share of the jobs.
fn leaky(seed: u64, leaks: usize, needed: usize, share: f64) -> (Suite, Vec<usize>, Family) {
    let mut ci = Ci::new(seed, &ROWS);
    let mut suite = Suite::new(&mut ci.rng);
    let leaks = suite.pick(leaks);
    let victims = [suite.pick(10), suite.pick_beside(&leaks, 3)].concat();
    for commit in 0..24 {
        ci.run(Push::main(commit, 1), |rng, _| {
            let (mut leaked, is_leaking) = (0, share >= 1.0 || rng.f64() < share);
            log(Suite::shuffled(rng).into_iter().map(|test| {
                leaked += usize::from(is_leaking && leaks.contains(&test));
                (
                    suite.names[test].as_str(),
                    if leaked >= needed && victims.contains(&test) { Fate::Oom } else { Fate::Pass },
                )
            }))
        });
    }
    (suite, leaks, ci.family())
}

#[test]
fn small_leaks_that_add_up_are_suspected() {
    let named = over_seeds(10, |seed| {
        let (suite, leaks, family) = leaky(seed, 10, 7, 1.0);
        assert!(family.suspects_basis.as_ref().unwrap().contains("small leaks that add up"));
        (suite.among_suspects(&leaks, &family, 10), family.suspects.len())
    });
    let right = named.iter().flat_map(|&(right, all)| (0..all).map(move |nth| nth < right));
    assert!(percent("suspects that leak", right) >= 60.0);
    assert!(percent("histories with three leaks named", named.iter().map(|&(right, _)| right >= 3)) >= 90.0);
}

#[test]
fn three_polluters_stand_out_though_they_do_not_always_leak() {
    let (suite, leaks, family) = leaky(0, 3, 3, 0.6);
    assert_eq!((suite.among_suspects(&leaks, &family, 3), family.suspects.len()), (3, 4));
    assert!(family.suspects[3].reason.ends_with("fits less well"));
    assert!(family.suspects_basis.unwrap().ends_with("The first 3 stand out, and it takes them all."));
}

#[test]
fn a_fixed_order_proves_nothing_but_a_new_test_is_offered() {
    let mut ci = Ci::new(0, &ROWS);
    let suite = Suite::new(&mut ci.rng);
    for commit in 0..8 {
        ci.run(Push::main(commit, 1), |_, _| {
            let tests = suite.names.iter().enumerate().filter(|&(test, _)| test != 20 || commit >= 4);
            log(tests.map(|(test, name)| {
                (name.as_str(), if test >= 100 && commit >= 4 { Fate::Oom } else { Fate::Pass })
            }))
        });
    }
    let family = ci.family();
    let suspects: Vec<_> = family.suspects.iter().map(|suspect| &suspect.test).collect();
    assert_eq!(suspects, [20, 99, 98, 97, 96, 95].map(|test| &suite.names[test]));
    assert!(family.suspects[0].reason.contains("new since the last good commit"));
    assert!(family.suspects_basis.unwrap().contains("proves nothing"));
}
