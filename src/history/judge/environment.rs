//! Changes of driver or runner image, which break jobs while the code stays the same.

use firstfault_report::{Platform, plural};
use rustc_hash::FxHashMap;

use super::trials::{Seen, Trial};
use crate::history::survey::Survey;

type Part = (&'static str, fn(&Platform) -> Option<&str>);

const PARTS: [Part; 2] = [("driver", |it| it.driver.as_deref()), ("runner image", |it| it.image.as_deref())];

/// What differs between two jobs' machines, as far as their logs say.
pub(super) fn change(survey: &Survey, from: usize, to: usize) -> Option<String> {
    PARTS.iter().find_map(|(part, value)| {
        let (old, new) = (value(&survey.jobs()[from].platform)?, value(&survey.jobs()[to].platform)?);
        (old != new).then(|| format!("{part} {old} to {new}"))
    })
}

/// The first job from this one on, on the same row, whose log was read.
pub(super) fn next_log(survey: &Survey, job: usize) -> Option<usize> {
    let row = survey.slots[job].row;
    (job..survey.slots.len())
        .find(|&next| survey.slots[next].row == row && survey.slots[next].trail.is_some())
}

/// The last job before this one, on the same row, whose log was read.
pub(super) fn previous_log(survey: &Survey, job: usize) -> Option<usize> {
    let row = survey.slots[job].row;
    survey.slots[..job].iter().rposition(|slot| slot.row == row && slot.trail.is_some())
}

/// A driver or image on which every job fails, while another, in use at the same time, passes. That is how
/// a gradual roll-out or a roll-back looks. Returns the change and the evidence, in words.
pub(super) fn culprit(survey: &Survey, trials: &[Trial]) -> Option<(String, String)> {
    let read: Vec<_> = trials.iter().filter(|trial| survey.slots[trial.job()].trail.is_some()).collect();
    PARTS.iter().find_map(|(part, value)| {
        let value = |trial: &Trial| value(&survey.jobs()[trial.job()].platform);
        let hits: Vec<_> = read.iter().filter(|trial| trial.is_hit()).collect();
        let (first, last) = (hits.first()?, hits.last()?);
        let bad =
            value(first).filter(|&bad| hits.len() >= 3 && hits.iter().all(|hit| value(hit) == Some(bad)))?;
        let mut passes = FxHashMap::<_, Vec<_>>::default();
        for trial in read.iter().filter(|trial| trial.seen == Seen::Clean) {
            passes.entry(value(trial)).or_default().push(trial.job());
        }
        let overlaps =
            |jobs: &Vec<usize>| jobs.first() < Some(&last.job()) && jobs.last() > Some(&first.job());
        let (good, jobs) = passes
            .iter()
            .filter_map(|(good, jobs)| Some(((*good)?, jobs)))
            .filter(|it| overlaps(it.1))
            .max()?;
        let evidence = format!(
            "It failed in all {} with {part} {bad}, and in none of {} with {good}.",
            plural(hits.len(), "log"),
            jobs.len()
        );
        (!passes.contains_key(&Some(bad))).then(|| (format!("{part} {good} to {bad}"), evidence))
    })
}
