//! Writes up each group of failures as a family.

use std::{cmp::Reverse, collections::BTreeMap};

use firstfault_report::{Family, Rate, Triage};
use polars::prelude::PolarsResult;
use rayon::prelude::*;

use super::{
    cost::costs,
    group::{Group, Shape, groups},
    judge::{Judge, Trial, tally},
    outline::outline,
    stats::Tally,
    survey::Survey,
    suspects::suspects,
    table::commonest,
};

const TREND_SLICES: usize = 24;

/// The families of a survey, costliest first.
pub(super) fn families(survey: &Survey, triage: &BTreeMap<String, Triage>) -> PolarsResult<Vec<Family>> {
    let (groups, judge) = rayon::join(|| groups(survey), || Judge::new(survey));
    let mut families: Vec<_> = (&groups, costs(survey, &groups)?)
        .into_par_iter()
        // Families differ too much in cost to be shared out in batches.
        .with_max_len(1)
        .map(|(group, cost)| Family { cost, ..family(&judge, group, triage) })
        .collect();
    families.sort_by(|a, b| {
        let weight = |it: &Family| {
            (it.category.is_none(), Reverse(it.members.len()), !it.cascade, it.example, it.example_line)
        };
        b.cost.minutes.total_cmp(&a.cost.minutes).then(weight(a).cmp(&weight(b))).then(a.id.cmp(&b.id))
    });
    tell_cascades_apart(&mut families);
    Ok(families)
}

/// A cascade's title names no test, since any victim can come first, unless another has the same title.
fn tell_cascades_apart(families: &mut [Family]) {
    let titles =
        commonest(families.iter().filter(|family| family.cascade).map(|family| family.title.clone()));
    for family in families.iter_mut().filter(|family| family.cascade) {
        let is_shared = titles.iter().any(|(title, count)| *count > 1 && *title == family.title);
        if let Some(test) = family.tests.first().filter(|_| is_shared) {
            family.title = format!("{} from {}", family.title, test.rsplit('/').next().unwrap_or(test));
        }
    }
}

fn family(judge: &Judge<'_>, group: &Group, triage: &BTreeMap<String, Triage>) -> Family {
    let survey = judge.survey;
    let trials = judge.trials(group);
    let judgement = judge.judge(group, &trials);
    let cascade = group.signature.shape == Shape::Cascade;
    let (suspects, suspects_basis) = cascade.then(|| suspects(survey, group, &judgement)).unzip();
    let sha = |commit: Option<u32>| Some(survey.commits[commit? as usize].clone());
    let (first_bad, last_good) = (sha(judgement.beginning.first_bad), sha(judgement.beginning.last_good));
    let compare_url = match (&survey.report.repository, &last_good, &first_bad) {
        (Some(repository), Some(good), Some(bad)) if !repository.url.is_empty() => {
            Some(format!("{}/compare/{good}...{bad}", repository.url))
        }
        _ => None,
    };
    let mut family = Family {
        nature: judgement.nature,
        reason: judgement.reason,
        rate: tally(&trials).rate(),
        trend: trend(survey, &trials),
        explained_by: judgement.focus.map(|focus| focus.terms).unwrap_or_default(),
        first_bad,
        last_good,
        compare_url,
        began_with: judgement.beginning.with,
        fixed_at: judgement.ending.fixed_at,
        state: judgement.ending.state,
        state_reason: judgement.ending.reason,
        branch: judgement.own_branch.and_then(|job| survey.run(job)?.branch.clone()),
        suspects: suspects.unwrap_or_default(),
        suspects_basis,
        ..outline(survey, group, triage)
    };
    // The two share an id, and it was the flake that the team chose to live with.
    if let Some(triage) = family.triage.as_mut().filter(|triage| triage.accepted && judgement.tops_a_flake) {
        triage.accepted = false;
        family.reason.push_str(" Accepting the flake does not accept this.");
    }
    family
}

fn trend(survey: &Survey, trials: &[Trial]) -> Vec<Rate> {
    let runs = survey.report.runs.len();
    let mut slices = vec![Tally::default(); runs.min(TREND_SLICES)];
    for trial in trials.iter().filter(|_| runs > 0) {
        let slice = survey.slots[trial.job()].run as usize * slices.len() / runs;
        slices[slice] += trial.tally();
    }
    slices.into_iter().map(Tally::rate).collect()
}
