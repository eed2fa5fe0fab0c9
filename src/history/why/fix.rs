//! Does this change fix that family?

use firstfault_report::{FixCheck, Nature, State, plural};

use super::Change;
use crate::{
    config::Config,
    history::{
        error::Error,
        group::Group,
        judge::{Judgement, Seen, Trial, clean_jobs_to_prove, tally},
        outline::outline,
    },
};

pub(super) fn check(
    change: &Change<'_>,
    groups: &[Group],
    id: &str,
    config: &Config,
) -> Result<FixCheck, Error> {
    let matching: Vec<_> = groups.iter().filter(|group| group.ids().any(|own| own.starts_with(id))).collect();
    let group = match matching[..] {
        [group] => group,
        [] => return Err(Error::NoSuchFamily(id.to_owned())),
        _ => return Err(Error::AmbiguousFamily(id.to_owned())),
    };
    let judge = change.judge;
    let (own, others) = change.split(&judge.trials(group));
    let judgement = judge.judge(group, &others);
    let mut inside = judge.inside(judgement.focus.as_ref(), &own);
    let could_have_run = !inside.is_empty();
    inside.retain(|trial| trial.is_hit() || would_have_failed(change, &judgement, &others, trial.job()));
    let usual = tally(&judge.exposed(group, &judgement, &others));
    let strays = tally(&own).hits - tally(&inside).hits;
    let (hits, of) = (tally(&own).hits, tally(&inside).of + strays);
    let expected = (f64::from(of) * usual.share() * 10.0).round() / 10.0;

    let mut read =
        inside.iter().filter(|trial| judge.record.slots[trial.job()].inventory.is_some()).peekable();
    let silenced = read.peek().is_some() && read.all(|trial| trial.seen == Seen::Absent);
    let needed = if judgement.nature == Nature::Regression { 1 } else { clean_jobs_to_prove(usual) };
    let (state, verdict) = match needed.saturating_sub(of) {
        _ if hits > 0 => (State::Active, "It still happens.".to_owned()),
        _ if silenced => {
            (State::Silenced, "Its tests are skipped, xfailed or gone here. That is no fix.".to_owned())
        }
        _ if of == 0 && could_have_run => (
            State::Active,
            "These jobs would have passed anyway: they are from before it began, or after it ended."
                .to_owned(),
        ),
        _ if of == 0 => {
            (State::Active, "None of these jobs could have shown it, so they prove nothing.".to_owned())
        }
        _ if usual.hits == 0 => (
            State::Quiet,
            "No job without this change has it, so there is no rate to compare with.".to_owned(),
        ),
        0 => (State::Fixed, "That proves a fix.".to_owned()),
        more => (State::Quiet, format!("{} would prove a fix.", plural(more, "more clean job"))),
    };
    let family = outline(judge.record, group, &config.triage);
    let summary = match of {
        0 => verdict,
        _ => format!("{hits} of {}; {expected:.1} expected. {verdict}", plural(of, "job")),
    };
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

/// Whether the fault was there to be fixed, in the code and at the time of one of the change's jobs.
fn would_have_failed(change: &Change<'_>, judgement: &Judgement, others: &[Trial], job: usize) -> bool {
    let has_begun = match judgement.beginning.first_bad {
        Some(first_bad) => change.contains(job, &change.record.commits[first_bad as usize]) != Some(false),
        // An old flake was there before it first struck.
        None if judgement.nature != Nature::Regression => true,
        None => others.iter().any(|trial| trial.is_hit() && trial.job() < job),
    };
    has_begun
        && judgement.activity.fixed_at.as_ref().is_none_or(|fix| change.contains(job, fix) != Some(true))
}
