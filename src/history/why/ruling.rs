//! Rules on one fault in one of a change's jobs.

use firstfault_engine::classify::test_function;
use firstfault_report::{Nature, Ruling, short_sha};
use rustc_hash::FxHashSet;

use super::Change;
use crate::history::{
    group::{Group, Shape, Sighting},
    judge::{Judgement, Seen, Trial, tally},
    survey::Survey,
};

/// A known flake that fails this improbably often in a change has been made worse by it.
const MADE_WORSE: f64 = 0.001;

/// What is known of a fault apart from the change.
pub(super) struct Precedent<'a> {
    change: &'a Change<'a>,
    survey: &'a Survey,
    group: &'a Group,
    own: Vec<Trial>,
    others: Vec<Trial>,
    judgement: Judgement,
    /// The same with the change's own jobs, which may be the only ones that an outage struck.
    overall: Judgement,
}

impl<'a> Precedent<'a> {
    pub(super) fn of(change: &'a Change<'a>, group: &'a Group) -> Self {
        let judge = change.judge;
        let trials = judge.trials(group);
        let (own, others) = change.split(&trials);
        let (judgement, overall) = (judge.judge(group, &others), judge.judge(group, &trials));
        Self { change, survey: judge.survey, group, own, others, judgement, overall }
    }

    /// The ruling on the fault's sightings in one job, and the reason.
    pub(super) fn rule(&self, member: &[Sighting]) -> (Ruling, String) {
        let (job, elsewhere) = (member[0].job, tally(&self.others));
        if self.overall.nature == Nature::Infrastructure {
            return (Ruling::Infrastructure, self.overall.reason.clone());
        }
        if self.group.signature.is_blank() {
            return (Ruling::Unknown, self.overall.reason.clone());
        }
        if self.others.is_empty() {
            return (
                Ruling::Unknown,
                "No other job in the history reached it. Try an earlier --since.".to_owned(),
            );
        }
        if elsewhere.of == 0 {
            return (Ruling::New, "Its test does not run without this change.".to_owned());
        }
        if elsewhere.hits == 0 {
            return (Ruling::New, format!("It is in {elsewhere} without this change."));
        }
        if let Some(test) = self.newly_failing(member) {
            return (
                Ruling::New,
                format!("The error is known, but {test} has never failed without this change."),
            );
        }
        match self.judgement.nature {
            Nature::Flaky => self.flake(job),
            _ => self.on_base(job),
        }
    }

    /// Tests that share a family do not vouch for each other. A cascade's victims are a matter of chance.
    fn newly_failing(&self, member: &[Sighting]) -> Option<&'a str> {
        let test = |it: &Sighting| it.event(self.survey)?.test.as_deref().map(test_function);
        let is_other =
            |it: &&Sighting| self.others.binary_search_by_key(&it.job, |trial| trial.job()).is_ok();
        let known: FxHashSet<_> = self.group.sightings.iter().filter(is_other).filter_map(test).collect();
        member
            .iter()
            .filter_map(test)
            .find(|test| !known.contains(test) && self.group.signature.shape != Shape::Cascade)
    }

    fn flake(&self, job: usize) -> (Ruling, String) {
        let Judgement { focus, exposed, ending, .. } = &self.judgement;
        let inside = self.change.judge.inside(focus.as_ref(), &self.own);
        let (usual, here) = (tally(exposed), tally(&inside));
        let confined =
            focus.as_ref().is_some_and(|focus| focus.terms.iter().all(|term| term.outside.hits == 0));
        if confined && inside.iter().all(|trial| trial.job() != job) {
            return (
                Ruling::Unknown,
                format!("It is flaky, in {usual}, but has never struck a row like this one."),
            );
        }
        if here.hits > 1 && here.p_above(usual) < MADE_WORSE {
            return (
                Ruling::New,
                format!("It is flaky, in {usual}, but here it is in {here}, which is beyond chance."),
            );
        }
        match &ending.fixed_at {
            Some(fix) => self.after_fix(job, fix, Ruling::KnownFlake),
            None => (Ruling::KnownFlake, format!("It is flaky without this change, in {usual}.")),
        }
    }

    fn on_base(&self, job: usize) -> (Ruling, String) {
        let slots = &self.survey.slots;
        let is_base = |trial: &&Trial| match &self.change.question.base_branch {
            Some(base) => self.survey.run(trial.job()).is_some_and(|run| run.branch.as_ref() == Some(base)),
            None => slots[trial.job()].commit.is_some(),
        };
        let mut base: Vec<_> = self.others.iter().filter(is_base).collect();
        let same_row = |trial: &&Trial| slots[trial.job()].row == slots[job].row;
        if base.iter().any(same_row) {
            base.retain(same_row);
        }
        base.sort_by_key(|trial| (slots[trial.job()].commit, slots[trial.job()].run));
        let commit = |trial: &Trial| self.survey.jobs()[trial.job()].commit.as_deref().unwrap_or_default();
        let Some(last) = base.iter().rposition(|trial| trial.is_hit()) else {
            let (elsewhere, base) = (tally(&self.others), tally(base));
            return (
                Ruling::Unknown,
                format!(
                    "It is in {elsewhere} without this change, but in {base} like this one on the base branch."
                ),
            );
        };
        match base[last..].iter().find(|trial| commit(trial) != commit(base[last])) {
            None => {
                let first_bad = self.judgement.beginning.first_bad;
                let reason = match first_bad.map(|first| &self.survey.commits[first as usize]) {
                    Some(first) => format!("The base branch has had it since {}.", short_sha(first)),
                    None => format!("The base branch has it at {}.", short_sha(commit(base[last]))),
                };
                (Ruling::BrokenOnBase, reason)
            }
            Some(fix) if self.judgement.nature == Nature::Regression || fix.seen == Seen::Absent => {
                self.after_fix(job, commit(fix), Ruling::BrokenOnBase)
            }
            Some(_) => (Ruling::Unknown, self.judgement.reason.clone()),
        }
    }

    /// The base branch is rid of it. Either the change is older than that, or it has brought the fault back.
    fn after_fix(&self, job: usize, fix: &str, if_stale: Ruling) -> (Ruling, String) {
        let runs = &self.survey.report.runs;
        let fixed = runs.iter().find(|run| run.commit == fix).and_then(|run| run.created_at);
        let contains = match self.survey.run(job) {
            // Such a run tests a merge with the base branch as it then was.
            Some(run) if run.event == "pull_request" => Some(run.created_at > fixed),
            Some(run) if run.created_at < fixed => Some(false),
            _ => (self.change.question.contains)(fix),
        };
        let fix = short_sha(fix);
        match contains {
            Some(false) => {
                (if_stale, format!("The base branch had it until {fix}, which this run lacks. Rebase."))
            }
            Some(true) => (
                Ruling::New,
                format!("The base branch had it until {fix}. This run has that commit, so it is back."),
            ),
            None => (
                Ruling::Unknown,
                format!(
                    "The base branch had it until {fix}. GitHub did not say whether this run has that commit."
                ),
            ),
        }
    }
}
