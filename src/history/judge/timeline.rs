//! When a fault began and ended, along the default branch.

use std::ops::Range;

use super::trials::{Seen, Trial, tally, those};
use crate::history::{record::Record, stats::Tally};

/// The p-value under which clean jobs, before the first hit or after the last, show a beginning or an end.
pub(super) const ALPHA: f64 = 0.01;

/// The log-likelihood by which a later beginning must fit better than the first hit does.
const BENEFIT_OF_THE_FIRST_HIT: f64 = 3.0;

/// The trials on one commit.
#[derive(Clone, Debug)]
pub(super) struct Point {
    pub(super) commit: u32,
    pub(super) tally: Tally,
    trials: Range<usize>,
}

/// What is known of a fault apart from its course along the default branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Persistence {
    /// It was seen to pass after failing.
    Recovers,
    Unknown,
    /// It came with a new version, or struck many branches at once, so a few failures are enough.
    Steady,
}

/// A fault's course over the commits that could have shown it.
#[derive(Debug, Default)]
pub(super) struct Timeline {
    /// By commit, and then by time.
    pub(super) trials: Vec<Trial>,
    pub(super) points: Vec<Point>,
    /// The points over which it was active. It reaches an end of the history unless a change is shown.
    pub(super) window: Range<usize>,
    /// Whether it failed every job in the window, as chance would not.
    pub(super) solid: bool,
    /// The point at which it began. That is before the window if it was mended and came back.
    pub(super) began: usize,
}

impl Timeline {
    /// From the trials that are on the default branch.
    pub(super) fn of(record: &Record, trials: &[Trial], persistence: Persistence) -> Self {
        let commit = |trial: &Trial| record.slots[trial.job()].code.commit;
        let mut trials = those(trials, |trial| commit(trial).is_some());
        trials.sort_by_key(commit);
        let Some(first) = trials.iter().find(|trial| trial.is_hit()).map(commit) else {
            return Self::default();
        };
        // Before the first hit, a job without the test is as good as any other green job.
        trials.retain_mut(|trial| {
            if trial.seen == Seen::Absent && commit(trial) < first {
                trial.seen = Seen::Clean;
            }
            trial.seen != Seen::Absent
        });
        let mut points = Vec::<Point>::new();
        for chunk in trials.chunk_by(|a, b| commit(a) == commit(b)) {
            let start = points.last().map_or(0, |point| point.trials.end);
            let commit = commit(&chunk[0]).unwrap_or_default();
            points.push(Point { commit, tally: tally(chunk), trials: start..start + chunk.len() });
        }
        let mut timeline = Self { trials, points, ..Self::default() };
        let solid = timeline.last_solid_block(persistence);
        timeline.window = solid.clone().unwrap_or_else(|| window(&timeline.points));
        let first_hit =
            timeline.points.iter().position(|point| point.tally.hits > 0).filter(|_| solid.is_some());
        if let Some(block) = solid.or_else(|| timeline.closing_streak()) {
            (timeline.window, timeline.solid) = (block, true);
        }
        timeline.began = first_hit.unwrap_or(timeline.window.start);
        timeline
    }

    pub(super) fn tally(&self, points: Range<usize>) -> Tally {
        sum(&self.points[points])
    }

    pub(super) fn trials_at(&self, point: usize) -> &[Trial] {
        &self.trials[self.points[point].trials.clone()]
    }

    pub(super) fn last_hit(&self) -> Option<usize> {
        self.points.iter().rposition(|point| point.tally.hits > 0)
    }

    /// The last point before the beginning that is clean by more than luck.
    pub(super) fn last_good(&self) -> Option<usize> {
        let pass_rate = 1.0 - self.tally(self.window.clone()).share();
        let mut luck = 1.0;
        let convincing = (0..self.began).rev().find(|&point| {
            let Tally { hits, of } = self.points[point].tally;
            luck *= pass_rate.powf(f64::from(of - hits));
            self.solid || luck < 0.05
        });
        convincing.or(self.began.checked_sub(1))
    }

