//! What a store is known to lack, as sentences for a report's coverage.

use std::ops::Range;

use firstfault_report::{LogState, Outcome, plural};
use jiff::Timestamp;

use super::{Attempt, Error, Execution, FetchState, handle::Store, index::Part};

impl Store {
    /// `attempts` are all that could be read, oldest first.
    pub(super) fn gaps(
        &self,
        attempts: &[Attempt],
        unreadable: &[Error],
        since: Option<Timestamp>,
    ) -> Vec<String> {
        let jobs = attempts.iter().flat_map(|attempt| &attempt.jobs);
        let jobs: Vec<_> = jobs.filter(|job| Some(job.started_at) >= since).collect();
        let FetchState { doubt, gaps, holes, .. } = self.fetch_state();
        let mut gaps: Vec<_> = doubt.into_iter().chain(gaps.into_iter().map(|gap| gap.text)).collect();
        // A fetch's own account of why logs are missing is the better one.
        if gaps.is_empty() {
            gaps.extend(self.unfetched_logs(&jobs));
        }
        if let Some(first) = unreadable.first() {
            gaps.push(format!("{} could not be read: {first}.", plural(unreadable.len(), "stored attempt")));
        }
        // A hole before the first run is only the edge of the history.
        let start = attempts.first().map_or(Timestamp::MAX, |attempt| attempt.created_at);
        gaps.extend(holes.iter().filter(|hole| Some(hole.end) > since.max(Some(start))).map(uncovered));
        gaps.extend(self.clipped_logs(&jobs));
        gaps.extend(self.doubtful_logs(&jobs));
        gaps
    }

    /// As when a fetch stopped early, and the next one had a shorter window.
    fn unfetched_logs(&self, jobs: &[&Execution]) -> Option<String> {
        let failed = jobs.iter().filter(|job| job.outcome == Outcome::Failed);
        let lacking: Vec<_> = failed.filter(|job| self.log_state(job.id) == LogState::NotFetched).collect();
        let from = lacking.iter().map(|job| job.started_at).min()?.strftime("%F");
        Some(format!(
            "No log was fetched for {}; fetch with --since {from}.",
            plural(lacking.len(), "failed job")
        ))
    }

    fn doubtful_logs(&self, jobs: &[&Execution]) -> Option<String> {
        let is_doubtful = |job: u64| self.doubts_log(job) && self.log_state(job) == LogState::Read;
        let count = jobs.iter().filter(|job| is_doubtful(job.id)).count();
        (count > 0).then(|| format!("{} may have arrived cut short; fetch again.", plural(count, "log")))
    }

    fn clipped_logs(&self, jobs: &[&Execution]) -> Option<String> {
        let clipped: Vec<_> = jobs.iter().filter(|job| self.index.has(job.id, Part::Clipped)).collect();
        let (count, newest) = (plural(clipped.len(), "log"), clipped.last()?.id);
        Some(format!("Part of {count} was left out for length; the newest is that of job {newest}."))
    }
}

fn uncovered(hole: &Range<Timestamp>) -> String {
    let [from, to] = [hole.start, hole.end].map(|time| time.strftime("%FT%R"));
    format!("No fetch has covered {from} to {to} UTC; fetch with --since {from}.")
}
