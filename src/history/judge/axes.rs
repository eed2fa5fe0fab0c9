//! Finds the axis values on which a fault is concentrated.

use firstfault_report::{Axis, Concentration};
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::trials::{Trial, tally, those};
use crate::history::{stats::Tally, survey::Survey, table::Numbers};

/// The corrected p-value under which a concentration is reported.
const ALPHA: f64 = 0.04;

/// The log-likelihood that a second term must add to earn its place.
const COST_OF_A_TERM: f64 = 3.0;

/// Explanations whose log-likelihoods are closer than this cannot be told apart. An explanation that
/// leaves no exception needs no second rate, and is credited with as much.
const INDISTINCT: f64 = 2.0;

/// A runner with fewer jobs is taken for one that is made anew each time.
const JOBS_OF_A_LASTING_RUNNER: u32 = 5;

pub(super) const RUNNER: &str = "runner";
const ROW: &str = "row";

/// The jobs, sorted into cells that have the same value on every axis.
pub(in crate::history) struct Strata {
    /// An explanation is one axis value or two. Of those that fit alike, the first is the most telling.
    explanations: Vec<Vec<Axis>>,
    /// For each cell, the explanations that hold in it.
    cells: Vec<Vec<u32>>,
    /// For each job, its cell and its runner's explanation. Runners cut across cells, and are never paired.
    jobs: Vec<(u32, Option<u32>)>,
}

/// Where a fault is concentrated.
#[derive(Debug)]
pub(in crate::history) struct Focus {
    explanation: u32,
    pub(in crate::history) terms: Vec<Concentration>,
}

/// Some jobs: their tally, and a sum of hashes that is equal only for the same jobs.
#[derive(Clone, Copy, Default)]
struct Subset {
    tally: Tally,
    print: u64,
}

impl Subset {
    fn absorb(&mut self, other: Self) {
        self.tally += other.tally;
        self.print = self.print.wrapping_add(other.print);
    }
}

impl Strata {
    pub(in crate::history) fn of(survey: &Survey) -> Self {
        let mut jobs_by_runner = FxHashMap::<&str, u32>::default();
        for runner in survey.jobs().iter().filter_map(|job| job.platform.runner.as_deref()) {
            *jobs_by_runner.entry(runner).or_default() += 1;
        }
        let (mut explanations, mut cell_numbers) = (Numbers::default(), Numbers::default());
        let (mut cells, mut jobs, mut runners) = (Vec::new(), Vec::new(), FxHashMap::default());
        for (job, driver) in drivers(survey).into_iter().enumerate() {
            let (name, event) = (survey.slots[job].name, survey.run(job).map(|run| run.event.as_str()));
            let cell = cell_numbers.of((name, event, driver));
            if cell as usize == cells.len() {
                let all = explanations_of(survey, name as usize, event, driver);
                cells.push(all.into_iter().map(|terms| explanations.of(terms)).collect());
            }
            let runner = survey.jobs()[job].platform.runner.as_deref();
            let runner = runner.filter(|name| jobs_by_runner[name] >= JOBS_OF_A_LASTING_RUNNER).map(|name| {
                *runners.entry(name).or_insert_with(|| explanations.of(vec![axis(RUNNER, name)]))
            });
            jobs.push((cell, runner));
        }
        Self { explanations: explanations.into_values(), cells, jobs }
    }

    /// Keeps the trials that are where a fault is concentrated.
    pub(in crate::history) fn inside(&self, focus: &Focus, trials: &[Trial]) -> Vec<Trial> {
        let cells: Vec<_> = self.cells.iter().map(|cell| cell.contains(&focus.explanation)).collect();
        let holds = |trial: &Trial| {
            let (cell, runner) = self.jobs[trial.job()];
            cells[cell as usize] || runner == Some(focus.explanation)
        };
        those(trials, holds)
    }

    /// Takes the explanation that fits best for its complexity, and reports it if it passes an exact test.
    pub(super) fn focus(&self, trials: &[Trial]) -> Option<Focus> {
        let all = tally(trials);
        if all.hits < 2 {
            return None;
        }
        let subsets = self.subsets(trials);
        let fit = |index: usize| {
            let (inside, outside) = (subsets[index].tally, all - subsets[index].tally);
            let credit = if outside.hits == 0 { INDISTINCT } else { 0.0 };
            let raised = outside.of > 0 && inside.share() > outside.share();
            raised.then(|| inside.likelihood() + outside.likelihood() + credit)
        };
        // The best single value and the best combination, in the order of their fit.
        let finalist = |simple: bool| {
            let scored = (0..subsets.len())
                .filter(|&index| self.is_simple(index) == simple)
                .filter_map(|index| Some((index, fit(index)?)));
            let (best, fit) = scored
                .min_by(|a, b| b.1.total_cmp(&a.1).then(self.vagueness(a.0).cmp(&self.vagueness(b.0))))?;
            let inside = subsets[best].tally;
            let p_value = inside.p_above(all - inside) * self.tries(&subsets, all, simple);
            Some((best, if simple { fit } else { fit - COST_OF_A_TERM }, p_value))
        };
        let mut finalists: Vec<_> = [true, false].into_iter().filter_map(finalist).collect();
        finalists.sort_by(|a, b| b.1.total_cmp(&a.1));
        // If the better one leaves no exception, the other can only be an accident within it.
        if finalists.first().is_some_and(|&(best, ..)| subsets[best].tally.hits == all.hits) {
            finalists.truncate(1);
        }
        let (best, _, p_value) = finalists.into_iter().find(|&(.., p_value)| p_value < ALPHA)?;

        let (inside, outside) = (subsets[best].tally, all - subsets[best].tally);
        let least_fit = fit(best)? - INDISTINCT;
        let rivals: Vec<_> =
            (0..subsets.len()).filter(|&index| fit(index).is_some_and(|fit| fit > least_fit)).collect();
        let term = |term: &Axis| Concentration {
            axis: term.axis.clone(),
            value: term.value.clone(),
            inside: inside.rate(),
            outside: outside.rate(),
            p_value,
            confounded_with: self.substitutes(best, term, &rivals),
        };
        Some(Focus { explanation: best as u32, terms: self.explanations[best].iter().map(term).collect() })
    }

