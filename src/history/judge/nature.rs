//! Decides a fault's nature, and says why.

use firstfault_report::{Category, Event, Nature, Role, Status, plural, short_sha};

use super::{
    Beginning, Judge, Judgement, Trial, axes,
    sequels::{Sequels, comings_and_goings},
    tally,
    timeline::Timeline,
};
use crate::history::group::{Group, Shape, is_infrastructure};

/// An outage fails every job too, but seldom for this many commits.
const COMMITS_OF_NO_OUTAGE: usize = 3;

/// All that is weighed to decide a fault's nature.
pub(super) struct Evidence<'a> {
    pub(super) group: &'a Group,
    pub(super) trials: &'a [Trial],
    pub(super) timeline: &'a Timeline,
    pub(super) sequels: Sequels,
    pub(super) judgement: &'a Judgement,
}

impl Judge<'_> {
    pub(super) fn nature(&self, evidence: &Evidence<'_>) -> (Nature, String) {
        let &Evidence { group, trials, timeline, sequels, judgement } = evidence;
        if let Some(reason) = self.background(evidence) {
            return (Nature::Background, reason);
        }
        if group.signature.shape == Shape::Hidden {
            return (
                Nature::Unknown,
                "An xfail hides it, and no green log shows whether it is always there.".to_owned(),
            );
        }
        let lasting = timeline.solid && timeline.window.len() >= COMMITS_OF_NO_OUTAGE;
        if let Some(reason) = self.infrastructure(evidence, lasting) {
            return (Nature::Infrastructure, reason);
        }
        if timeline.solid && self.fails_jobs(group) {
            return (Nature::Regression, self.regression(timeline, &judgement.beginning));
        }
        let Sequels { recoveries, reruns_passed, repeats, mends } = sequels;
        let all = tally(trials);
        let times = |count| if count == 1 { "once".to_owned() } else { format!("{count} times") };
        let (nature, reason) = if recoveries > 0 {
            (
                Nature::Flaky,
                format!("It passed after it had failed, on the same code and row, {}.", times(recoveries)),
            )
        } else if reruns_passed > 0 {
            (
                Nature::Flaky,
                format!("The test passed only when it was run again, in {}.", plural(reruns_passed, "job")),
            )
        } else if let Some(spells) = comings_and_goings(self.survey, timeline) {
            (Nature::Flaky, format!("It came and went {spells} times along the default branch."))
        } else if repeats >= 3 && repeats >= 2 * mends {
            let next = plural(repeats + mends, "next job");
            (
                Nature::Regression,
                format!(
                    "It never passed on code on which it had failed, and failed again in {repeats} of {next} on the same branch and row."
                ),
            )
        } else if self.survey.report.repository.is_none() {
            (Nature::Unknown, format!("Seen in {all}. Files do not say which commit they tested."))
        } else {
            (
                Nature::Unknown,
                format!("Seen in {all}: too few to tell a flake from a regression. A re-run would help."),
            )
        };
        match judgement.own_branch {
            Some(_) => (nature, format!("It is one branch's own: no other has it. {reason}")),
            None => (nature, reason),
        }
    }

    fn background(&self, &Evidence { group, trials, .. }: &Evidence<'_>) -> Option<String> {
        let slots = &self.survey.slots;
        let green =
            tally(trials.iter().filter(|trial| slots[trial.job].green && slots[trial.job].trail.is_some()));
        let standing = |event: &Event| event.role == Role::Background || event.status.is_failure();
        let in_green = group.members().filter(|member| slots[member[0].job].green);
        let tolerated = in_green
            .filter(|member| member.iter().filter_map(|it| it.event(self.survey)).any(standing))
            .count();
        let reruns = group.events(self.survey).all(|event| event.status == Status::Rerun);
        match group.signature.shape {
            Shape::Cascade | Shape::Step(_) => None,
            _ if reruns => None,
            Shape::Failure if self.fails_jobs(group) && 2 * tolerated < green.of as usize => None,
            _ if green.hits > 0 => {
                Some(format!("It is there in {} of {}.", green.hits, plural(green.of, "green log")))
            }
            _ => {
                let known = group.events(self.survey).any(|event| event.role == Role::Background);
                known.then(|| "A green log of the same row has it too.".to_owned())
            }
        }
    }

    fn infrastructure(&self, evidence: &Evidence<'_>, lasting: bool) -> Option<String> {
        let Evidence { group, trials, judgement, .. } = evidence;
        let runner =
            judgement.focus.iter().flat_map(|focus| &focus.terms).find(|term| term.axis == axes::RUNNER);
        if let Some(term) = runner.filter(|term| term.outside.hits == 0 && term.confounded_with.is_empty()) {
            return Some(format!(
                "It happens only on the runner {}, in {}.",
                term.value,
                tally(&judgement.exposed)
            ));
        }
        let category = group.category(self.survey).filter(|&category| is_infrastructure(category))?;
        let culprit = match category {
            Category::Network => "The network failed",
            Category::DiskFull => "The disk filled up",
            _ => "The runner was lost",
        };
        // A broken link or a bloated build fails in the same words, but on every commit or one branch.
        let repeats =
            judgement.own_branch.is_some() && evidence.sequels.repeats >= 3 && evidence.sequels.mends == 0;
        (!lasting && !repeats).then(|| format!("{culprit}, in {}.", tally(*trials)))
    }

    fn regression(&self, timeline: &Timeline, beginning: &Beginning) -> String {
        let failed = plural(timeline.tally(timeline.window.clone()).hits, "job");
        let sha = |point: usize| short_sha(&self.survey.commits[timeline.points[point].commit as usize]);
        let (first, before) = (sha(timeline.window.start), timeline.tally(0..timeline.window.start));
        let machine = beginning
            .with
            .as_ref()
            .map(|change| format!(" The machine changed then: {change}."))
            .unwrap_or_default();
        match beginning.first_bad {
            Some(_) => format!(
                "It failed in all {failed} that reached it from {first} on, and in {before} before.{machine}"
            ),
            None if timeline.points[timeline.window.start].tally.share() < 1.0 => {
                format!(
                    "It began on {first}, which had passed, and then failed in all {failed} that reached it.{machine}"
                )
            }
            None => format!("It failed in all {failed} that reached it, from the oldest commit read on."),
        }
    }
}
