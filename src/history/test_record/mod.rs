//! One test's passes, failures and skips, from the record of trials.

mod families;
mod fates;
mod pattern;

use std::{cmp::Reverse, collections::BTreeMap};

use firstfault_report::{
    Role, SCHEMA,
    answer::{Results, TestError, TestRecord, TestRecords, TestRow},
};
use rayon::prelude::*;

use self::{
    families::job_ref,
    fates::{Fate, Test},
};
use super::{
    History, Logs,
    group::general,
    record::{Orders, Record},
    table::commonest,
};
use crate::{config::Config, filled::filled};

const MOST_TESTS: usize = 50;
const TREND_SLICES: usize = 12;

/// The records of the tests whose names match a pattern.
pub fn test_records(history: History, logs: &dyn Logs, config: &Config, pattern: &str) -> TestRecords {
    let mut record = Record::read(history, logs, config, Orders::Without);
    let mut records = records_in(&record, pattern);
    // Now and then, only the order tells whether a death is a cascade's.
    if record.restore_missed_orders(logs, config) {
        records = records_in(&record, pattern);
    }
    // A long history takes a while to free, and the answer need not wait for that.
    rayon::spawn(move || drop(record));
    records
}

fn records_in(record: &Record, pattern: &str) -> TestRecords {
    let inventories: Vec<_> = record.slots.iter().filter_map(|slot| slot.inventory.as_deref()).collect();
    let ranked = pattern::matches(pattern, &record.tests).into_par_iter().filter_map(|(name, ids)| {
        let test = Test { record, name, ids };
        Some((test.failed_logs(&inventories)?, test))
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_by_key(|&(failures, _)| Reverse(failures));
    let (matched, has_failed) =
        (ranked.len() as u32, ranked.first().is_some_and(|(failures, _)| *failures > 0));
    let chosen: Vec<_> = ranked.into_iter().take(MOST_TESTS).map(|(_, test)| test).collect();

    let families = || if has_failed { families::families(record, &chosen) } else { Vec::new() };
    let (mut tests, families): (Vec<_>, _) =
        rayon::join(|| chosen.par_iter().map(record_of).collect(), families);
    tests.iter_mut().zip(families).for_each(|(test, families)| test.families = families);
    filled!(TestRecords {
        schema: SCHEMA,
        pattern: pattern.to_owned(),
        logs: inventories.len() as u32,
        matched,
        tests,
        gaps: record.report.coverage.gaps.clone(),
    })
}

fn record_of(test: &Test<'_>) -> TestRecord {
    let (record, fates) = (test.record, test.fates());
    let failed: Vec<_> =
        fates.iter().filter(|&&(_, fate)| fate == Fate::Failed).map(|&(job, _)| job).collect();
    let failures = |job: usize| test.failures(&record.jobs()[job]);
    let as_victim = failed
        .iter()
        .filter(|&&job| failures(job).all(|it| matches!(it.role, Role::Victim | Role::Terminal)));
    let as_victim = as_victim.count() as u32;
    let cases =
        commonest(failed.iter().flat_map(|&job| failures(job)).filter_map(|event| event.test.as_deref()));
    let last_pass = fates.iter().rfind(|(_, fate)| matches!(fate, Fate::Passed | Fate::Presumed));
    let (results, trend) = sums(record, &fates);
    filled!(TestRecord {
        test: test.name.to_owned(),
        results,
        trend,
        as_victim,
        as_onset: failed.iter().filter(|&&job| failures(job).any(|it| it.role == Role::Onset)).count() as u32,
        mostly_victim: 2 * as_victim > results.failed,
        failing_cases: cases.into_iter().map(|(case, _)| case.to_owned()).collect(),
        first_failure: failed.first().map(|&job| job_ref(record, job)),
        last_failure: failed.last().map(|&job| job_ref(record, job)),
        last_pass: last_pass.map(|&(job, _)| job_ref(record, job)),
        errors: errors(test, &failed),
        rows: rows(record, &fates),
    })
}

/// The totals, and the same for each slice of the runs.
fn sums(record: &Record, fates: &[(usize, Fate)]) -> (Results, Vec<Results>) {
    let runs = record.report.runs.len();
    let (mut all, mut trend) = (Results::default(), vec![Results::default(); runs.min(TREND_SLICES)]);
    for &(job, fate) in fates {
        let slice = record.slots[job].run as usize * trend.len() / runs;
        fate.add_to(&mut all);
        fate.add_to(&mut trend[slice]);
    }
    (all, trend)
}

fn rows(record: &Record, fates: &[(usize, Fate)]) -> Vec<TestRow> {
    let mut by_row = vec![Vec::new(); record.places.rows.len()];
    fates.iter().for_each(|&(job, fate)| by_row[record.slots[job].row as usize].push((job, fate)));
    // Two workflows can each have a row of one name.
    let workflow = |fates: &Vec<(usize, Fate)>| Some(&record.run(fates.last()?.0)?.workflow);
    let has_several_workflows = commonest(by_row.iter().filter_map(workflow)).len() > 1;
    let row = |fates: &Vec<(usize, Fate)>| {
        let (name, (results, trend)) = (&record.jobs()[fates.last()?.0].name, sums(record, fates));
        let workflow = workflow(fates).filter(|_| has_several_workflows);
        let name = workflow.map_or_else(|| name.clone(), |workflow| format!("{workflow}: {name}"));
        let first_failure =
            fates.iter().find(|(_, fate)| *fate == Fate::Failed).map(|it| job_ref(record, it.0));
        Some(filled!(TestRow { name, results, trend, first_failure }))
    };
    let mut rows: Vec<_> = by_row.iter().filter_map(row).collect();
    rows.sort_by_key(|row| Reverse((row.results.failed, row.results.ran())));
    rows
}

fn errors(test: &Test<'_>, failed: &[usize]) -> Vec<TestError> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for &job in failed {
        for message in test.failures(&test.record.jobs()[job]).filter_map(|event| event.message.as_ref()) {
            alike.entry(general(&message.text)).or_default().push((job, message));
        }
    }
    let error = |mut shown: Vec<(usize, &firstfault_report::Message)>| {
        shown.dedup_by_key(|(job, _)| *job);
        let &(job, message) = shown.last()?;
        let (text, jobs) = (message.text.to_string(), shown.len() as u32);
        Some(filled!(TestError { text, jobs, job: job_ref(test.record, job), line: message.line }))
    };
    let mut errors: Vec<_> = alike.into_values().filter_map(error).collect();
    errors.sort_by_key(|error| Reverse(error.jobs));
    errors
}