    /// The newest block of failures, if all failures lie in unbroken blocks that only a new commit ends.
    fn last_solid_block(&self, persistence: Persistence) -> Option<Range<usize>> {
        let recovers = persistence == Persistence::Recovers;
        let passes_after_failing = |point| !self.trials_at(point).is_sorted_by_key(Trial::is_hit);
        if (0..self.points.len()).any(passes_after_failing) {
            return None;
        }
        let stretches = self.trials.chunk_by(|a, b| a.is_hit() == b.is_hit());
        let blocks: Vec<_> = stretches.filter(|stretch| stretch[0].is_hit()).map(<[_]>::len).collect();
        let all = sum(&self.points);
        let at_an_end = [self.trials.first()?, self.trials.last()?].into_iter().any(Trial::is_hit);
        let p = match blocks.len() {
            1 if at_an_end => Tally { of: all.hits, ..all }.p_above(Tally::clean(all.of - all.hits)),
            count => all.p_blocks(count),
        };
        let convincing = match (blocks.len(), *blocks.iter().min()?) {
            (1, _) if persistence == Persistence::Steady => true,
            (1, hits) if hits == self.trials.len() => {
                self.points.len() > 1 && hits >= if recovers { 10 } else { 3 }
            }
            (_, shortest) if recovers => shortest >= 5 && p < 0.001,
            (1, 2) => p < 0.005,
            (1, 3..) => p < 0.05,
            (_, shortest) => shortest >= 3 && p < ALPHA,
        };
        let end = self.last_hit()? + 1;
        let unbroken =
            self.points[..end].iter().rev().take_while(|point| point.tally.hits == point.tally.of).count();
        // A commit on which jobs passed and then failed starts the block.
        let turning = self.points[..end - unbroken].last().is_some_and(|point| point.tally.hits > 0);
        convincing.then(|| end - unbroken - usize::from(turning)..end)
    }

    /// A regression on top of a flake: the last commits of the window all failed, as its earlier rate would not.
    fn closing_streak(&self) -> Option<Range<usize>> {
        let end = self.last_hit()? + 1;
        let first = self.points.iter().position(|point| point.tally.hits > 0)?;
        let start = self.points[..end].iter().rposition(|point| point.tally.hits < point.tally.of)? + 1;
        let streak = self.tally(start..end);
        let unlikely = streak.hits >= 5 && streak.p_above(self.tally(first.min(start)..start)) < 0.001;
        (unlikely && end == self.window.end).then_some(start..end)
    }
}

fn sum(points: &[Point]) -> Tally {
    points.iter().map(|point| point.tally).sum()
}

/// Each end is tested within the other, since a fault that came and went shows neither on its own.
fn window(points: &[Point]) -> Range<usize> {
    let after_last_hit = points.iter().rposition(|point| point.tally.hits > 0).map_or(0, |last| last + 1);
    let ended = |start: usize, alpha| {
        sum(&points[start..after_last_hit]).p_above(sum(&points[after_last_hit..])) < alpha
    };
    let start = beginning(points, ALPHA);
    if ended(start.unwrap_or(0), ALPHA) {
        return beginning(&points[..after_last_hit], ALPHA).or(start).unwrap_or(0)..after_last_hit;
    }
    match start.or_else(|| beginning(&points[..after_last_hit], ALPHA / 10.0)) {
        Some(found) if start.is_some() => found..points.len(),
        Some(found) if ended(found, ALPHA / 10.0) => found..after_last_hit,
        _ => 0..points.len(),
    }
}

/// The point from which the rate is higher, if there is one.
fn beginning(points: &[Point], alpha: f64) -> Option<usize> {
    let all = sum(points);
    let mut before = Tally::default();
    let mut cuts = Vec::new();
    for (index, point) in points.iter().enumerate() {
        let after = all - before;
        // One bad commit among good ones is a bad day, unless it fails every time.
        let lasts = after.hits > point.tally.hits;
        if point.tally.hits > 0 && lasts && index > 0 && after.share() > before.share() {
            cuts.push((index, before, before.likelihood() + after.likelihood()));
        }
        before += point.tally;
    }
    let &(best, before_best, best_fit) = cuts.iter().max_by(|a, b| a.2.total_cmp(&b.2))?;
    let p = |before: Tally| (all - before).p_above(before);
    // The length of the opening clean stretch is one statistic, so it needs no correction. The search does.
    let &(first, before_first, first_fit) = cuts.first()?;
    if before_first.hits == 0 && first_fit + BENEFIT_OF_THE_FIRST_HIT >= best_fit && p(before_first) < alpha {
        return Some(first);
    }
    (p(before_best) * (points.len() - 1) as f64 <= alpha).then_some(best)
}
