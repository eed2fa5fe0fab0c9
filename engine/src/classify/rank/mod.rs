//! Ranks the lines of the failing step by how likely each is to be the cause.
//!
//! Each line gets a score from the table in `weights`. `links` then ties each consequence to the line that
//! explains it, which makes incidents. The cause is the origin of the incident that has the best score.

mod candidate;
mod links;
mod score;
mod weights;

pub(super) use self::{
    candidate::{Candidate, Source, Tie},
    links::origin_near,
    weights::Factor,
};
use super::{baseline::Baseline, step_span::Span};
use crate::log::Facts;

/// The step's candidates, best first. Of equals the first in the log wins.
pub(super) fn rank<'a>(span: &Span<'a>, facts: &'a Facts, baseline: Option<&Baseline>) -> Vec<Candidate<'a>> {
    let deaths =
        span.part(&facts.deaths, |death| death.line).iter().map(|it| Candidate::of_death(it, span.step));
    let mut all: Vec<_> = span.signals().iter().map(Candidate::from).chain(deaths).collect();
    all.sort_by_key(|it| it.line);
    score::score(&mut all, span, baseline);
    all.extend(Candidate::of_exit(span.step, &all, facts));
    links::link(&mut all);
    all.sort_by(|a, b| {
        b.standing().total_cmp(&a.standing()).then(a.origin.is_some().cmp(&b.origin.is_some()))
    });
    all
}
