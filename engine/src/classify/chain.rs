//! Lists what a job's cause brought down.

use firstfault_report::{Category, Cause, Effect, Kind, Link, Role, Status};

use super::{
    events::Observed,
    rank::{Candidate, Source},
};
use crate::{log::shape, rules::Evidence};

/// A longer chain says no more.
const MOST_LINKS: usize = 6;

/// The cause, and then its consequences in the order of their lines. An effect is told once.
pub(super) fn chain(
    cause: &Cause,
    category: Category,
    ranked: &[Candidate<'_>],
    observed: &[Observed<'_>],
) -> Vec<Link> {
    let is_cause = |line: u64| Some(line) == cause.line;
    let own = ranked.iter().find(|it| is_cause(it.line));
    let effect = own.map_or_else(|| effect_of(category, Evidence::Error), effect_of_line);
    let lines = ranked.iter().filter(|it| it.origin.is_some_and(|(origin, _)| is_cause(origin)));
    let is_telling = |it: &&Candidate<'_>| {
        let is_peer_s =
            it.evidence.is_original() && it.process.is_some() && it.process != cause.process.as_deref();
        is_peer_s && (it.ends_traceback() || it.is_grave())
            || it.evidence.is_secondhand()
            || matches!(it.source, Source::Death)
    };
    let mut rest: Vec<_> = lines.filter(is_telling).map(link_of_line).collect();
    rest.extend(fallen_tests(cause, observed).into_iter().map(link_of_event));
    rest.sort_by_key(|link| link.line);
    let mut chain = vec![Link::new(cause.clone(), effect)];
    for link in rest {
        let is_same = |known: &&mut Link| {
            let is_repeat = shape(&known.text) == shape(&link.text) && known.test == link.test;
            is_repeat || known.effect == link.effect && link.effect != Effect::Failed && link.test.is_none()
        };
        match chain.iter_mut().find(is_same) {
            Some(known) => {
                let is_new = |name: &String| {
                    known.process.as_ref().is_some_and(|own| own != name) && !known.peers.contains(name)
                };
                let peer = link.process.filter(is_new);
                known.peers.extend(peer);
            }
            None => chain.push(link),
        }
    }
    chain.truncate(MOST_LINKS);
    chain
}

/// A cascade's first victim and its end, or else the result that an earlier error explains.
fn fallen_tests<'o, 'a>(cause: &Cause, observed: &'o [Observed<'a>]) -> Vec<&'o Observed<'a>> {
    let Some(at) = observed.iter().position(|it| Some(it.quote().line) == cause.line) else {
        return Vec::new();
    };
    let (own, later) = (&observed[at], &observed[at + 1..]);
    if own.event.role == Role::Onset {
        let first_as = |role| later.iter().find(|it| it.event.role == role && it.cascade == own.cascade);
        return [Role::Victim, Role::Terminal].into_iter().filter_map(first_as).collect();
    }
    later.first().filter(|_| own.explains_next).into_iter().collect()
}

fn link_of_line(it: &Candidate<'_>) -> Link {
    Link::new(it.into(), effect_of_line(it))
}

fn link_of_event(it: &Observed<'_>) -> Link {
    let effect = match (it.event.kind, it.event.status) {
        (Kind::Timeout, _) => Effect::TimedOut,
        (_, Status::Died) if it.category == Some(Category::HostOom) => Effect::Killed,
        (_, Status::Died) => Effect::Crashed,
        _ => Effect::Failed,
    };
    Link::new(it.into(), effect)
}

fn effect_of_line(it: &Candidate<'_>) -> Effect {
    if it.is_kill() || it.is_own_kill() {
        Effect::Killed
    } else {
        effect_of(it.category.unwrap_or(Category::Other), it.evidence)
    }
}

fn effect_of(category: Category, evidence: Evidence) -> Effect {
    match (category, evidence) {
        (Category::GpuOom | Category::HostOom, _) => Effect::OutOfMemory,
        (Category::Crash, _) => Effect::Crashed,
        (Category::Timeout, _) => Effect::TimedOut,
        (_, Evidence::Wrapper) => Effect::Stopped,
        (Category::GpuFault, _) => Effect::GpuFault,
        (_, Evidence::Symptom) => Effect::LostConnection,
        _ => Effect::Failed,
    }
}
