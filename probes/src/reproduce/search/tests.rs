//! The search, against simulated suites.

use std::cell::Cell;

use fastrand::Rng;

use super::{
    runs::Search,
    terms::{Bench, Found, Group, Leads, Part, Seen},
};

const MOST_RUNS: usize = 200;

/// A suite whose victim sees the tests that have run before it in its process.
struct Simulated<F> {
    victim: F,
    checkpoints: usize,
    runs: usize,
    random: Rng,
    /// Drawn once in each process, from 0 to 1.
    luck: f64,
}

trait Victim: Fn(&[usize], f64, &mut Rng) -> Seen {}
impl<F: Fn(&[usize], f64, &mut Rng) -> Seen> Victim for F {}

impl<F: Victim> Bench for Simulated<F> {
    type Halt = ();

    fn run(&mut self, tests: &[usize], _: usize) -> Result<Seen, ()> {
        (self.runs, self.luck) = (self.runs + 1, self.random.f64());
        (self.runs <= MOST_RUNS).then(|| (self.victim)(tests, self.luck, &mut self.random)).ok_or(())
    }

    fn checkpoints(&self) -> usize {
        self.checkpoints
    }

    fn scout(&mut self, legs: &[Vec<usize>], _: usize) -> Result<Option<usize>, ()> {
        self.run(&[], 0)?;
        let mut ran = Vec::new();
        Ok(legs.iter().position(|leg| {
            ran.extend(leg);
            (self.victim)(&ran, self.luck, &mut self.random) == Seen::Struck
        }))
    }
}

fn struck_if(condition: bool) -> Seen {
    if condition { Seen::Struck } else { Seen::Passed }
}

/// What the search finds, if it finishes, and the runs that it takes with the first.
fn search(
    count: usize,
    checkpoints: usize,
    seed: u64,
    leads: &Leads,
    victim: impl Victim,
) -> (Option<Found>, usize) {
    let mut bench = Simulated { victim, checkpoints, runs: 0, random: Rng::with_seed(seed), luck: 0.0 };
    let all: Vec<_> = (0..count).collect();
    let misses = (0..).take_while(|_| bench.run(&all, 0).unwrap() != Seen::Struck).count();
    (Search::new(&mut bench, count, misses).find(leads).ok(), bench.runs)
}

fn blind(count: usize, checkpoints: usize, seed: u64, victim: impl Victim) -> (Option<Vec<usize>>, usize) {
    let (found, runs) = search(count, checkpoints, seed, &Leads::default(), victim);
    (found.map(|found| found.culprits), runs)
}

#[test]
fn one_polluter_among_3000_takes_12_runs_wherever_it_is() {
    for polluter in (0..3000).step_by(97).chain([2999]) {
        let (culprits, runs) = blind(3000, 64, 0, |ran, _, _| struck_if(ran.contains(&polluter)));
        assert_eq!(culprits, Some(vec![polluter]));
        assert!(runs <= 12, "{runs} runs for {polluter}");
    }
}

#[test]
fn several_that_are_all_needed_are_found_with_checkpoints_or_without() {
    for checkpoints in [0, 64] {
        let all_of = |ran: &[usize], _, _: &mut Rng| {
            struck_if([0, 170, 171, 299].iter().all(|test| ran.contains(test)))
        };
        assert_eq!(blind(300, checkpoints, 0, all_of).0, Some(vec![0, 170, 171, 299]));
    }
}

#[test]
fn of_many_small_leaks_as_few_are_named_as_suffice() {
    let any_five =
        |ran: &[usize], _, _: &mut Rng| struck_if(ran.iter().filter(|&test| test % 7 == 3).count() >= 5);
    assert_eq!(blind(300, 64, 0, any_five).0, Some(vec![3, 10, 17, 24, 31]));
}

