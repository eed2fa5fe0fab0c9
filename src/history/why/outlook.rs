//! Would another attempt make a run green? Each row's record of flakes and outages gives the chance.

use std::collections::BTreeMap;

use firstfault_report::{Nature, Outcome, Outlook, Retried, RuledJob, Ruling, State, plural};
use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use super::Change;
use crate::{
    filled::filled,
    history::{
        group::Group,
        record::{Record, RowKind},
        stats::Tally,
    },
};

/// How many of a row's newest jobs give its rate. More would blur a change of rate.
const JOBS_COUNTED: usize = 100;

/// An outage is not over while a row's newest jobs, so many of them, all have it.
const JOBS_OF_AN_OUTAGE: usize = 3;

/// GitHub allows no more.
const MOST_ATTEMPTS: i32 = 50;

/// The jobs that failed by bad luck, on the rows that matter.
struct Luck {
    flakes: FixedBitSet,
    outages: FixedBitSet,
}

/// One for each run with a job among the `ruled` ones, which are by their indexes.
pub(super) fn of_runs(
    change: &Change<'_>,
    families: &[Group],
    ruled: &BTreeMap<usize, RuledJob>,
) -> Vec<Outlook> {
    let record = change.record;
    let mut by_run = BTreeMap::<_, Vec<_>>::new();
    ruled.keys().for_each(|&job| by_run.entry(record.slots[job].run).or_default().push(job));
    let gravest =
        ruled.values().min_by_key(|job| job.ruling).filter(|job| job.ruling <= Ruling::BrokenOnBase);
    let luck = Luck::of(change, if gravest.is_none() { families } else { &[] }, ruled);
    let outlook = |(run, mut jobs): (u32, Vec<usize>)| {
        let run = &record.report.runs[run as usize];
        jobs.retain(|&job| record.row_kind(job) == RowKind::Work);
        let obstacle = match gravest {
            Some(job) => Some(format!("No attempt can fix {}, which {}.", job.name, in_words(job.ruling))),
            None if run.event == "merge_group" => {
                Some("It has left the merge queue, so queue it again.".to_owned())
            }
            None if jobs.is_empty() => Some("Its jobs only report on those of another run.".to_owned()),
            None => jobs.iter().find(|&&job| luck.is_in_an_outage(record, job)).map(|&job| {
                format!(
                    "The outage on {} is not over: its newest {} have it.",
                    ruled[&job].name,
                    plural(JOBS_OF_AN_OUTAGE, "job")
                )
            }),
        };
        let risks: Vec<_> = jobs.iter().map(|&job| luck.risk(change, job)).collect();
        let chance_within = |attempts| risks.iter().map(|risk| 1.0 - risk.powi(attempts)).product::<f64>();
        let is_open = obstacle.is_none();
        filled!(Outlook {
            run: run.id,
            workflow: run.workflow.clone(),
            url: run.url.clone(),
            attempt: run.attempts,
            jobs: jobs.len() as u32,
            minutes: (jobs.iter().map(|&job| usual_seconds(record, job)).sum::<f64>() / 60.0).ceil(),
            chance: is_open.then(|| (chance_within(1) * 1e3).round() / 1e3),
            attempts_for_90: (1..=MOST_ATTEMPTS)
                .find(|&it| is_open && chance_within(it) >= 0.9)
                .map(i32::unsigned_abs),
            obstacle,
            started: false,
        })
    };
    by_run.into_iter().map(outlook).collect()
}

fn in_words(ruling: Ruling) -> &'static str {
    match ruling {
        Ruling::New => "has a new failure",
        Ruling::BrokenOnBase => "is broken on the base branch",
        _ => "has a failure that is not known to pass",
    }
}

/// The jobs of one's row, newest first.
fn row_of(record: &Record, job: usize) -> impl Iterator<Item = usize> {
    (0..record.slots.len()).rev().filter(move |&other| record.slots[other].row == record.slots[job].row)
}

/// A job that failed early says little of how long it takes to pass.
fn usual_seconds(record: &Record, job: usize) -> f64 {
    let green = row_of(record, job).find(|&other| record.slots[other].green);
    record.jobs()[green.unwrap_or(job)].seconds.unwrap_or_default().into()
}

impl Luck {
    fn of(change: &Change<'_>, families: &[Group], ruled: &BTreeMap<usize, RuledJob>) -> Self {
        let (record, judge) = (change.record, change.judge);
        let rows: FixedBitSet = ruled.keys().map(|&job| record.slots[job].row as usize).collect();
        let on_the_rows = families
            .par_iter()
            .filter(|it| it.jobs().any(|job| rows.contains(record.slots[job].row as usize)));
        let judged: Vec<_> =
            on_the_rows.map(|family| (family, judge.judge(family, &judge.trials(family)))).collect();
        let mut luck = Self { flakes: FixedBitSet::new(), outages: FixedBitSet::new() };
        for (family, judgement) in judged.into_iter().filter(|(_, it)| it.activity.state != State::Fixed) {
            let failed = family.jobs().filter(|&job| !record.slots[job].green);
            match judgement.nature {
                Nature::Infrastructure if judgement.runner.is_none() => luck.outages.extend(failed),
                Nature::Infrastructure | Nature::Flaky => luck.flakes.extend(failed),
                Nature::Regression | Nature::Background | Nature::Unknown => {}
            }
        }
        luck.flakes
            .extend(ruled.keys().copied().filter(|&job| record.jobs()[job].outcome == Outcome::Failed));
        luck
    }

    /// The chance that a job fails again. Other changes' mistakes count neither way, and its own attempts do.
    fn risk(&self, change: &Change<'_>, job: usize) -> f64 {
        let is_unlucky = |job| self.flakes.contains(job) || self.outages.contains(job);
        let counted =
            row_of(change.record, job).filter(|&it| change.record.slots[it].green || is_unlucky(it));
        let Tally { hits, of } = counted.take(JOBS_COUNTED).map(|it| Tally::one(is_unlucky(it))).sum();
        // Half a failure and half a pass keep a short record from promising anything.
        (f64::from(hits) + 0.5) / (f64::from(of) + 1.0)
    }

    fn is_in_an_outage(&self, record: &Record, job: usize) -> bool {
        let ended = row_of(record, job).filter(|&it| record.jobs()[it].outcome != Outcome::Cancelled);
        ended.take_while(|&it| self.outages.contains(it)).count() >= JOBS_OF_AN_OUTAGE
    }
}

/// The change's jobs that failed in one attempt and ran in a later one.
pub(super) fn retried(change: &Change<'_>) -> Vec<Retried> {
    let record = change.record;
    let mut tries = BTreeMap::<_, Vec<_>>::new();
    for &job in change.jobs.iter().filter(|&&job| record.row_kind(job) == RowKind::Work) {
        tries.entry((record.slots[job].run, record.slots[job].name)).or_default().push(job);
    }
    let retried = |jobs: Vec<usize>| {
        let (&last, earlier) = jobs.split_last()?;
        earlier.iter().any(|&job| !record.slots[job].green).then(|| {
            filled!(Retried {
                name: record.jobs()[last].name.clone(),
                times: jobs.len() as u32,
                passed: record.slots[last].green,
            })
        })
    };
    tries.into_values().filter_map(retried).collect()
}
