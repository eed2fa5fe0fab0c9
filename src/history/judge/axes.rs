//! Finds the axis values on which a fault is concentrated.

use firstfault_report::{Axis, Concentration};
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    runners::Suspicion,
    trials::{Trial, tally, those},
};
use crate::history::{record::Record, stats::Tally, table::Numbers};

/// The corrected p-value under which a concentration is reported.
const ALPHA: f64 = 0.04;

/// The log-likelihood that a second term must add to earn its place.
const COST_OF_A_TERM: f64 = 3.0;

/// Explanations whose log-likelihoods are closer than this cannot be told apart. An explanation that
/// leaves no exception needs no second rate, and is credited with as much.
const INDISTINCT: f64 = 2.0;

const ROW: &str = "row";

/// The jobs, sorted into cells that have the same value on every axis.
pub(in crate::history) struct Strata {
    /// An explanation is one axis value or two. Of those that fit alike, the first is the most telling.
    explanations: Vec<Vec<Axis>>,
    /// For each cell, the explanations that hold in it.
    cells: Vec<Vec<u32>>,
    /// For each job, its cell.
    jobs: Vec<u32>,
}

/// Where a fault is concentrated.
#[derive(Debug)]
pub(in crate::history) struct Focus {
    place: Place,
    pub(in crate::history) terms: Vec<Concentration>,
}

#[derive(Debug)]
enum Place {
    Explanation(u32),
    Runners(Vec<u32>),
}

impl Focus {
    pub(super) fn on_runner(record: &Record, suspicion: &Suspicion) -> Self {
        let term = |&runner: &u32| Concentration {
            axis: "runner".to_owned(),
            value: record.runners[runner as usize].clone(),
            inside: suspicion.own.rate(),
            outside: suspicion.siblings.rate(),
            p_value: suspicion.p_value,
            confounded_with: Vec::new(),
        };
        Self {
            place: Place::Runners(suspicion.runners.clone()),
            terms: suspicion.runners.iter().map(term).collect(),
        }
    }
}

/// Some jobs: their tally, and a sum of their cells' hashes that is equal only for the same jobs.
#[derive(Clone, Copy, Default)]
struct Subset {
    tally: Tally,
    print: u64,
}

impl Strata {
    pub(in crate::history) fn of(record: &Record) -> Self {
        let (mut explanations, mut cell_numbers) = (Numbers::default(), Numbers::default());
        let (mut cells, mut jobs) = (Vec::new(), Vec::new());
        for (job, driver) in drivers(record).into_iter().enumerate() {
            let (name, event) = (record.slots[job].name, record.run(job).map(|run| run.event.as_str()));
            let cell = cell_numbers.of((name, event, driver));
            if cell as usize == cells.len() {
                let all = explanations_of(record, name as usize, event, driver);
                cells.push(all.into_iter().map(|terms| explanations.of(terms)).collect());
            }
            jobs.push(cell);
        }
        Self { explanations: explanations.into_values(), cells, jobs }
    }

    /// Keeps the trials that are where a fault is concentrated.
    pub(in crate::history) fn inside(&self, record: &Record, focus: &Focus, trials: &[Trial]) -> Vec<Trial> {
        match &focus.place {
            Place::Runners(runners) => those(trials, |trial| {
                record.slots[trial.job()].runner.is_some_and(|it| runners.contains(&it))
            }),
            Place::Explanation(explanation) => {
                let cells: Vec<_> = self.cells.iter().map(|cell| cell.contains(explanation)).collect();
                those(trials, |trial| cells[self.jobs[trial.job()] as usize])
            }
        }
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
        Some(Focus {
            place: Place::Explanation(best as u32),
            terms: self.explanations[best].iter().map(term).collect(),
        })
    }

    /// The jobs in which each explanation holds.
    fn subsets(&self, trials: &[Trial]) -> Vec<Subset> {
        let mut subsets = vec![Subset::default(); self.explanations.len()];
        let mut cells = vec![Tally::default(); self.cells.len()];
        trials.iter().for_each(|trial| cells[self.jobs[trial.job()] as usize] += trial.tally());
        for (cell, tally) in cells.into_iter().enumerate().filter(|(_, tally)| tally.of > 0) {
            let print = xxh3_64(&cell.to_le_bytes());
            for &index in &self.cells[cell] {
                let subset = &mut subsets[index as usize];
                *subset = Subset { tally: subset.tally + tally, print: subset.print.wrapping_add(print) };
            }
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
    record: &Record,
    name: usize,
    event: Option<&str>,
    driver: Option<&str>,
) -> Vec<Vec<Axis>> {
    let name = &record.places.names[name];
    let mut values = name.axes.clone();
    values.extend(event.map(|event| axis("event", event)));
    values.extend(driver.map(|driver| axis("driver", driver)));
    let mut all = vec![vec![axis(ROW, &record.places.rows[name.row])]];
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
fn drivers(record: &Record) -> Vec<Option<&str>> {
    let stated = |job: usize| record.jobs()[job].platform.driver.as_deref();
    let mut by_row = vec![None; record.places.rows.len()];
    for (job, slot) in record.slots.iter().enumerate().rev() {
        by_row[slot.row as usize] = stated(job).or(by_row[slot.row as usize]);
    }
    let mut by_runner = FxHashMap::default();
    let mut drivers = Vec::new();
    for (job, slot) in record.slots.iter().enumerate() {
        let on_row = &mut by_row[slot.row as usize];
        let runner = record.jobs()[job].platform.runner.as_deref().map(|runner| (slot.row, runner));
        if let Some(driver) = stated(job) {
            *on_row = Some(driver);
            by_runner.extend(runner.map(|runner| (runner, driver)));
        }
        drivers.push(stated(job).or(runner.and_then(|runner| by_runner.get(&runner).copied())).or(*on_row));
    }
    drivers
}
