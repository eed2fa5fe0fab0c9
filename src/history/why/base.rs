//! Is it broken where the change is going, or was it where the change was cut?

use firstfault_report::{Nature, Ruling, short_sha};

use super::ruling::{Precedent, Ruled};
use crate::history::judge::{Seen, Trial, in_words, tally};

impl Precedent<'_> {
    pub(super) fn on_base(&self, job: usize) -> Ruled {
        let slots = &self.record.slots;
        let on_row = self.in_place_of(job, &self.others);
        let on_base = |trials: &[Trial]| -> Vec<_> {
            trials.iter().filter(|it| self.change.is_base(it.job())).copied().collect()
        };
        let mut base = on_base(&on_row);
        // A row that only pull requests run has the base branch's other rows to go by, if they all agree.
        if base.is_empty() {
            base = on_base(&self.others);
            let newest = base.iter().map(|trial| slots[trial.job()].code.commit).max();
            if !base.iter().filter(|it| Some(slots[it.job()].code.commit) == newest).all(Trial::is_hit) {
                base.clear();
            }
        }
        base.sort_by_key(|trial| (slots[trial.job()].code.commit, slots[trial.job()].run));
        let commit = |trial: &Trial| self.record.jobs()[trial.job()].commit.as_deref().unwrap_or_default();
        let Some(last) = base.iter().rposition(Trial::is_hit) else {
            return self.on_every_branch(job, &on_row).unwrap_or_else(|| {
                let counts = format!("It is in {} without this change", tally(&self.others));
                let ruling = if base.is_empty() { Ruling::Unknown } else { Ruling::New };
                (ruling, format!("{counts}, but in {} of this row on the base branch.", tally(&base)))
            });
        };
        match base[last..].iter().find(|trial| commit(trial) != commit(&base[last])) {
            None => {
                let beginning = &self.judgement.beginning;
                let first_bad =
                    beginning.first_bad.map(|first| short_sha(&self.record.commits[first as usize]));
                let reason = match first_bad
                    .map(str::to_owned)
                    .or_else(|| in_words(&beginning.environment).map(|it| format!("the change of {it}")))
                {
                    Some(first) => format!("The base branch has had it since {first}."),
                    None => format!("The base branch has it at {}.", short_sha(commit(&base[last]))),
                };
                (Ruling::BrokenOnBase, reason)
            }
            Some(fix) if self.judgement.nature == Nature::Regression || fix.seen == Seen::Absent => {
                self.after_fix(job, commit(fix), Ruling::BrokenOnBase)
            }
            Some(_) => (Ruling::Unknown, self.judgement.reason.clone()),
        }
    }

    /// The base branch has not run since it began, but every job on the row around this one has it.
    fn on_every_branch(&self, job: usize, on_row: &[Trial]) -> Option<Ruled> {
        let (before, after) = on_row.split_at(on_row.partition_point(|trial| trial.job() < job));
        let spell =
            before.iter().rev().take_while(|it| it.is_hit()).chain(after.iter().take_while(|it| it.is_hit()));
        let jobs: Vec<_> = spell.map(Trial::job).collect();
        let count = jobs.len();
        let reason = format!(
            "The base branch has not run since, but the {count} nearest jobs of other branches have it too."
        );
        // Those branches may be stacked on this one, so something else must point away from it.
        let is_from_outside = !self.judgement.beginning.environment.is_empty()
            || self.known.iter().any(|member| self.change.is_base(member[0].job));
        (is_from_outside && self.change.are_witnesses(jobs)).then_some((Ruling::BrokenOnBase, reason))
    }

    /// The base branch is rid of it. Either the change is older than that, or it has brought the fault back.
    pub(super) fn after_fix(&self, job: usize, fix: &str, if_stale: Ruling) -> Ruled {
        let history = format!("The base branch had it until {}", short_sha(fix));
        match self.change.contains(job, fix) {
            Some(false) => (if_stale, format!("{history}, which this run lacks. Rebase.")),
            Some(true) => (Ruling::New, format!("{history}. This run has that commit, so it is back.")),
            None => {
                (Ruling::Unknown, format!("{history}. GitHub did not say whether this run has that commit."))
            }
        }
    }
}
