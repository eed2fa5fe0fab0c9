//! Decides a fault's nature, and says why.

use firstfault_report::{Category, Event, Nature, Role, Status, plural, short_sha};

use super::{
    Beginning, Trial, environment,
    judgement::Judgement,
    reruns::{Reruns, comings_and_goings},
    streak::Streak,
    tally,
    timeline::{Persistence, Timeline},
};
use crate::history::{
    group::{Group, Shape, is_infrastructure},
    record::Record,
};

/// An outage fails every job too, but seldom for this many commits.
const COMMITS_OF_NO_OUTAGE: usize = 3;

/// All that is weighed to decide a fault's nature.
pub(super) struct Evidence<'a> {
    pub(super) record: &'a Record,
    pub(super) group: &'a Group,
    pub(super) trials: &'a [Trial],
    pub(super) timeline: &'a Timeline,
    pub(super) reruns: Reruns,
    pub(super) persistence: Persistence,
    pub(super) judgement: &'a Judgement,
}

impl Evidence<'_> {
    pub(super) fn nature(&self) -> (Nature, String) {
        let &Evidence { group, timeline, judgement, .. } = self;
        if let Some(reason) = self.background() {
            return (Nature::Background, reason);
        }
        if group.signature.shape == Shape::Hidden {
            return (
                Nature::Unknown,
                "An xfail hides it, and no green log shows whether it is always there.".to_owned(),
            );
        }
        let lasting = timeline.solid && timeline.window.len() >= COMMITS_OF_NO_OUTAGE;
        if let Some(reason) = self.infrastructure(lasting) {
            return (Nature::Infrastructure, reason);
        }
        if timeline.solid && group.fails_jobs(self.record) {
            return (Nature::Regression, self.regression(timeline, &judgement.beginning));
        }
        if self.persistence == Persistence::Steady && timeline.points.is_empty() {
            let hits = plural(tally(self.trials).hits, "job");
            let change = environment::in_words(&judgement.beginning.environment).unwrap_or_default();
            return (
                Nature::Regression,
                format!("It failed {hits} on several branches, from the change of {change} on."),
            );
        }
        let (nature, reason) = match self.flakiness() {
            Some(reason) => self.streak().unwrap_or((Nature::Flaky, reason)),
            None => self.without_a_recovery(),
        };
        match judgement.own_branch {
            Some(_) if nature == Nature::Unknown => {
                (nature, "It is one branch's own: no other has it.".to_owned())
            }
            Some(_) => (nature, format!("It is one branch's own: no other has it. {reason}")),
            None => (nature, reason),
        }
    }

    /// What shows that a fault both passes and fails, if anything does.
    pub(super) fn flakiness(&self) -> Option<String> {
        let &Evidence { timeline, reruns, .. } = self;
        match (reruns.recoveries, reruns.reruns_passed) {
            (0, 0) => comings_and_goings(self.record, timeline)
                .map(|spells| format!("It came and went {spells} times along the default branch.")),
            (0, jobs) => {
                Some(format!("The test passed only when it was run again, in {}.", plural(jobs, "job")))
            }
            (1, _) => Some("It passed after it had failed, on the same code and row, once.".to_owned()),
            (times, _) => {
                Some(format!("It passed after it had failed, on the same code and row, {times} times."))
            }
        }
    }

    /// A flake's nature, if a regression hides among its failures.
    fn streak(&self) -> Option<(Nature, String)> {
        let &Evidence { group, timeline, .. } = self;
        // A cascade's rate follows the size of its leaks, and can come close to every job.
        if group.signature.shape == Shape::Cascade || !group.fails_jobs(self.record) {
            return None;
        }
        let Streak { row, from, jobs, otherwise, lasts } = Streak::find(self.record, timeline)?;
        let place =
            row.map(|row| format!(" on {}", self.record.places.rows[row as usize])).unwrap_or_default();
        let from = short_sha(&self.record.commits[from as usize]);
        let (nature, upshot) = match lasts {
            true => (Nature::Regression, "a regression on top of a flake"),
            false => (Nature::Unknown, "a flake, and a regression in the same words that has since ended"),
        };
        let counts =
            format!("It failed {jobs} jobs in a row{place} from {from} on, and otherwise {otherwise}");
        Some((nature, format!("{counts}: {upshot}.")))
    }

    fn without_a_recovery(&self) -> (Nature, String) {
        let &Evidence { trials, reruns, .. } = self;
        let Reruns { repeats, mends, .. } = reruns;
        if repeats >= 3 && repeats >= 2 * mends {
            let next = plural(repeats + mends, "next job");
            let again = format!("failed again in {repeats} of {next} on the same branch and row");
            return (
                Nature::Regression,
                format!("It never passed on code on which it had failed, and {again}."),
            );
        }
        let lack = match self.record.report.repository {
            Some(_) => ": too few to tell a flake from a regression. A re-run would help.",
            None => ". Files do not say which commit they tested.",
        };
        (Nature::Unknown, format!("Seen in {}{lack}", tally(trials)))
    }

    fn background(&self) -> Option<String> {
        let &Evidence { group, trials, .. } = self;
        let slots = &self.record.slots;
        let green = tally(
            trials.iter().filter(|trial| slots[trial.job()].green && slots[trial.job()].inventory.is_some()),
        );
        let standing = |event: &Event| event.role == Role::Background || event.status.is_failure();
        let in_green = group.members().filter(|member| slots[member[0].job].green);
        let tolerated = in_green
            .filter(|member| member.iter().filter_map(|it| it.event(self.record)).any(standing))
            .count();
        let reruns = group.events(self.record).all(|event| event.status == Status::Rerun);
        match group.signature.shape {
            Shape::Cascade | Shape::Step(_) => None,
            _ if reruns || group.is_quarantined(self.record) => None,
            Shape::Failure if group.fails_jobs(self.record) && 2 * tolerated < green.of as usize => None,
            _ if green.hits > 0 => {
                Some(format!("It is there in {} of {}.", green.hits, plural(green.of, "green log")))
            }
            _ => {
                let known = group.events(self.record).any(|event| event.role == Role::Background);
                known.then(|| "A green log of the same row has it too.".to_owned())
            }
        }
    }

    fn infrastructure(&self, lasting: bool) -> Option<String> {
        let Evidence { group, trials, judgement, .. } = self;
        if let Some(runner) = judgement.runner.as_ref().filter(|runner| runner.is_sick()) {
            let (name, own, siblings) = (runner.names(self.record), runner.own, runner.siblings);
            return Some(format!(
                "It is in {own} on {name}, and in {siblings} on the other runners of those rows."
            ));
        }
        let category = group.category(self.record).filter(|&category| is_infrastructure(category))?;
        let culprit = match category {
            Category::Network => "The network failed",
            Category::DiskFull => "The disk filled up",
            _ => "The runner was lost",
        };
        // A broken link or a bloated build fails in the same words, but on every commit or one branch.
        let repeats = judgement.own_branch.is_some() && self.reruns.repeats >= 3 && self.reruns.mends == 0;
        (!lasting && !repeats).then(|| format!("{culprit}, in {}.", tally(*trials)))
    }

    fn regression(&self, timeline: &Timeline, beginning: &Beginning) -> String {
        let failed = plural(timeline.tally(timeline.window.clone()).hits, "job");
        let sha = |point: usize| short_sha(&self.record.commits[timeline.points[point].commit as usize]);
        let (first, before) = (sha(timeline.began), timeline.tally(0..timeline.began));
        match beginning.first_bad {
            _ if timeline.began < timeline.window.start => {
                let back = sha(timeline.window.start);
                format!(
                    "It was there at {first}, went away, and failed all {failed} that reached it from {back} on."
                )
            }
            Some(_) => {
                format!("It failed in all {failed} that reached it from {first} on, and in {before} before.")
            }
            None if timeline.points[timeline.began].tally.share() < 1.0 => {
                format!(
                    "It began on {first}, which had passed, and then failed in all {failed} that reached it on the default branch."
                )
            }
            None if before.of > 0 => format!(
                "It failed in all {failed} that reached it from {first} on, but that commit did not bring it."
            ),
            None => format!("It failed in all {failed} that reached it, from the oldest commit read on."),
        }
    }
}
