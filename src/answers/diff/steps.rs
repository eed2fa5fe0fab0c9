//! The steps that have become much slower, by the times that the runner puts before each line.

use std::collections::VecDeque;

use firstfault_engine::log::{Facts, Step};
use firstfault_report::answer::SlowerStep;
use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::shape::Shaper;
use crate::{answers::lines::RawLine, filled::filled};

/// A step is much slower if it takes twice as long, and this many seconds more.
const NOTICEABLE: u64 = 30;

/// Notes when each step of a log begins, and when the last ends.
pub(super) struct Clock {
    awaited: VecDeque<u64>,
    times: Vec<Option<Timestamp>>,
}

impl Clock {
    pub fn new(facts: &Facts) -> Self {
        let end = facts.steps.last().map(|step| step.end_line.max(step.line));
        Self { awaited: facts.steps.iter().map(|step| step.line).chain(end).collect(), times: Vec::new() }
    }

    pub fn read(&mut self, line: RawLine<'_>) {
        while self.awaited.pop_front_if(|awaited| *awaited <= line.number).is_some() {
            self.times.push(line.time());
        }
    }

    pub fn finish(self) -> Vec<Option<Timestamp>> {
        self.times
    }
}

type Timed<'a> = (&'a Facts, &'a [Option<Timestamp>]);

/// Steps are paired by their commands, in order where several share one.
pub(super) fn slower(own: Timed<'_>, green: Timed<'_>) -> Vec<SlowerStep> {
    let mut shaper = Shaper::default();
    let mut before = FxHashMap::<_, VecDeque<_>>::default();
    for (step, seconds) in durations(green) {
        before.entry(shaper.shape(step.command.as_bytes())).or_default().push_back(seconds);
    }
    let compare = |(step, seconds): (&Step, Option<u64>)| {
        let green_seconds = before.get_mut(&shaper.shape(step.command.as_bytes()))?.pop_front()??;
        let seconds = seconds.filter(|&it| it >= (2 * green_seconds).max(green_seconds + NOTICEABLE))?;
        let command = if step.command.is_empty() { "(set-up or clean-up)" } else { &step.command }.to_owned();
        Some(filled!(SlowerStep { command, line: step.line, seconds, green_seconds }))
    };
    durations(own).filter_map(compare).collect()
}

fn durations<'a>((facts, times): Timed<'a>) -> impl Iterator<Item = (&'a Step, Option<u64>)> {
    let seconds = |times: &[Option<Timestamp>]| times[0]?.duration_until(times[1]?).as_secs().try_into().ok();
    facts.steps.iter().zip(times.windows(2).map(seconds))
}
