//! Between a report and `reproduce`: the test order that it needs, and the culprits that it has proved.

mod order;
mod proved;
mod shuffle;

use std::io::Write;

use anyhow::Result;
use firstfault_dashboards::safe;
use firstfault_engine::log::Facts;
use firstfault_report::{Family, Job, Nature, Replay, Report};

pub(crate) use self::{
    order::{NoOrder, replay, victim_of},
    proved::apply,
    shuffle::shuffle,
};

/// How many failures' orders a report carries. Each can have thousands of tests.
const MOST_REPLAYS: usize = 10;

/// The replays of the first few jobs that have one.
pub(crate) fn of_files(jobs: &[(Job, Facts)]) -> Vec<Replay> {
    let of_job =
        |(index, (job, facts)): (usize, &(Job, Facts))| replay(index, job, facts, victim_of(job, &[])?).ok();
    jobs.iter().enumerate().filter_map(of_job).take(MOST_REPLAYS).collect()
}

/// The replays of the first few families that the order of tests could explain.
pub(crate) fn of_families(report: &Report, facts_of: impl Fn(&Job) -> Option<Facts>) -> Vec<Replay> {
    let of_family = |family: &Family| {
        let job = report.jobs.get(family.example)?;
        let victim = victim_of(job, &family.tests)?;
        let mut replay = replay(family.example, job, &facts_of(job)?, victim).ok()?;
        replay.family = Some(family.id.clone());
        Some(replay)
    };
    let could_be_order = |family: &&Family| {
        !family.tests.is_empty()
            && (family.cascade || matches!(family.nature, Nature::Flaky | Nature::Unknown))
    };
    report.families.iter().filter(could_be_order).take(MOST_REPLAYS).filter_map(of_family).collect()
}

/// Puts replays in a report that is to be printed, each with its family.
pub(crate) fn attach(report: &mut Report, mut replays: Vec<Replay>) {
    for replay in &mut replays {
        replay.family = replay.family.take().or_else(|| family_of(report, replay));
        replay.order.iter_mut().chain(&mut replay.neighbours).for_each(mask);
    }
    report.replays = replays;
}

/// The id of the family that a replay's failure is in.
pub(crate) fn family_of(report: &Report, replay: &Replay) -> Option<String> {
    let test = report.jobs[replay.job].events[replay.victims[0]].test.as_deref()?;
    let mut families = report.families.iter().filter(|family| family.members.contains(&replay.job));
    let cascade = families.clone().find(|family| family.cascade && replay.victims.len() > 1);
    families
        .find(|family| family.tests.iter().any(|it| it == test))
        .or(cascade)
        .map(|family| family.id.clone())
}

/// Adds to each replay how its tests were shuffled. `copy` writes out a job's log.
pub(crate) fn add_shuffles(report: &mut Report, copy: impl Fn(&Job, &mut dyn Write) -> Result<()>) {
    for replay in &mut report.replays {
        let job = &report.jobs[replay.job];
        replay.shuffle = shuffle(job, replay, |text| copy(job, text));
    }
}

fn mask(text: &mut String) {
    *text = safe::masked(text).into_owned();
}
