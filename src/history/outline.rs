//! What a group shows by itself: its title, its tests and rows, and the job that shows it best.

use std::collections::BTreeMap;

use firstfault_engine::classify::test_function;
use firstfault_report::{
    Event, Family, Job, Kind, LogState, Mechanism, Phase, Role, Triage, Verdict, plural,
};

use super::{
    group::{Group, Shape, Sighting},
    survey::Survey,
    table::commonest,
};

const ERROR_IN_TITLE: usize = 60;

/// More victims do not make a better example than a newer log does.
const AMPLE_VICTIMS: usize = 10;

/// A family without the parts that take a comparison with other jobs.
pub(super) fn outline(survey: &Survey, group: &Group, triage: &BTreeMap<String, Triage>) -> Family {
    let id = group.signature.id();
    let members: Vec<_> = group.members().map(|member| member[0].job).collect();
    let jobs = || members.iter().map(|&job| &survey.jobs()[job]);
    let cascade = group.signature.shape == Shape::Cascade;
    let events = group.events(survey).filter(|event| !cascade || event.role == Role::Onset);
    let tests = names(events.filter_map(|event| event.test.as_deref()).map(test_function));
    let mechanism = mechanism(survey, group);
    let example = example(survey, group, mechanism);
    let (job, event) = (&survey.jobs()[example.job], example.event(survey));
    let line =
        event.map(|event| event.message.as_ref().and_then(|message| message.line).unwrap_or(event.line));
    Family {
        title: title(group, &tests, job, event),
        category: group.category(survey),
        kind: group.signature.kind,
        cascade,
        jobs: jobs().filter_map(|job| job.id).collect(),
        inferred: group.members().filter(|member| member.iter().all(|it| it.inferred)).count() as u32,
        example: example.job,
        example_line: line.or(job.cause.as_ref().and_then(|cause| cause.line)),
        runs: commonest(jobs().filter_map(|job| job.run)).len() as u32,
        rows: names(jobs().map(|job| job.row.as_str())),
        tests,
        verdict: verdict(survey, group, example).cloned(),
        // Of several prefixes, the longest sorts last.
        triage: triage
            .iter()
            .rfind(|(prefix, _)| !prefix.is_empty() && id.starts_with(*prefix))
            .map(|(_, it)| it.clone()),
        members,
        id,
        ..Family::default()
    }
}

fn names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    commonest(names).into_iter().map(|(name, _)| name.to_owned()).collect()
}

/// A job's verdict, if it is about this fault and not about another OOM in the same job.
fn verdict<'a>(survey: &'a Survey, group: &Group, first: Sighting) -> Option<&'a Verdict> {
    let job = &survey.jobs()[first.job];
    let verdict = job.verdict.as_ref().filter(|_| group.signature.kind == Kind::Oom)?;
    let is_own = match first.event(survey) {
        Some(event) if survey.slots[first.job].has_cascade => event.role == Role::Onset,
        Some(event) => event.status.is_failure() || !survey.slots[first.job].has_oom_failure,
        None => true,
    };
    is_own.then_some(verdict)
}

/// The mechanism that most of its jobs show, of those that show any.
fn mechanism(survey: &Survey, group: &Group) -> Option<Mechanism> {
    let shown = group.members().filter_map(|member| verdict(survey, group, member[0])).map(|it| it.mechanism);
    commonest(shown.filter(|&mechanism| mechanism != Mechanism::Undetermined))
        .first()
        .map(|&(mechanism, _)| mechanism)
}

/// The newest of the members that show it most plainly, and of those most fully.
fn example(survey: &Survey, group: &Group, mechanism: Option<Mechanism>) -> Sighting {
    let plainness = |member: &&[Sighting]| {
        let (first, job) = (member[0], &survey.jobs()[member[0].job]);
        let verdict = verdict(survey, group, first).map(|verdict| verdict.mechanism);
        let begins = first.event(survey).is_some_and(|event| event.role == Role::Onset);
        let shows_it = if group.signature.shape == Shape::Hidden {
            survey.slots[first.job].green
        } else {
            first.fails(survey)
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

fn title(group: &Group, tests: &[String], job: &Job, event: Option<&Event>) -> String {
    let place = match tests {
        [] => String::new(),
        [test] => format!(" in {}", test.rsplit('/').next().unwrap_or(test)),
        _ => format!(" in {}", plural(tests.len(), "test")),
    };
    let text = match event {
        Some(event) => event.message.as_ref().map(|message| &*message.text),
        None => job.cause.as_ref().map(|cause| cause.text.as_str()),
    };
    let error = text.map(|text| format!(": {}", clip(text))).unwrap_or_default();
    match (group.signature.shape, group.signature.kind) {
        (Shape::Cascade, Kind::Oom) => "GPU OOM cascade".to_owned(),
        (Shape::Cascade, Kind::GpuFault) => "GPU fault cascade".to_owned(),
        (Shape::Cascade, Kind::Unknown) => "Cascade of unknown kind".to_owned(),
        (Shape::Cascade, _) => format!("Cascade{error}"),
        (Shape::Hidden, _) => format!("Hidden OOM in {}", plural(tests.len().max(1), "xfailed test")),
        (Shape::Step(_), _) => text.map(clip).unwrap_or_default(),
        (Shape::Failure, _) if group.signature.is_blank() => "Failures with no name or error".to_owned(),
        (Shape::Failure, _) if tests.is_empty() && text.is_some() => text.map(clip).unwrap_or_default(),
        (Shape::Failure, Kind::Crash) => format!("Crash{place}"),
        (Shape::Failure, Kind::Timeout) => format!("Timeout{place}"),
        (Shape::Failure, Kind::Oom) => format!("GPU OOM{place}"),
        (Shape::Failure, Kind::GpuFault) => format!("GPU fault{place}"),
        (Shape::Failure, _) => format!("Failure{place}{error}"),
    }
}

/// Cuts between words, so that no part of a credential is left for the drawings' masks to miss.
fn clip(text: &str) -> String {
    let mut clipped = String::new();
    for word in text.trim_start_matches("##[error]").split_whitespace().skip_while(|&word| word == "E") {
        if clipped.len() >= ERROR_IN_TITLE {
            return clipped + "...";
        }
        clipped.extend([word, " "]);
    }
    clipped.trim_end().to_owned()
}
