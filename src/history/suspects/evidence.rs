//! Counts where each test function ran, relative to the moments at which processes were poisoned.

use std::ops::Range;

use firstfault_engine::{classify::test_function, log::Turnout};
use rustc_hash::FxHashMap;

use super::process::Process;
use crate::history::{
    record::{Record, Step, TestId, TestSet},
    stats::{Tally, p_normal},
    table::Numbers,
};

/// How often a test function was somewhere, against how often chance would put it there.
#[derive(Clone, Copy, Default)]
pub(super) struct Excess {
    pub(super) tally: Tally,
    pub(super) expected: f64,
    variance: f64,
}

impl Excess {
    fn add(&mut self, there: bool, chance: f64) {
        self.tally += Tally::one(there);
        self.expected += chance;
        self.variance += chance * (1.0 - chance);
    }

    pub(super) fn z(self) -> f64 {
        (f64::from(self.tally.hits) - self.expected) / self.variance.max(0.25).sqrt()
    }
}

/// The evidence against one test function.
#[derive(Clone, Default)]
pub(super) struct Case<'a> {
    pub(super) test: &'a str,
    pub(super) before: Excess,
    /// The chance that it would run before every onset.
    p_always_before: f64,
    in_gap: Excess,
    /// The gaps that it ran in, each with how narrowly that points to it.
    pub(super) gaps: Vec<(usize, f64)>,
}

impl Case<'_> {
    pub(super) fn z(&self) -> f64 {
        (self.before.z() + self.in_gap.z()) / std::f64::consts::SQRT_2
    }

    pub(super) fn p(&self) -> f64 {
        let always = self.before.tally.hits == self.before.tally.of;
        let p_before = if always { self.p_always_before } else { p_normal(self.before.z()) };
        2.0 * p_before.min(p_normal(self.z()))
    }
}

/// The victims that fail nearly whenever they run after an onset, so that a pass shows a healthy process.
fn canaries(processes: &[Process], victims: &TestSet) -> TestSet {
    let mut fates = FxHashMap::<TestId, Tally>::default();
    for process in processes {
        for step in &process.steps[process.before_onset().len()..] {
            *fates.entry(step.test).or_default() +=
                Tally::one(matches!(step.turnout, Turnout::Failed | Turnout::Xfailed));
        }
    }
    fates
        .into_iter()
        .filter(|&(test, fate)| victims.contains(test as usize) && fate.share() >= 0.9)
        .map(|(test, _)| test as usize)
        .collect()
}

/// From the last canary that passed to the onset or the end. The last polluter to run must lie in it.
fn gap(process: &Process, canaries: &TestSet) -> Range<usize> {
    let before = process.before_onset();
    let alive = before
        .iter()
        .rposition(|step| step.turnout == Turnout::Passed && canaries.contains(step.test as usize));
    alive.map_or(0, |last| last + 1)..before.len()
}

pub(super) fn cases<'a>(record: &'a Record, processes: &[Process], victims: &TestSet) -> Vec<Case<'a>> {
    let mut numbers = Numbers::default();
    let case_of: Vec<_> = record.tests.names().map(|name| numbers.of(test_function(name)) as usize).collect();
    let open = |test| Case { test, p_always_before: 1.0, ..Case::default() };
    let mut cases: Vec<_> = numbers.into_values().into_iter().map(open).collect();
    let spreads = spreads(processes, &case_of, cases.len());
    let canaries = canaries(processes, victims);
    for (index, process) in processes.iter().enumerate() {
        let ran_in = |steps: &[Step]| {
            let mut ran = vec![false; spreads.len()];
            steps
                .iter()
                .filter(|step| step.turnout != Turnout::Skipped)
                .for_each(|step| ran[case_of[step.test as usize]] = true);
            ran
        };
        let gap = gap(process, &canaries);
        let (before, in_gap) = (ran_in(process.before_onset()), ran_in(&process.steps[gap.clone()]));
        for (number, case) in cases.iter_mut().enumerate() {
            let chance = |tests: usize| spreads[number].chance_among(tests as f64 / process.suite);
            if let Some(onset) = process.onset {
                case.before.add(before[number], chance(onset));
                case.p_always_before *= chance(onset);
            }
            case.in_gap.add(in_gap[number], chance(gap.len()));
            case.gaps.extend(in_gap[number].then(|| (index, -chance(gap.len()).ln())));
        }
    }
    cases.retain(|case| case.before.tally.hits > 0);
    cases
}

/// A function with many parameters is likelier to be anywhere, the more so the further they are scattered.
#[derive(Clone, Copy, Default)]
struct Spread {
    tests: f64,
    /// The share of the suite that lies between its first and last test, at the most.
    span: f64,
}

impl Spread {
    fn chance_among(self, share: f64) -> f64 {
        (1.0 - (1.0 - share).powf(self.tests.max(1.0))).min(share + self.span).clamp(1e-9, 1.0)
    }
}

fn spreads(processes: &[Process], case_of: &[usize], cases: usize) -> Vec<Spread> {
    let mut spreads = vec![Spread::default(); cases];
    let reached: TestSet = processes.iter().flat_map(|it| &it.steps).map(|step| step.test as usize).collect();
    reached.ones().for_each(|test| spreads[case_of[test]].tests += 1.0);
    for process in processes {
        let mut first = vec![None; cases];
        for (position, step) in process.steps.iter().enumerate() {
            let case = case_of[step.test as usize];
            let span = (position - *first[case].get_or_insert(position)) as f64 / process.steps.len() as f64;
            spreads[case].span = spreads[case].span.max(span);
        }
    }
    spreads
}
