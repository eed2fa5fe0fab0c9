//! Takes the tests that ran up to a failure from a log's facts.

use firstfault_engine::{
    classify::test_function,
    log::{Facts, Session, Turnout},
};
use firstfault_report::{Event, Job, Phase, Replay, Role, Status};
use rustc_hash::FxHashSet;

/// The onset can slip by a test or two on another machine, so this many failures of a cascade are watched.
const MOST_VICTIMS: usize = 4;

/// Why a failure has no order to replay.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NoOrder {
    #[error("the log has no test order in it: no test that it names has failed")]
    NoFailedTest,
    #[error("its tests ran under {0}, and only pytest and googletest can be replayed")]
    Runner(String),
    #[error("a JUnit file does not name tests as their runner does; give the job's log")]
    Junit,
    #[error("each of its tests had a process of its own, so none has an order to depend on")]
    ProcessPerTest,
}

/// The event to replay, as its index: the failure of one of `tests`, or with none given, the job's cause.
pub(crate) fn victim_of(job: &Job, tests: &[String]) -> Option<usize> {
    let is_failure = |event: &Event| {
        event.status.is_failure() || event.status == Status::Rerun || event.role == Role::Onset
    };
    let cause = job.cause.as_ref().and_then(|cause| cause.test.as_deref());
    let failures = job
        .events
        .iter()
        .enumerate()
        .filter(|(_, event)| is_failure(event) && event.phase != Some(Phase::Collect));
    let named = failures.filter_map(|(index, event)| Some((index, event.role, event.test.as_deref()?)));
    let wanted = named.filter(|(.., test)| {
        tests.is_empty() || tests.iter().any(|wanted| wanted == test || wanted == test_function(test))
    });
    wanted.min_by_key(|&(_, role, test)| (role != Role::Onset, Some(test) != cause)).map(|(index, ..)| index)
}

/// The replay of event `victim` of a job, which has this `index` in its report.
pub(crate) fn replay(index: usize, job: &Job, facts: &Facts, victim: usize) -> Result<Replay, NoOrder> {
    let event = &job.events[victim];
    let line =
        event.session.and_then(|session| job.sessions.get(session as usize)).map(|session| session.line);
    let session =
        facts.sessions.iter().find(|session| Some(session.line) == line).ok_or(NoOrder::NoFailedTest)?;
    match session.runner.as_str() {
        "pytest" | "googletest" => {}
        "junit" => return Err(NoOrder::Junit),
        other => return Err(NoOrder::Runner(other.into())),
    }
    if session.process_per_test {
        return Err(NoOrder::ProcessPerTest);
    }
    let mut replay = Replay::default();
    (replay.job, replay.runner) = (index, session.runner.clone());
    replay.victims = victims(job, victim);
    let names: Vec<_> =
        replay.victims.iter().filter_map(|&victim| job.events[victim].test.as_deref()).collect();
    let names_passes =
        session.counts.passed == 0 || session.order.iter().any(|it| it.turnout == Turnout::Passed);
    if names_passes && !session.order.is_empty() {
        (replay.order, replay.neighbours) =
            order(session, event.worker.as_deref().unwrap_or_default(), &names);
    }
    replay.position = position(session, event).filter(|_| event.worker.is_none());
    Ok(replay)
}

/// An event, and if it starts a cascade, the next failures of that cascade in the same process.
fn victims(job: &Job, first: usize) -> Vec<usize> {
    let onset = &job.events[first];
    let follows = |event: &Event| {
        (onset.role, event.role) == (Role::Onset, Role::Victim)
            && (event.session, &event.worker) == (onset.session, &onset.worker)
            && event.status.is_failure()
    };
    let mut seen = FxHashSet::default();
    let events =
        (first..).zip(&job.events[first..]).filter(|&(index, event)| index == first || follows(event));
    let distinct = events.filter(|(_, event)| event.test.as_ref().is_some_and(|test| seen.insert(test)));
    distinct.map(|(index, _)| index).take(MOST_VICTIMS).collect()
}

/// A worker's tests up to the last of `victims`, and the other workers' up to the first.
fn order(session: &Session, worker: &str, victims: &[&str]) -> (Vec<String>, Vec<String>) {
    let (mut own, mut others, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
    let mut awaited = victims.to_vec();
    for reached in session.order.iter().filter(|reached| seen.insert((reached.test, reached.worker))) {
        if reached.worker == worker {
            own.push(reached.test.to_owned());
            awaited.retain(|&victim| victim != reached.test);
        } else if awaited.len() == victims.len() {
            others.push(reached.test.to_owned());
        }
        if awaited.is_empty() {
            break;
        }
    }
    // A test that the process died in may have no result.
    own.extend(awaited.into_iter().map(String::from));
    (own, others)
}

/// How many tests came before an event's. A teardown's error and a rerun are second results of one test.
fn position(session: &Session, event: &Event) -> Option<u32> {
    let at =
        session.results.iter().position(|result| result.line == event.line && result.test == event.test)?;
    let teardowns = session.results[..=at].iter().filter(|result| result.phase == Some(Phase::Teardown));
    let reruns = session.results[..at].iter().filter(|result| result.status == Status::Rerun);
    Some(session.results[at].position.saturating_sub((teardowns.count() + reruns.count()) as u32))
}
