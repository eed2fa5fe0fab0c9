//! Merges groups into families as a maintainer counts them: by what it would take to mend them.

use std::{cmp::Reverse, collections::BTreeSet};

use firstfault_engine::classify::test_function;
use firstfault_report::Kind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    cohorts,
    group::{Group, Shape, is_infrastructure, merge_by, without_class_parameters},
    judge::{Judge, Seen, Watch},
    record::Record,
    stats::Tally,
};

/// Among files, this many tests that always fail together, and alike, have one cause.
const ALIKE_IN_FILES: usize = 5;

/// This many unlike failures in one job, and in no other, have one cause.
const BURST: usize = 3;

/// An error that strikes this many tests, each seldom and in other runs, is not about those tests.
const SCATTERED: usize = 4;

/// The p-value under which a runner's stray failures are too many for chance.
const ALPHA: f64 = 0.001;

pub(super) fn families(judge: &Judge<'_>, groups: Vec<Group>) -> Vec<Group> {
    let record = judge.record;
    if record.report.repository.is_none() {
        let key =
            |it: &Group| Some((it.signature.shape, it.signature.kind, it.signature.error.clone(), jobs(it)));
        return merge_by(groups, key, |_, groups| groups.len() >= ALIKE_IN_FILES);
    }
    let is_in_tests = |it: &Group| it.signature.shape == Shape::Failure && !it.signature.is_blank();
    let (in_tests, mut others): (Vec<_>, Vec<_>) = groups.into_iter().partition(is_in_tests);
    let groups = of_one_outage(record, of_one_test(in_tests));
    let groups = groups.into_iter().flat_map(|group| cohorts::split(record, group)).collect();
    others.extend(on_one_runner(judge, scattered(record, in_step(judge, reworded(judge, groups)))));
    others
}

fn jobs(group: &Group) -> Vec<usize> {
    group.jobs().collect()
}

fn of_one_test(groups: Vec<Group>) -> Vec<Group> {
    let key = |Group { signature, .. }: &Group| {
        Some((
            without_class_parameters(&signature.site).into_owned(),
            signature.kind,
            signature.error.clone(),
        ))
    };
    merge_by(groups, key, |_, _| true)
}

/// A full disk or a lost connection is the same fault in any test.
fn of_one_outage(record: &Record, groups: Vec<Group>) -> Vec<Group> {
    let key =
        |it: &Group| (!it.signature.is_assertion()).then(|| (it.signature.kind, it.signature.error.clone()));
    merge_by(groups, key, |_, groups| {
        groups.iter().any(|it| it.category(record).is_some_and(is_infrastructure))
    })
}

/// Tests that never passed between one error and the next have been broken since the first.
fn reworded(judge: &Judge<'_>, groups: Vec<Group>) -> Vec<Group> {
    let record = judge.record;
    let key = |group: &Group| {
        let tests = group.events(record).filter_map(|event| event.test.as_deref());
        let tests: BTreeSet<_> =
            tests.map(|test| without_class_parameters(test_function(test)).into_owned()).collect();
        let is_on_default = group.jobs().any(|job| record.slots[job].code.commit.is_some());
        (is_on_default && !tests.is_empty()).then(|| (tests, is_death(group)))
    };
    merge_by(groups, key, |_, groups| {
        let Some(all) = Group::union(groups.to_vec()) else { return false };
        let (watch, mut hits) = (judge.watch(&all), jobs(&all));
        hits.retain(|&job| record.slots[job].code.commit.is_some());
        let rows = |group: &Group| group.jobs().map(|job| record.slots[job].row).collect::<BTreeSet<_>>();
        let struck = rows(&all);
        let passed = |job: usize| {
            let slot = &record.slots[job];
            slot.code.commit.is_some()
                && struck.contains(&slot.row)
                && hits.binary_search(&job).is_err()
                && watch.seen(job) == Some(Seen::Clean)
        };
        groups.iter().all(|group| rows(group) == struck) && !(hits[0]..hits[hits.len() - 1]).any(passed)
    })
}

/// A death ends its process, so the failures beside it are not its peers.
fn is_death(group: &Group) -> bool {
    matches!(group.signature.kind, Kind::Crash | Kind::Timeout)
}

