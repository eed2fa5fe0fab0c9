//! Is this failure mine? Judges a change's jobs against the history without that change.

mod base;
mod change;
mod fix;
mod leftovers;
mod likeness;
mod outage;
mod outlook;
mod question;
mod ruling;
mod unfinished;

use std::collections::BTreeMap;

use firstfault_report::{Category, Family, Outcome, RuledFault, RuledJob, Ruling, SCHEMA, Why};
use rustc_hash::FxHashMap;

pub use self::question::Question;
use self::{change::Change, ruling::Precedent};
use super::{
    History, Logs,
    error::Error,
    group::{Group, Sighting, groups},
    judge::Judge,
    merge,
    outline::outline,
    record::{Record, RowKind},
};
use crate::config::Config;

/// Rules on each job of a change that did not pass. The change's title, link and commit are left empty.
pub fn why(
    history: History,
    logs: &dyn Logs,
    config: &Config,
    question: &Question<'_>,
) -> Result<Why, Error> {
    let (mut jobs, unfinished) = unfinished::runs(&history.attempts, question);
    let record = Record::of_history(history, logs, config);
    let (groups, judge) = (groups(&record), Judge::new(&record));
    let families = merge::families(&judge, groups.clone());
    let change = Change::of(&judge, question, logs, &config.rules);
    let (passed, failed): (Vec<_>, Vec<_>) = change.asked_jobs().partition(|&job| record.slots[job].green);

    // What only fails together with a known fault is not known, so each error is judged before any merging.
    let mut faults = FxHashMap::<usize, Vec<RuledFault>>::default();
    for group in &groups {
        // A later attempt that stopped short of a fault does not acquit the change of it.
        let answers_for = |member: &[Sighting]| {
            let job = member[0].job;
            member.iter().any(|it| it.fails(&record)).then_some(())?;
            failed.iter().copied().find(|&asked| asked == job || change.is_earlier_try(job, asked))
        };
        let members: Vec<_> =
            group.members().filter_map(|member| Some((answers_for(member)?, member))).collect();
        if members.is_empty() {
            continue;
        }
        let (precedent, family) =
            (Precedent::of(&change, group), family_of(&record, group, &families, config));
        for (asked, member) in members {
            let (job, mut fault) = (member[0].job, fault(&record, &precedent, &family, member));
            if job != asked {
                let is_settled = precedent.own.iter().any(|it| change.is_earlier_try(job, it.job()));
                if is_settled || fault.ruling != Ruling::New {
                    continue;
                }
                let attempt = record.jobs()[job].attempt.unwrap_or(1);
                fault.reason =
                    format!("Attempt {attempt} had it, and no later one got as far. {}", fault.reason);
            }
            faults.entry(asked).or_default().push(fault);
        }
    }
    let rule = |&job: &usize| (job, ruled_job(&change, job, faults.remove(&job).unwrap_or_default()));
    let ruled: BTreeMap<_, _> = failed.iter().map(rule).collect();
    let mut outlooks = outlook::of_runs(&change, &families, &ruled);
    if let Some(run) = jobs.get(unfinished as usize) {
        let obstacle = format!("No attempt can fix {}, whose run did not go through.", run.name);
        for outlook in outlooks.iter_mut().filter(|outlook| outlook.obstacle.is_none()) {
            (outlook.obstacle, outlook.chance, outlook.attempts_for_90) =
                (Some(obstacle.clone()), None, None);
        }
    }
    jobs.extend(ruled.into_values());
    jobs.sort_by(|a, b| (a.ruling, &a.name).cmp(&(b.ruling, &b.name)));
    Ok(Why {
        schema: SCHEMA,
        passed: passed.len() as u32,
        jobs,
        unfinished,
        retried: outlook::retried(&change),
        outlooks,
        family: question
            .family
            .as_deref()
            .map(|id| fix::check(&change, &families, id, config))
            .transpose()?,
        gaps: record.report.coverage.gaps.clone(),
        ..Why::default()
    })
}

