//! Each platform row's totals.

use std::{cmp::Reverse, collections::BTreeMap};

use firstfault_report::{ExpectedFailure, Job, Kind, Onset, Outcome, Role, Row, Status};
use fixedbitset::FixedBitSet;
use polars::prelude::PolarsResult;
use rayon::prelude::*;

use super::{
    record::{Record, RowKind},
    table::sum_by_key,
};

/// How many unexpected passes in a row show that an xfail mark can go.
const PASSES_TO_UNMARK: usize = 3;

/// The rows that have some of the `chosen` jobs, by id.
pub(super) fn totals(record: &Record, chosen: &FixedBitSet) -> PolarsResult<Vec<Row>> {
    let counts = |&job: &usize| chosen.contains(job) && record.row_kind(job) == RowKind::Work;
    let mut jobs_by_row = record.jobs_by_row();
    jobs_by_row.iter_mut().for_each(|jobs| jobs.retain(counts));
    let notable = chosen.ones().filter(counts).map(|job| (&record.slots[job], &record.jobs()[job]));
    let notable = notable.filter(|(slot, _)| slot.inventory.is_some() || !slot.green);
    let sums = sum_by_key(
        jobs_by_row.len(),
        notable.map(|(slot, job)| {
            let flags =
                [slot.inventory.is_some(), job.outcome == Outcome::Failed, crashed(job), slot.has_cascade];
            (slot.row, flags.map(f64::from))
        }),
    )?;
    let row = |(jobs, sums): (Vec<usize>, [f64; 4])| {
        let [logs, failed, crashes, cascades] = sums.map(|sum| sum as u32);
        let expected_failures = expected_failures(record, &jobs);
        let count =
            |wanted: fn(&&ExpectedFailure) -> bool| expected_failures.iter().filter(wanted).count() as u32;
        Some(Row {
            jobs: jobs.len() as u32,
            logs,
            failed,
            crashes,
            cascades,
            xfails: count(|it| it.xfailed > 0),
            hidden_ooms: count(|it| it.hides_oom),
            onsets: onsets(jobs.iter().map(|&job| &record.jobs()[job])),
            expected_failures,
            ..record.places.row_called(record.slots[*jobs.last()?].name as usize)
        })
    };
    let mut rows: Vec<_> = (jobs_by_row, sums).into_par_iter().filter_map(row).collect();
    rows.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(rows)
}

fn crashed(job: &Job) -> bool {
    job.events.iter().any(|event| {
        event.kind == Kind::Crash && event.status.is_failure()
            || event.status == Status::Died && event.kind != Kind::Timeout
    })
}

fn onsets<'a>(jobs: impl Iterator<Item = &'a Job>) -> Vec<Onset> {
    let mut percents_by_test = BTreeMap::<_, Vec<_>>::new();
    for onset in jobs.filter_map(Job::onset) {
        percents_by_test.entry(onset.test.as_deref().unwrap_or("(unnamed)")).or_default().push(onset.percent);
    }
    let onset = |(test, percents): (&str, Vec<Option<u8>>)| {
        let mut known: Vec<_> = percents.iter().flatten().copied().collect();
        known.sort_unstable();
        Onset {
            test: test.to_owned(),
            jobs: percents.len() as u32,
            percent: known.get(known.len() / 2).copied(),
        }
    };
    let mut onsets: Vec<_> = percents_by_test.into_iter().map(onset).collect();
    onsets.sort_by_key(|onset| Reverse(onset.jobs));
    onsets
}

fn expected_failures(record: &Record, jobs: &[usize]) -> Vec<ExpectedFailure> {
    #[derive(Default)]
    struct Seen {
        summary: ExpectedFailure,
        last_job: Option<usize>,
        passes_since_xfail: usize,
    }
    let mut by_test = BTreeMap::<&str, Seen>::new();
    for &job in jobs {
        for event in &record.jobs()[job].events {
            let (Some(test), Status::Xfailed | Status::Xpassed) =
                (event.test.as_ref().filter(|_| !event.excused), event.status)
            else {
                continue;
            };
            let Seen { summary, last_job, passes_since_xfail } = by_test.entry(test).or_default();
            if last_job.replace(job) == Some(job) {
                continue;
            }
            let hides_oom = event.is_hidden_oom() && !matches!(event.role, Role::Onset | Role::Victim);
            if hides_oom || !summary.hides_oom {
                summary.example = job;
            }
            summary.hides_oom |= hides_oom;
            if let Some(message) = event.message.as_ref().filter(|it| it.text.len() > summary.reason.len()) {
                summary.reason = message.text.to_string();
            }
            if event.status == Status::Xfailed {
                summary.xfailed += 1;
                *passes_since_xfail = 0;
            } else {
                summary.xpassed += 1;
                *passes_since_xfail += 1;
            }
        }
    }
    let summarise = |(test, seen): (&str, Seen)| ExpectedFailure {
        // One that mostly passes fell to a cascade, in a job where too little else did to show one.
        hides_oom: seen.summary.hides_oom
            && seen.summary.xfailed as usize > record.passes(jobs.iter().copied(), test),
        test: test.to_owned(),
        now_passes: seen.passes_since_xfail >= PASSES_TO_UNMARK,
        ..seen.summary
    };
    let mut all: Vec<_> = by_test.into_iter().map(summarise).collect();
    all.sort_by_key(|it| !it.hides_oom);
    all
}
