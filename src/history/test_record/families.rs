//! The families that tests have failed in. Only those are judged, which is most of what a report would cost.

use std::cmp::Reverse;

use firstfault_report::answer::{JobRef, TestFamily};
use rayon::prelude::*;

use super::fates::{Test, is_failure};
use crate::{
    filled::filled,
    history::{
        group::{Group, groups},
        judge::{Judge, in_words},
        merge,
        outline::outline,
        record::Record,
    },
};

/// Each test's families, commonest first.
pub(super) fn families(record: &Record, tests: &[Test<'_>]) -> Vec<Vec<TestFamily>> {
    let (groups, judge) = rayon::join(|| groups(record), || Judge::new(record));
    let of_group = |group: &Group| {
        let jobs: Vec<_> = tests.iter().map(|test| failed_jobs(test, group)).collect();
        let family = jobs.iter().any(|jobs| !jobs.is_empty()).then(|| describe(&judge, group))?;
        Some((family, jobs))
    };
    let found: Vec<_> = merge::families(&judge, groups).par_iter().filter_map(of_group).collect();
    let of_test = |index: usize| {
        let own = found.iter().filter_map(|(family, jobs)| {
            let mut family = family.clone();
            (family.jobs, family.first_failure) =
                (jobs[index].len() as u32, job_ref(record, *jobs[index].first()?));
            Some(family)
        });
        let mut own: Vec<_> = own.collect();
        own.sort_by_key(|family| (Reverse(family.jobs), family.first_failure.started_at));
        own
    };
    (0..tests.len()).map(of_test).collect()
}

fn failed_jobs(test: &Test<'_>, group: &Group) -> Vec<usize> {
    let is_its = |event| is_failure(event) && test.has(event);
    let members =
        group.members().filter(|member| member.iter().filter_map(|it| it.event(test.record)).any(is_its));
    members.map(|member| member[0].job).collect()
}

fn describe(judge: &Judge<'_>, group: &Group) -> TestFamily {
    let judgement = judge.judge(group, &judge.trials(group));
    let outline = outline(judge.record, group, &Default::default());
    let terms = judgement.focus.into_iter().flat_map(|focus| focus.terms);
    filled!(TestFamily {
        id: outline.id,
        title: outline.title,
        nature: judgement.nature,
        state: judgement.activity.state,
        explained_by: terms.map(|term| term.value).collect(),
        first_bad: judgement.beginning.first_bad.map(|commit| judge.record.commits[commit as usize].clone()),
        began_with: in_words(&judgement.beginning.environment),
    })
}

pub(super) fn job_ref(record: &Record, index: usize) -> JobRef {
    let row = record.slots[index].row;
    let newest = record.slots.iter().rposition(|slot| slot.row == row).unwrap_or(index);
    JobRef::new(&record.jobs()[index], record.run(index), &record.jobs()[newest].name)
}
