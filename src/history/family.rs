//! Writes up each group of failures as a family.

use std::{cmp::Reverse, collections::BTreeMap};

use firstfault_report::{Family, Nature, Rate, Standing, Triage};
use fixedbitset::FixedBitSet;
use polars::prelude::PolarsResult;
use rayon::prelude::*;

use super::{
    cost::costs,
    group::{Group, Shape, Sighting, groups},
    judge::{Judge, Trial, in_words, tally},
    merge,
    outline::outline,
    record::{Record, Slot},
    stats::Tally,
    suspects::suspects,
    title,
};

const TREND_SLICES: usize = 24;

/// The families that are in some of the `chosen` jobs, by priority.
pub(super) fn families(
    record: &Record,
    chosen: &FixedBitSet,
    triage: &BTreeMap<String, Triage>,
) -> PolarsResult<Vec<Family>> {
    let (groups, judge) = rayon::join(|| groups(record), || Judge::new(record));
    let (groups, slices) = (merge::families(&judge, groups), slices(record));
    let mut families: Vec<_> = (&groups, costs(record, &groups)?)
        .into_par_iter()
        // Families differ too much in cost to be shared out in batches.
        .with_max_len(1)
        .filter(|(group, _)| group.jobs().any(|job| chosen.contains(job)))
        .map(|(group, cost)| Family { cost, ..family(&judge, group, chosen, &slices, triage) })
        .collect();
    families.sort_by(|a, b| {
        let weight = |it: &Family| {
            (it.category.is_none(), Reverse(it.members.len()), !it.cascade, it.example, it.example_line)
        };
        let by_cost = b.cost.minutes.total_cmp(&a.cost.minutes);
        urgency(a).cmp(&urgency(b)).then(by_cost).then(weight(a).cmp(&weight(b))).then(a.id.cmp(&b.id))
    });
    (1..).zip(&mut families).for_each(|(priority, family)| family.priority = priority);
    title::tell_apart(&mut families);
    Ok(families)
}

/// What the team lives with waits behind all else that still strikes. One failure may yet be a flake's.
fn urgency(family: &Family) -> Option<(Standing, bool)> {
    let standing = family.standing?;
    let is_doubtful = standing == Standing::Blocking && family.nature == Nature::Unknown;
    Some(if family.is_accepted() {
        (standing.max(Standing::Background), true)
    } else {
        (standing, is_doubtful)
    })
}

fn family(
    judge: &Judge<'_>,
    group: &Group,
    chosen: &FixedBitSet,
    slices: &[u8],
    triage: &BTreeMap<String, Triage>,
) -> Family {
    let record = judge.record;
    let trials = judge.trials(group);
    let judgement = judge.judge(group, &trials);
    let cascade = group.signature.shape == Shape::Cascade;
    let (suspects, suspects_basis) = cascade
        .then(|| suspects(record, group, &judgement, &judge.exposed(group, &judgement, &trials)))
        .unzip();
    let sha = |commit: Option<u32>| Some(record.commits[commit? as usize].clone());
    let (first_bad, last_good) = (sha(judgement.beginning.first_bad), sha(judgement.beginning.last_good));
    let compare_url = match (&record.report.repository, &last_good, &first_bad) {
        (Some(repository), Some(good), Some(bad)) if !repository.url.is_empty() => {
            Some(format!("{}/compare/{good}...{bad}", repository.url))
        }
        _ => None,
    };
    let mut shown = group.clone();
    shown.sightings.retain(|sighting| chosen.contains(sighting.job));
    let started = |sighting: Option<&Sighting>| record.jobs()[sighting?.job].started_at;
    let (scope, standing) = judgement.standing.unzip();
    let mut family = Family {
        scope,
        standing,
        quarantined: group.is_quarantined(record),
        runner: judgement.runner.map(|runner| runner.health(record)),
        first_seen: started(group.sightings.first()),
        last_seen: started(group.sightings.last()),
        rise: judgement.rise,
        nature: judgement.nature,
        reason: judgement.reason,
        rate: tally(&trials).rate(),
        trend: trend(record, slices, &trials),
        explained_by: judgement.focus.map(|focus| focus.terms).unwrap_or_default(),
        first_bad,
        last_good,
        compare_url,
        began_with: in_words(&judgement.beginning.environment),
        environment: judgement.beginning.environment,
        fixed_at: judgement.activity.fixed_at,
        state: judgement.activity.state,
        state_reason: judgement.activity.reason,
        branch: judgement.own_branch.and_then(|job| record.run(job)?.branch.clone()),
        suspects: suspects.unwrap_or_default(),
        suspects_basis,
        ..outline(record, &shown, triage)
    };
    // The two share an id, and it was the flake that the team chose to live with.
    if let Some(triage) = family.triage.as_mut().filter(|triage| triage.accepted && judgement.tops_a_flake) {
        triage.accepted = false;
        family.reason.push_str(" Accepting the flake does not accept this.");
    }
    if family.quarantined {
        family.reason.push_str(" It is quarantined, so a green job may have it.");
    }
    family
}

/// The slice of the trend that each job is in. Files have none.
fn slices(record: &Record) -> Vec<u8> {
    let runs = record.report.runs.len();
    let slice = |slot: &Slot| (slot.run as usize * runs.min(TREND_SLICES) / runs) as u8;
    record.slots.iter().filter(|_| runs > 0).map(slice).collect()
}

fn trend(record: &Record, slices: &[u8], trials: &[Trial]) -> Vec<Rate> {
    let mut tallies = vec![Tally::default(); record.report.runs.len().min(TREND_SLICES)];
    for trials in
        trials.chunk_by(|a, b| slices.get(a.job()) == slices.get(b.job())).filter(|_| !slices.is_empty())
    {
        tallies[usize::from(slices[trials[0].job()])] += tally(trials);
    }
    tallies.into_iter().map(Tally::rate).collect()
}
