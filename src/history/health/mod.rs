//! CI's figures by week. They need no log, so every job counts, and not only the sample whose logs are stored.

mod verdicts;

use std::cmp::Ordering;

use firstfault_report::answer::{Health, Measure, Week};
use jiff::{SignedDuration, Timestamp};
use polars::prelude::{Column, DataFrame, PolarsResult};

use self::verdicts::{Spell, Verdict, spells, verdicts};
use super::{History, Logs, error::Error, stats::Tally, table::sum_by_key};
use crate::filled::filled;

const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);
/// What is left over before the oldest whole week is dropped if it is shorter than this.
const SHORTEST_WEEK: SignedDuration = SignedDuration::from_hours(48);
const MOST_WEEKS: usize = 520;

/// Runs with these triggers react to other runs and to comments, and test no change.
const REACTIONS: [&str; 3] = ["workflow_run", "issue_comment", "issues"];

/// The health of a history, from its `since` on.
pub fn health(history: &History, logs: &dyn Logs) -> Result<Health, Error> {
    let verdicts = verdicts(&history.attempts, logs);
    let Some((first, last)) = verdicts.first().zip(verdicts.last()) else { return Ok(Health::default()) };
    let start = history.since.map_or(first.ended_at, |since| since.max(first.ended_at));
    let mut weeks = weeks(start, last.ended_at);
    let on_default = |event: &'static str| {
        let is_wanted = move |it: &&Verdict<'_>| {
            let is_default = it.attempt.branch.as_ref() == Some(&history.repository.default_branch);
            it.attempt.event == event && is_default && !it.attempt.from_fork
        };
        spells(verdicts.iter().filter(is_wanted), last.ended_at)
    };
    let (pushes, schedules) = (on_default("push"), on_default("schedule"));

    add_counts(&mut weeks, &verdicts)?;
    let shares = green_shares(&weeks, &pushes)?.into_iter().zip(green_shares(&weeks, &schedules)?);
    weeks.iter_mut().zip(shares).for_each(|(week, shares)| (week.green, week.scheduled_green) = shares);
    add_mends(&mut weeks, &pushes)?;

    let changed = |wanted: Ordering| match &weeks[..] {
        [.., before, now] => {
            Measure::ALL.iter().copied().filter(|&it| change(it, before, now) == Some(wanted)).collect()
        }
        _ => Vec::new(),
    };
    let red_since = pushes.last().filter(|spell| !spell.is_green).map(|spell| spell.from);
    let (better, worse) = (changed(Ordering::Greater), changed(Ordering::Less));
    Ok(filled!(Health { weeks, better, worse, red_since }))
}

/// Counted back from the end, so that the newest is whole and can be compared.
fn weeks(start: Timestamp, end: Timestamp) -> Vec<Week> {
    let ends = std::iter::successors(Some(end), |to| to.checked_sub(WEEK).ok());
    let ends = ends.take_while(|&to| to >= start && (to == end || start.duration_until(to) >= SHORTEST_WEEK));
    let week = |to: Timestamp| filled!(Week { from: to.checked_sub(WEEK).unwrap_or(start).max(start), to });
    let mut weeks: Vec<_> = ends.take(MOST_WEEKS).map(week).collect();
    weeks.reverse();
    weeks
}

fn week_of(weeks: &[Week], time: Timestamp) -> Option<u32> {
    let index = weeks.partition_point(|week| week.to < time);
    weeks.get(index).filter(|week| week.from <= time).map(|_| index as u32)
}

fn hours(duration: SignedDuration) -> f64 {
    duration.as_secs_f64() / 3600.0
}

fn add_counts(weeks: &mut [Week], verdicts: &[Verdict<'_>]) -> PolarsResult<()> {
    let record = |&Verdict { attempt, ended_at, passed, seconds_lost }: &Verdict<'_>| {
        let is_trial =
            attempt.attempt == 1 && passed.is_some() && !REACTIONS.contains(&attempt.event.as_str());
        let spent: f64 = attempt.jobs.iter().filter_map(|job| job.seconds).map(f64::from).sum();
        let [run, pass] = [is_trial, is_trial && passed == Some(true)].map(f64::from);
        Some((week_of(weeks, ended_at)?, [run, pass, spent / 3600.0, seconds_lost as f64 / 3600.0]))
    };
    let sums = sum_by_key(weeks.len(), verdicts.iter().filter_map(record))?;
    let queue = sum_by_key(weeks.len(), queue_entries(weeks, verdicts))?;
    for ((week, [runs, passes, hours, lost]), [entries, ejections]) in weeks.iter_mut().zip(sums).zip(queue) {
        (week.runs, week.first_attempt_passes) = (runs as u32, passes as u32);
        (week.hours, week.hours_lost) = (hours, lost);
        (week.queue_entries, week.ejections) = (entries as u32, ejections as u32);
    }
    Ok(())
}

