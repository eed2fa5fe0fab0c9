//! What a group shows by itself: its title, its tests and rows, and the job that shows it best.

use std::collections::BTreeMap;

use firstfault_engine::classify::test_function;
use firstfault_report::{Family, Job, Kind, LogState, Mechanism, Phase, Role, Triage, Verdict};

use super::{
    group::{Group, Shape, Sighting},
    record::Record,
    table::commonest,
    title::title,
};

/// More victims do not make a better example than a newer log does.
const AMPLE_VICTIMS: usize = 10;

/// A family without the parts that take a comparison with other jobs.
pub(super) fn outline(record: &Record, group: &Group, triage: &BTreeMap<String, Triage>) -> Family {
    let ids: Vec<_> = group.ids().collect();
    let members: Vec<_> = group.jobs().collect();
    let jobs = || members.iter().map(|&job| &record.jobs()[job]);
    let cascade = group.signature.shape == Shape::Cascade;
    let events = group.events(record).filter(|event| !cascade || event.role == Role::Onset);
    let tests = names(events.filter_map(|event| event.test.as_deref()).map(test_function));
    let mechanism = mechanism(record, group);
    let example = example(record, group, mechanism);
    let (job, event) = (&record.jobs()[example.job], example.event(record));
    let line =
        event.map(|event| event.message.as_ref().and_then(|message| message.line).unwrap_or(event.line));
    Family {
        title: title(record, group, &tests, job, event),
        category: group.category(record),
        kind: group.signature.kind,
        cascade,
        jobs: jobs().filter_map(|job| job.id).collect(),
        inferred: group.members().filter(|member| member.iter().all(|it| it.inferred)).count() as u32,
        example: example.job,
        example_line: line.or(job.cause.as_ref().and_then(|cause| cause.line)),
        runs: commonest(jobs().filter_map(|job| job.run)).len() as u32,
        rows: names(jobs().map(|job| job.row.as_str())),
        tests,
        verdict: verdict(record, group, example).cloned(),
        triage: ids.iter().find_map(|id| triage_of(id, triage)).cloned(),
        members,
        id: ids[0].clone(),
        merged_ids: commonest(ids.into_iter().skip(1)).into_iter().map(|(id, _)| id).collect(),
        ..Family::default()
    }
}

/// Of several prefixes, the longest sorts last.
fn triage_of<'a>(id: &str, triage: &'a BTreeMap<String, Triage>) -> Option<&'a Triage> {
    triage.iter().rfind(|(prefix, _)| !prefix.is_empty() && id.starts_with(*prefix)).map(|(_, it)| it)
}

fn names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    commonest(names).into_iter().map(|(name, _)| name.to_owned()).collect()
}

/// A job's verdict, if it is about this fault and not about another OOM in the same job.
fn verdict<'a>(record: &'a Record, group: &Group, first: Sighting) -> Option<&'a Verdict> {
    let job = &record.jobs()[first.job];
    let verdict = job.verdict.as_ref().filter(|_| group.signature.kind == Kind::Oom)?;
    let is_own = match first.event(record) {
        Some(event) if record.slots[first.job].has_cascade => event.role == Role::Onset,
        Some(event) => event.status.is_failure() || !record.slots[first.job].has_oom_failure,
        None => true,
    };
    is_own.then_some(verdict)
}

/// The mechanism that most of its jobs show, of those that show any.
fn mechanism(record: &Record, group: &Group) -> Option<Mechanism> {
    let shown = group.members().filter_map(|member| verdict(record, group, member[0])).map(|it| it.mechanism);
    commonest(shown.filter(|&mechanism| mechanism != Mechanism::Undetermined))
        .first()
        .map(|&(mechanism, _)| mechanism)
}

/// The newest of the members that show it most plainly, and of those most fully.
fn example(record: &Record, group: &Group, mechanism: Option<Mechanism>) -> Sighting {
    let plainness = |member: &&[Sighting]| {
        let (first, job) = (member[0], &record.jobs()[member[0].job]);
        let verdict = verdict(record, group, first).map(|verdict| verdict.mechanism);
        let begins = first.event(record).is_some_and(|event| event.role == Role::Onset);
        let shows_it = if group.signature.shape == Shape::Hidden {
            record.slots[first.job].green
        } else {
            first.fails(record)
        };
        (
            mechanism.is_some() && verdict == mechanism,
            begins,
            !first.inferred,
            job.log == LogState::Read,
            shows_it,
            begins.then(|| fullness(job)),
        )
    };
    group.members().max_by_key(plainness).map_or(group.sightings[0], |member| member[0])
}

/// How much of what makes a cascade hard to read is in this job: OOMs that are not its start, an
/// onset outside a test's body, and a crash at its end. And then its victims.
fn fullness(job: &Job) -> (usize, usize) {
    let features = [
        job.events_as(Role::Background).any(|event| event.kind == Kind::Oom),
        job.onset().is_some_and(|onset| matches!(onset.phase, Some(Phase::Setup | Phase::Teardown))),
        job.events_as(Role::Terminal).next().is_some(),
    ];
    let victims = job.events_as(Role::Victim).take(AMPLE_VICTIMS).count();
    (features.into_iter().filter(|&shown| shown).count(), victims)
}
