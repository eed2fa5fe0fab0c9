//! The lines of a log that are like none of another's. Sets of shapes make that linear, and blind to order.

use std::{collections::BTreeMap, io::Read};

use anyhow::Result;
use firstfault_engine::log::Facts;
use firstfault_report::{Job, answer::LogLine};
use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{shape::Shaper, steps::Clock};
use crate::answers::{
    failing_step,
    lines::{Lines, RawLine, quoted, rank_by},
};

/// How many new lines are kept. The rest are counted.
const MOST_LINES: usize = 2000;

/// What a pass over each log found.
pub(super) struct Novelty {
    pub count: u64,
    pub lines: Vec<LogLine>,
    /// Whether the green log has the cause's very text.
    pub green_has_cause: bool,
    /// When each step began, and then when the log ended.
    pub times: Vec<Option<Timestamp>>,
    pub green_times: Vec<Option<Timestamp>>,
}

pub(super) fn compare(job: &Job, own: (impl Read, &Facts), green: (impl Read, &Facts)) -> Result<Novelty> {
    let cause = job.cause.as_ref().and_then(|cause| Some((cause.line?, cause.text.trim())));
    let (mut seen, mut green_has_cause) = (FxHashSet::default(), false);
    let green_times = scan(green, |_, text, shape| {
        seen.extend(shape);
        green_has_cause |= cause.is_some_and(|(_, cause)| text.trim_ascii().ends_with(cause.as_bytes()));
    })?;
    let costs = Costs::of(job, own.1);
    let (mut kept, mut count) = (BTreeMap::new(), 0);
    let times = scan(own, |line, _, shape| {
        // A cause that differs from a green line only by a number is new all the same.
        let cause = cause.filter(|&(number, _)| number == line.number && !green_has_cause);
        if !shape.is_some_and(|shape| seen.insert(shape)) && cause.is_none() {
            return;
        }
        count += 1;
        let key = (costs.of_line(line.number), line.number);
        if kept.len() < MOST_LINES || kept.last_key_value().is_some_and(|(last, _)| key < *last) {
            kept.insert(key, line.text());
        }
        if kept.len() > MOST_LINES {
            kept.pop_last();
        }
    })?;
    let quote = |((_, number), text): ((u64, u64), String)| match cause.filter(|(line, _)| *line == number) {
        Some((_, cause)) => quoted(number, &text, Some(&|text| text.find(cause))),
        None => quoted(number, &text, None),
    };
    let mut lines: Vec<_> = kept.into_iter().map(quote).collect();
    rank_by(&mut lines, |line| costs.of_line(line.line));
    Ok(Novelty { count, lines, green_has_cause, times, green_times })
}

/// Visits each line with its clean text and its shape, and gives the times of the steps.
fn scan(
    (log, facts): (impl Read, &Facts),
    mut visit: impl FnMut(RawLine<'_>, &[u8], Option<u64>),
) -> Result<Vec<Option<Timestamp>>> {
    let (mut lines, mut clock) = (Lines::new(log), Clock::new(facts));
    let (mut clean, mut shaper) = (Vec::new(), Shaper::default());
    while let Some(line) = lines.next_line()?.filter(|line| line.number <= facts.lines) {
        clock.read(line);
        clean.clear();
        line.push_clean(&mut clean);
        visit(line, &clean, shaper.shape(&clean));
    }
    Ok(clock.finish())
}

/// How little a line is likely to tell: the further from the cause, the less.
struct Costs {
    cause: u64,
    step: std::ops::RangeInclusive<u64>,
    /// By how much a line's distance shrinks, because the diagnosis or a rule has picked it out.
    weights: FxHashMap<u64, u64>,
}

impl Costs {
    fn of(job: &Job, facts: &Facts) -> Self {
        const CITED: u64 = 1 << 20;
        const ERROR: u64 = 16;
        let step = failing_step(job, facts).map_or(1..=facts.lines, |step| step.line..=step.end_line);
        let errors = facts.signals.iter().filter(|signal| !signal.aside).map(|signal| signal.line);
        let failures = job.events.iter().filter(|event| event.status.is_failure());
        let errors = errors.chain(failures.filter_map(|event| event.message.as_ref()?.line));
        let cited = job.chain.iter().filter_map(|link| link.line);
        Self {
            cause: job.cause.as_ref().and_then(|cause| cause.line).unwrap_or(*step.end()),
            weights: errors.map(|line| (line, ERROR)).chain(cited.map(|line| (line, CITED))).collect(),
            step,
        }
    }

    fn of_line(&self, line: u64) -> u64 {
        /// What runs after the failing step mostly differs because it failed.
        const LATER_STEP: u64 = 64;
        const EARLIER_STEP: u64 = 4;
        let distance = 16 * line.abs_diff(self.cause);
        let distance = match line {
            _ if line > *self.step.end() => distance * LATER_STEP,
            _ if line < *self.step.start() => distance * EARLIER_STEP,
            _ => distance,
        };
        distance.div_ceil(self.weights.get(&line).copied().unwrap_or(1))
    }
}
