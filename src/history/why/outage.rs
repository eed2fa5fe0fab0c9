//! A change can break a link, fill a disk or kill a runner, so those errors need a witness too.

use firstfault_report::{Category, Ruling};
use jiff::SignedDuration;

use super::ruling::{MADE_WORSE, Precedent, Ruled};
use crate::history::judge::{Seen, tally};

/// Another job that fails alike within this time shows an outage.
const SAME_SPELL: SignedDuration = SignedDuration::from_hours(3);

/// How many of the change's other rows, and how many logs of each, are searched for the step that failed.
const ROWS_SEARCHED: usize = 100;
const LOGS_SEARCHED: usize = 2;

impl Precedent<'_> {
    pub(super) fn outage(&self, job: usize, category: Category) -> Ruled {
        let culprit = match category {
            Category::Network => "The network failed",
            Category::DiskFull => "The disk filled up",
            _ => "The runner was lost",
        };
        let started = |job: usize| self.record.jobs()[job].started_at.unwrap_or_default();
        let is_near = |other: usize| started(other).duration_since(started(job)).abs() < SAME_SPELL;
        let near = tally(self.others.iter().filter(|trial| is_near(trial.job())));
        let (here, elsewhere) = (tally(&self.own), tally(&self.others));
        let on_row = tally(&self.in_place_of(job, &self.own));
        let is_beyond = |usual| here.hits > 1 && here.p_above(usual) < MADE_WORSE;
        if near.hits > 0 && !is_beyond(near) {
            return (Ruling::Infrastructure, format!("{culprit}, as in {near} of others in those hours."));
        }
        let siblings = self
            .own
            .iter()
            .filter(|trial| self.record.name(trial.job()).stem() == self.record.name(job).stem());
        let siblings = tally(siblings);
        let pushes = self.over_pushes(job);
        let is_thorough = siblings.hits > 1 && 2 * siblings.hits >= siblings.of
            || on_row.hits > 1
            || pushes.hits > 2 && 2 * pushes.hits > pushes.of;
        if is_thorough && elsewhere.of > 0 {
            let ruling = if is_beyond(elsewhere) { Ruling::New } else { Ruling::Unknown };
            return (
                ruling,
                format!("{culprit} in {here} of this change, but in {near} of others in those hours."),
            );
        }
        let mut passing = self.own.iter().filter(|trial| trial.seen == Seen::Clean).take(ROWS_SEARCHED);
        let is_usual = elsewhere.hits > 0 || passing.any(|trial| self.runs_the_failed_step(trial.job(), job));
        if !is_thorough && (category == Category::RunnerLost || is_usual) {
            return (
                Ruling::Infrastructure,
                format!("{culprit}, in {here} of this change and {elsewhere} of others."),
            );
        }
        (Ruling::Unknown, format!("{culprit}, but no other job has met this error. A re-run would tell."))
    }

    /// Whether the row of a job that passed runs the very command in which another failed.
    fn runs_the_failed_step(&self, passed: usize, job: usize) -> bool {
        let Some(facts) = self.change.facts(job) else { return false };
        let Some(failed) = facts.steps.iter().find(|step| step.failed()) else { return false };
        let mut logs =
            self.change.peers(passed).take(LOGS_SEARCHED).filter_map(|peer| self.change.facts(peer));
        logs.any(|facts| facts.steps.iter().any(|step| step.command == failed.command))
    }
}