    /// The jobs in which each explanation holds.
    fn subsets(&self, trials: &[Trial]) -> Vec<Subset> {
        let mut subsets = vec![Subset::default(); self.explanations.len()];
        let mut cells = vec![Subset::default(); self.cells.len()];
        for trial in trials.iter().filter(|trial| trial.tally().of > 0) {
            let one = Subset { tally: trial.tally(), print: xxh3_64(&trial.job().to_le_bytes()) };
            let (cell, runner) = self.jobs[trial.job()];
            cells[cell as usize].absorb(one);
            runner.into_iter().for_each(|runner| subsets[runner as usize].absorb(one));
        }
        for (cell, explanations) in cells.into_iter().zip(&self.cells) {
            explanations.iter().for_each(|&index| subsets[index as usize].absorb(cell));
        }
        subsets
    }

    /// Bonferroni's factor. Single values and combinations each get half of the chance of a false alarm,
    /// and explanations that pick the same jobs are one test.
    fn tries(&self, subsets: &[Subset], all: Tally, simple: bool) -> f64 {
        let distinct = |simple: bool| -> FxHashSet<u64> {
            let splitting = subsets.iter().enumerate().filter(|(_, it)| (1..all.of).contains(&it.tally.of));
            splitting.filter(|&(index, _)| self.is_simple(index) == simple).map(|(_, it)| it.print).collect()
        };
        let singles = distinct(true);
        let combinations = distinct(false).difference(&singles).count();
        let halves = if singles.is_empty() || combinations == 0 { 1.0 } else { 2.0 };
        halves * if simple { singles.len() } else { combinations }.max(1) as f64
    }

    /// The values of other axes that could stand in for one term of an explanation.
    fn substitutes(&self, best: usize, term: &Axis, rivals: &[usize]) -> Vec<Axis> {
        let own = &self.explanations[best];
        let substitute = |&rival: &usize| {
            let terms = &self.explanations[rival];
            let mut new = terms.iter().filter(|other| !own.contains(other));
            let other = new.next().filter(|other| other.axis != term.axis && other.axis != ROW)?;
            (terms.len() == own.len() && new.next().is_none() && !terms.contains(term)).then(|| other.clone())
        };
        rivals.iter().filter_map(substitute).collect()
    }

    fn is_simple(&self, index: usize) -> bool {
        matches!(&self.explanations[index][..], [only] if only.axis != ROW)
    }

    /// `os = windows` says more than `job = Test win-64`, and either more than a whole row's name.
    fn vagueness(&self, index: usize) -> usize {
        let rank = |term: &Axis| match term.axis.as_str() {
            "job" => 1,
            "event" => 2,
            "driver" => 3,
            RUNNER => 4,
            // More than any pair of the others in a name.
            ROW => 7,
            _ => 0,
        };
        self.explanations[index].iter().map(rank).sum()
    }
}

fn axis(axis: &str, value: &str) -> Axis {
    Axis { axis: axis.to_owned(), value: value.to_owned() }
}

fn explanations_of(
    survey: &Survey,
    name: usize,
    event: Option<&str>,
    driver: Option<&str>,
) -> Vec<Vec<Axis>> {
    let name = &survey.places.names[name];
    let mut values = name.axes.clone();
    values.extend(event.map(|event| axis("event", event)));
    values.extend(driver.map(|driver| axis("driver", driver)));
    let mut all = vec![vec![axis(ROW, &survey.places.rows[name.row])]];
    for (index, value) in values.iter().enumerate() {
        all.push(vec![value.clone()]);
        all.extend(values[..index].iter().map(|earlier| vec![earlier.clone(), value.clone()]));
    }
    all.sort();
    all.dedup();
    all
}

/// Each job's driver. Only logs give it, and failed jobs have more logs, so leaving the others blank would
/// make every driver look guilty. They get the last one seen on their runner, or else on their row.
fn drivers(survey: &Survey) -> Vec<Option<&str>> {
    let stated = |job: usize| survey.jobs()[job].platform.driver.as_deref();
    let mut by_row = vec![None; survey.places.rows.len()];
    for (job, slot) in survey.slots.iter().enumerate().rev() {
        by_row[slot.row as usize] = stated(job).or(by_row[slot.row as usize]);
    }
    let mut by_runner = FxHashMap::default();
    let mut drivers = Vec::new();
    for (job, slot) in survey.slots.iter().enumerate() {
        let on_row = &mut by_row[slot.row as usize];
        let runner = survey.jobs()[job].platform.runner.as_deref().map(|runner| (slot.row, runner));
        if let Some(driver) = stated(job) {
            *on_row = Some(driver);
            by_runner.extend(runner.map(|runner| (runner, driver)));
        }
        drivers.push(stated(job).or(runner.and_then(|runner| by_runner.get(&runner).copied())).or(*on_row));
    }
    drivers
}