#[test]
fn a_fault_that_strikes_half_of_the_time_is_found_and_no_innocent_is_named() {
    for (checkpoints, per_process) in [(0, true), (64, true), (64, false)] {
        let found = (0..100).filter_map(|seed| {
            let polluter = seed as usize * 3;
            let half = |ran: &[usize], luck, random: &mut Rng| {
                struck_if(ran.contains(&polluter) && if per_process { luck < 0.5 } else { random.bool() })
            };
            blind(300, checkpoints, seed, half).0.inspect(|culprits| assert_eq!(culprits, &[polluter]))
        });
        assert!(found.count() >= 98, "{checkpoints} checkpoints");
    }
}

#[test]
fn a_victim_that_is_flaky_by_itself_seldom_gets_another_test_blamed() {
    let blamed = (0..300).filter(|&seed| {
        blind(300, 64, seed, |_, luck, _| struck_if(luck < 0.5))
            .0
            .is_some_and(|culprits| !culprits.is_empty())
    });
    assert!(blamed.count() <= 3);
}

#[test]
fn a_polluter_that_a_later_test_cleans_up_after_does_not_mislead() {
    let last_word = |ran: &[usize], _, _: &mut Rng| {
        struck_if(ran.iter().rfind(|test| [20, 60, 250].contains(test)).is_some_and(|&test| test != 60))
    };
    for checkpoints in [0, 64] {
        assert!(matches!(blind(300, checkpoints, 0, last_word).0.as_deref(), Some([20 | 250])));
    }
}

#[test]
fn a_test_that_the_victim_depends_on_is_no_culprit() {
    let victim = |ran: &[usize], _, _: &mut Rng| {
        if ran.contains(&5) { struck_if(ran.contains(&90)) } else { Seen::Other }
    };
    let (found, _) = search(100, 64, 0, &Leads::default(), victim);
    assert_eq!(found, Some(Found { culprits: vec![90], also_needed: vec![5] }));
}

fn measured(groups: &[(Part, &[usize])]) -> Leads {
    let groups = groups.iter().map(|&(part, tests)| Group { part, tests: tests.into() }).collect();
    Leads { measured: vec![groups], ..Default::default() }
}

#[test]
fn three_measured_leaks_take_five_runs_and_the_default_pool_is_not_blamed() {
    let leads = measured(&[(Part::TakesOnce, &[0]), (Part::Harms, &[40, 90, 150])]);
    let victim = |ran: &[usize], _, _: &mut Rng| {
        struck_if(
            [40, 90, 150].iter().all(|test| ran.contains(test))
                && ran.iter().any(|test| test % 10 != 0 || *test == 0),
        )
    };
    let found = Found { culprits: vec![40, 90, 150], also_needed: vec![0] };
    assert_eq!(search(200, 64, 0, &leads, victim), (Some(found), 5));
}

#[test]
fn a_pool_that_only_one_test_keeps_is_blamed_although_it_is_taken_once() {
    let leads = measured(&[(Part::TakesOnce, &[7]), (Part::Harms, &[40])]);
    let (found, _) = search(200, 64, 0, &leads, |ran, _, _| struck_if(ran.contains(&7) && ran.contains(&40)));
    assert_eq!(found.unwrap().culprits, [7, 40]);
}

#[test]
fn a_wrong_lead_is_not_believed() {
    let leads = Leads { hunch: vec![11, 12], ..measured(&[(Part::Harms, &[40])]) };
    assert_eq!(
        search(200, 64, 0, &leads, |ran, _, _| struck_if(ran.contains(&99))).0.unwrap().culprits,
        [99]
    );
    assert_eq!(search(200, 64, 0, &leads, |_, _, _| Seen::Struck).0, Some(Found::default()));
}

#[test]
fn a_one_time_cost_is_not_blamed_for_a_fault_that_has_gone_by_itself() {
    let runs = Cell::new(0);
    let only_at_first = |_: &[usize], _, _: &mut Rng| struck_if(runs.replace(runs.get() + 1) < 2);
    assert_eq!(search(200, 64, 0, &measured(&[(Part::TakesOnce, &[0])]), only_at_first).0, None);
}