/// An entry is one commit of the queue, on which several workflows can run. Any of them ejects it.
fn queue_entries(weeks: &[Week], verdicts: &[Verdict<'_>]) -> Vec<(u32, [f64; 2])> {
    let is_queued = |it: &&Verdict<'_>| it.attempt.event == "merge_group" && it.attempt.attempt == 1;
    let mut queued: Vec<_> = verdicts.iter().filter(is_queued).collect();
    queued.sort_by_key(|it| (&it.attempt.commit, &it.attempt.branch));
    let entry = |runs: &[&Verdict<'_>]| {
        let failed = runs.iter().any(|run| run.passed == Some(false));
        let is_decided = failed || runs.iter().all(|run| run.passed.is_some());
        Some((week_of(weeks, runs[0].ended_at).filter(|_| is_decided)?, [1.0, failed.into()]))
    };
    let is_one = |a: &&Verdict<'_>, b: &&Verdict<'_>| {
        (&a.attempt.commit, &a.attempt.branch) == (&b.attempt.commit, &b.attempt.branch)
    };
    queued.chunk_by(is_one).filter_map(entry).collect()
}

fn green_shares(weeks: &[Week], spells: &[Spell]) -> PolarsResult<Vec<Option<f64>>> {
    let overlaps = spells.iter().flat_map(|spell| {
        (0..).zip(weeks).filter_map(move |(index, week)| {
            let shared = hours(spell.from.max(week.from).duration_until(spell.to.min(week.to)));
            (shared > 0.0).then_some((index, [shared, shared * f64::from(spell.is_green)]))
        })
    });
    let sums = sum_by_key(weeks.len(), overlaps)?;
    Ok(sums.into_iter().map(|[known, green]| (known > 0.0).then(|| green / known)).collect())
}

/// A mend belongs to the week in which it came.
fn add_mends(weeks: &mut [Week], spells: &[Spell]) -> PolarsResult<()> {
    let mends = spells.iter().filter(|spell| spell.was_mended);
    let mends = mends.filter_map(|it| Some((week_of(weeks, it.to)?, hours(it.from.duration_until(it.to)))));
    let (week, spent): (Vec<u32>, Vec<f64>) = mends.unzip();
    if week.is_empty() {
        return Ok(());
    }
    week.iter().for_each(|&index| weeks[index as usize].mends += 1);
    let table = DataFrame::new_infer_height(vec![
        Column::new("week".into(), week),
        Column::new("hours".into(), spent),
    ])?;
    #[expect(deprecated, reason = "its successor needs polars' `lazy`, which would double the build")]
    let medians = table.group_by(["week"])?.median()?;
    let (week, median) = (medians.column("week")?.u32()?, medians.column("hours_median")?.f64()?);
    for (week, median) in week.into_no_null_iter().zip(median.into_no_null_iter()) {
        weeks[week as usize].hours_to_mend = Some(median);
    }
    Ok(())
}

/// `Greater` if a measure is clearly better now, and `Less` if it is clearly worse.
fn change(measure: Measure, before: &Week, now: &Week) -> Option<Ordering> {
    const SIGNIFICANT: f64 = 0.025;
    const FEWEST_RUNS: u32 = 5;
    const FEWEST_MENDS: u32 = 3;
    let rise = |tally: fn(&Week) -> Tally| {
        let (now, before) = (tally(now), tally(before));
        (now.p_above(before) < SIGNIFICANT).cmp(&(before.p_above(now) < SIGNIFICANT))
    };
    let gain = |gain: f64, least: f64| (gain >= least).cmp(&(gain <= -least));
    let lost = |week: &Week| (week.hours > 0.0).then(|| week.hours_lost / week.hours);
    Some(match measure {
        _ if before.runs.min(now.runs) < FEWEST_RUNS => return None,
        Measure::Green => gain(now.green? - before.green?, 0.1),
        Measure::ScheduledGreen => gain(now.scheduled_green? - before.scheduled_green?, 0.3),
        Measure::FirstAttempts => rise(|week| Tally { hits: week.first_attempt_passes, of: week.runs }),
        Measure::Ejections => rise(|week| Tally { hits: week.ejections, of: week.queue_entries }).reverse(),
        Measure::HoursLost => gain(lost(before)? - lost(now)?, 0.05),
        Measure::TimeToMend if before.mends.min(now.mends) >= FEWEST_MENDS => {
            gain((before.hours_to_mend? / now.hours_to_mend?).log2(), 1.0)
        }
        _ => return None,
    })
}
