//! Does this change fix that family?

use firstfault_report::{FixCheck, Nature, State, plural};

use super::Change;
use crate::{
    config::Config,
    history::{
        Error,
        group::Group,
        judge::{Seen, clean_jobs_to_prove, tally},
        outline::outline,
    },
};

pub(super) fn check(
    change: &Change<'_>,
    groups: &[Group],
    id: &str,
    config: &Config,
) -> Result<FixCheck, Error> {
    let matching: Vec<_> = groups.iter().filter(|group| group.signature.id().starts_with(id)).collect();
    let group = match matching[..] {
        [group] => group,
        [] => return Err(Error::NoSuchFamily(id.to_owned())),
        _ => return Err(Error::AmbiguousFamily(id.to_owned())),
    };
    let judge = change.judge;
    let (own, others) = change.split(&judge.trials(group));
    let judgement = judge.judge(group, &others);
    let inside = judge.inside(judgement.focus.as_ref(), &own);
    let usual = tally(&judgement.exposed);
    let strays = tally(&own).hits - tally(&inside).hits;
    let (hits, of) = (tally(&own).hits, tally(&inside).of + strays);
    let expected = (f64::from(of) * usual.share() * 10.0).round() / 10.0;

    let mut read = inside.iter().filter(|trial| judge.survey.slots[trial.job()].trail.is_some()).peekable();
    let silenced = read.peek().is_some() && read.all(|trial| trial.seen == Seen::Absent);
    let needed = if judgement.nature == Nature::Regression { 1 } else { clean_jobs_to_prove(usual) };
    let (state, verdict) = match needed.saturating_sub(of) {
        _ if hits > 0 => (State::Active, "It still happens.".to_owned()),
        _ if silenced => {
            (State::Silenced, "Its tests are skipped, xfailed or gone here. That is no fix.".to_owned())
        }
        _ if usual.hits == 0 => (
            State::Quiet,
            "No job without this change has it, so there is no rate to compare with.".to_owned(),
        ),
        0 => (State::Fixed, "That proves a fix.".to_owned()),
        more => (State::Quiet, format!("{} would prove a fix.", plural(more, "more clean job"))),
    };
    let family = outline(judge.survey, group, &config.triage);
    let summary = format!("{hits} of {}; {expected:.1} expected. {verdict}", plural(of, "job"));
    Ok(FixCheck {
        id: family.id,
        title: family.title,
        hits,
        of,
        expected,
        state,
        summary,
        triage: family.triage,
    })
}