/// Tests that break together and are mended together.
fn in_step(judge: &Judge<'_>, groups: Vec<Group>) -> Vec<Group> {
    let groups = merge_by(
        groups,
        |it| Some((jobs(it), is_death(it))),
        |(jobs, _), groups| {
            jobs.len() > 1
                || groups.len() >= BURST
                || groups.iter().all(|it| it.signature.error == groups[0].signature.error)
        },
    );
    let mut groups: Vec<_> = groups.into_iter().map(|it| (jobs(&it), judge.watch(&it), it)).collect();
    groups.sort_by_key(|(jobs, ..)| Reverse(jobs.len()));
    let mut leaders = Vec::<(Vec<usize>, Watch<'_>, Vec<Group>)>::new();
    let mut leaders_by_job = FxHashMap::<usize, Vec<usize>>::default();
    for (jobs, watch, group) in groups {
        let keeps_step = |&&leader: &&usize| {
            let (leading_jobs, leading_watch, groups) = &leaders[leader];
            let is_unseen = |jobs: &[usize], other: &[usize], watch: &Watch<'_>| {
                let mut lacking = jobs.iter().filter(|job| other.binary_search(job).is_err());
                lacking.all(|&job| watch.seen(job).is_none())
            };
            let shared = jobs.iter().filter(|job| leading_jobs.binary_search(job).is_ok()).count();
            is_death(&group) == is_death(&groups[0])
                && shared > 1
                && 2 * shared > leading_jobs.len()
                && is_unseen(&jobs, leading_jobs, leading_watch)
                && is_unseen(leading_jobs, &jobs, &watch)
        };
        match leaders_by_job.get(&jobs[jobs.len() / 2]).into_iter().flatten().find(keeps_step) {
            Some(&leader) => leaders[leader].2.push(group),
            None => {
                jobs.iter().for_each(|&job| leaders_by_job.entry(job).or_default().push(leaders.len()));
                leaders.push((jobs, watch, vec![group]));
            }
        }
    }
    leaders.into_iter().filter_map(|(.., groups)| Group::union(groups)).collect()
}

/// One error that wanders over the default branch's tests.
fn scattered(record: &Record, groups: Vec<Group>) -> Vec<Group> {
    let runs = |group: &Group| group.jobs().map(|job| record.slots[job].run).collect::<FxHashSet<_>>();
    let key = |group: &Group| {
        let signature = &group.signature;
        let is_stray =
            runs(group).len() <= 2 && group.jobs().all(|job| record.slots[job].code.is_default_branch());
        (is_stray && !signature.is_assertion()).then(|| (signature.kind, signature.error.clone()))
    };
    merge_by(groups, key, |_, groups| {
        groups.len() >= SCATTERED && groups.iter().flat_map(runs).collect::<FxHashSet<_>>().len() >= SCATTERED
    })
}

/// Failures in any words on one runner, which the same code passed on another.
fn on_one_runner(judge: &Judge<'_>, groups: Vec<Group>) -> Vec<Group> {
    let record = judge.record;
    let mut by_code = FxHashMap::<_, Vec<usize>>::default();
    if !record.runners.is_empty() {
        for (job, slot) in record.slots.iter().enumerate() {
            by_code.entry((slot.code.id, slot.name)).or_default().push(job);
        }
    }
    let stray_on = |group: &Group| {
        let (runner, watch) = (group.sole_runner(record)?, judge.watch(group));
        let mut repeats =
            group.jobs().flat_map(|job| &by_code[&(record.slots[job].code.id, record.slots[job].name)]);
        let passed_elsewhere =
            |&job: &usize| record.slots[job].runner != Some(runner) && watch.seen(job) == Some(Seen::Clean);
        repeats.any(passed_elsewhere).then_some(runner)
    };
    let strays: FxHashSet<_> =
        groups.iter().filter(|it| stray_on(it).is_some()).flat_map(Group::jobs).collect();
    merge_by(groups, stray_on, |&runner, groups| {
        let rows: FxHashSet<_> =
            groups.iter().flat_map(Group::jobs).map(|job| record.slots[job].row).collect();
        let (mut own, mut siblings) = (Tally::default(), Tally::default());
        for (job, slot) in record.slots.iter().enumerate().filter(|(_, slot)| rows.contains(&slot.row)) {
            *if slot.runner == Some(runner) { &mut own } else { &mut siblings } +=
                Tally::one(strays.contains(&job));
        }
        own.p_above(siblings) < ALPHA
    })
}
