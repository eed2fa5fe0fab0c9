//! Rules on one fault in one of a change's jobs.

use firstfault_report::{Nature, Ruling};
use rustc_hash::FxHashSet;

use super::Change;
use crate::history::{
    group::{Group, Sighting, is_infrastructure},
    judge::{Judgement, Trial, tally},
    record::Record,
    stats::Tally,
};

/// A known flake that fails this improbably often in a change has been made worse by it.
pub(super) const MADE_WORSE: f64 = 0.01;

/// A flake that has struck this many rows may strike another.
const ROWS_OF_A_GENERAL_FLAKE: usize = 3;

/// A row's clean record is no accident under this p-value.
const SPARED: f64 = 0.05;

/// A ruling, and the counts behind it.
pub(super) type Ruled = (Ruling, String);

/// What is known of a fault apart from the change.
pub(super) struct Precedent<'a> {
    pub(super) change: &'a Change<'a>,
    pub(super) record: &'a Record,
    pub(super) group: &'a Group,
    all: Vec<Trial>,
    pub(super) own: Vec<Trial>,
    pub(super) others: Vec<Trial>,
    /// Its sightings in each of those other jobs that has it, oldest first.
    pub(super) known: Vec<&'a [Sighting]>,
    pub(super) judgement: Judgement,
}

impl<'a> Precedent<'a> {
    pub(super) fn of(change: &'a Change<'a>, group: &'a Group) -> Self {
        let all = change.judge.trials(group);
        let (own, others) = change.split(&all);
        let known = group.members().filter(|member| change.untouched.contains(member[0].job)).collect();
        let judgement = change.judge.judge(group, &others);
        Self { change, record: change.record, group, all, own, others, known, judgement }
    }

    /// The ruling on the fault's sightings in one job.
    pub(super) fn rule(&self, member: &[Sighting]) -> Ruled {
        let (job, elsewhere) = (member[0].job, tally(&self.others));
        let sick = self.judgement.runner.iter().filter(|it| it.is_sick()).flat_map(|it| &it.runners);
        if sick.map(|&runner| Some(runner)).any(|runner| runner == self.record.slots[job].runner) {
            return (Ruling::Infrastructure, self.judgement.reason.clone());
        }
        if self.group.signature.is_blank() {
            return (Ruling::Unknown, self.judgement.reason.clone());
        }
        if !self.others.is_empty() && elsewhere.of == 0 {
            return (Ruling::New, "Its test does not run without this change.".to_owned());
        }
        let category = self.group.category(self.record).filter(|&it| is_infrastructure(it));
        if let Some(category) = category.filter(|_| self.judgement.nature != Nature::Regression) {
            return self.outage(job, category);
        }
        if self.others.is_empty() {
            let reason = "No other job in the history reached it. Try an earlier --since.";
            return (Ruling::Unknown, reason.to_owned());
        }
        if elsewhere.hits == 0 {
            return (Ruling::New, format!("It is in {elsewhere} without this change."));
        }
        self.unlike(member).unwrap_or_else(|| match self.judgement.nature {
            Nature::Flaky => self.flake(job),
            _ => self.on_base(job),
        })
    }

    pub(super) fn in_place_of(&self, job: usize, trials: &[Trial]) -> Vec<Trial> {
        trials.iter().filter(|trial| self.record.is_same_place(job, trial.job())).copied().collect()
    }

    /// How it has fared on one job's row, over all the change's pushes.
    pub(super) fn over_pushes(&self, job: usize) -> Tally {
        tally(&self.in_place_of(job, &self.change.on_its_branch(job, &self.all)))
    }

    fn flake(&self, job: usize) -> Ruled {
        let Judgement { focus, activity, .. } = &self.judgement;
        let exposed = &self.change.judge.exposed(self.group, &self.judgement, &self.others);
        let usual = tally(exposed);
        if !self.change.are_witnesses(self.known.iter().map(|member| member[0].job)) {
            return (
                Ruling::Unknown,
                "It is flaky on one other branch, and no job of the base branch has it.".to_owned(),
            );
        }
        let inside = self.change.judge.inside(focus.as_ref(), &self.own);
        let on_row = tally(&self.in_place_of(job, &self.others));
        let rows: FxHashSet<_> =
            self.known.iter().map(|member| self.record.slots[member[0].job].row).collect();
        let is_general = rows.len() >= ROWS_OF_A_GENERAL_FLAKE
            && inside.iter().any(|trial| trial.job() == job)
            && usual.p_above(on_row) > SPARED;
        let row_rate = tally(&self.in_place_of(job, exposed));
        let row_rate = if row_rate.share() > usual.share() { row_rate } else { usual };
        let comparisons = [
            (tally(&inside), usual),
            (tally(&self.in_place_of(job, &self.own)), row_rate),
            (self.over_pushes(job), row_rate),
            (tally(&self.own), tally(&self.others)),
        ];
        // A flake that has only just begun is rare in the whole history, so that counts only beside new places.
        let tried = if tally(&self.own).hits > tally(&inside).hits { 4 } else { 3 };
        let is_beyond_chance =
            |&&(here, usual): &&(Tally, Tally)| here.hits > 1 && here.p_above(usual) < MADE_WORSE;
        if let Some((here, usual)) = comparisons[..tried].iter().find(is_beyond_chance) {
            return (
                Ruling::New,
                format!("It is flaky, in {usual}, but here it is in {here}, which is beyond chance."),
            );
        }
        if on_row.hits == 0 && !is_general {
            return (Ruling::Unknown, format!("It is flaky, in {usual}, but on this row it is in {on_row}."));
        }
        match &activity.fixed_at {
            Some(fix) => self.after_fix(job, fix, Ruling::KnownFlake),
            None => (Ruling::KnownFlake, format!("It is flaky without this change, in {usual}.")),
        }
    }
}