/// The id and the triage of the family that a group is part of, with the group's own title.
fn family_of(record: &Record, group: &Group, families: &[Group], config: &Config) -> Family {
    let has_it =
        |family: &&Group| family.signature == group.signature || family.merged.contains(&group.signature);
    let Family { id, triage, .. } =
        outline(record, families.iter().find(has_it).unwrap_or(group), &config.triage);
    Family { id, triage, ..outline(record, group, &config.triage) }
}

fn fault(record: &Record, precedent: &Precedent<'_>, family: &Family, member: &[Sighting]) -> RuledFault {
    let (ruling, reason) = precedent.rule(member);
    RuledFault {
        ruling,
        reason,
        family: Some(family.id.clone()),
        title: Some(family.title.clone()),
        cause: member.iter().find(|it| it.fails(record)).and_then(|it| it.cause(record)),
        known: precedent.known.last().and_then(|member| member[0].cause(record)),
        triage: family.triage.clone(),
    }
}

fn ruled_job(change: &Change<'_>, index: usize, mut faults: Vec<RuledFault>) -> RuledJob {
    let job = &change.record.jobs()[index];
    if faults.is_empty() {
        let (ruling, reason) = without_a_fault(change, index);
        let cause = job.cause.clone();
        faults.push(RuledFault { ruling, reason: reason.to_owned(), cause, ..RuledFault::default() });
    }
    // A linter's first error gives the family, so mending that one makes the next look new.
    if let [fault] = &mut faults[..]
        && fault.ruling.needs_attention()
        && matches!(job.category, Some(Category::Lint | Category::Build))
        && leftovers::are_all_on_base(change, index)
    {
        fault.ruling = Ruling::BrokenOnBase;
        fault.reason = "Each of its errors is in the base branch's newest log of this row.".to_owned();
    }
    if faults.iter().all(|fault| !fault.ruling.needs_attention()) {
        faults.extend(leftovers::find(change, index));
    }
    faults.sort_by_key(|fault| (fault.ruling, fault.cause.as_ref().map(|cause| cause.line)));
    RuledJob {
        id: job.id.unwrap_or_default(),
        name: job.name.clone(),
        url: job.url.clone(),
        ruling: faults[0].ruling,
        faults,
    }
}

/// A job follows from another's failure only if one failed for a reason of its own.
fn without_a_fault(change: &Change<'_>, index: usize) -> (Ruling, &'static str) {
    let (record, job) = (change.record, &change.record.jobs()[index]);
    let mut failed = change.newest_jobs().filter(|&other| {
        let other_job = &record.jobs()[other];
        let timed_out =
            other_job.outcome == Outcome::Cancelled && other_job.category == Some(Category::Timeout);
        (other_job.outcome == Outcome::Failed || timed_out)
            && !other_job.consequence
            && record.row_kind(other) == RowKind::Work
    });
    match job.outcome {
        _ if record.row_kind(index) == RowKind::Watch => (Ruling::Consequence, "It is firstfault's own job."),
        _ if job.consequence && failed.next().is_some() => {
            (Ruling::Consequence, "It only follows from another job's failure.")
        }
        // Only the annotations say why a job was cancelled, and not every token may read them.
        Outcome::Cancelled
            if change.annotations(index).is_empty()
                && failed.any(|other| record.jobs()[other].run == job.run) =>
        {
            (Ruling::Consequence, "It was cancelled, in a run where another job failed.")
        }
        Outcome::Cancelled => (Ruling::Unknown, "It was cancelled before it could pass or fail."),
        _ if job.consequence => {
            (Ruling::Unknown, "It reports on other jobs, and none of those failed by itself.")
        }
        _ if job.log.was_read() => (Ruling::Unknown, "Its log shows no cause."),
        _ => (Ruling::Unknown, "Its log could not be fetched."),
    }
}
