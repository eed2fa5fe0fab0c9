//! Says where a fault happens, since when, and whether it is flaky.

mod activity;
mod axes;
mod beginning;
mod environment;
mod judgement;
mod nature;
mod passes;
mod period;
mod quarantine;
mod reruns;
mod rise;
mod runners;
mod standing;
mod streak;
mod timeline;
mod trials;

use std::borrow::Cow;

use firstfault_report::{Nature, State};

pub(super) use self::{
    activity::{Activity, clean_jobs_to_prove},
    axes::Focus,
    environment::in_words,
    judgement::Judgement,
    trials::{Seen, Trial, Watch, tally},
};
use self::{
    axes::Strata,
    beginning::Beginning,
    nature::Evidence,
    period::Period,
    reruns::{Reruns, Rescues},
    runners::Suspicion,
    timeline::{Persistence, Timeline},
    trials::{Repertoires, those},
};
use super::{
    group::{Group, is_infrastructure},
    record::Record,
    table::commonest,
};

const BLANK: &str =
    "The log lost these failures' names and errors, so they may be any fault's. Run the tests with -v.";

/// Judges the groups of one record.
pub(super) struct Judge<'a> {
    pub(super) record: &'a Record,
    strata: Strata,
    repertoires: Repertoires,
    rescues: Rescues,
}

impl<'a> Judge<'a> {
    pub(super) fn new(record: &'a Record) -> Self {
        let (strata, repertoires) = rayon::join(|| Strata::of(record), || Repertoires::of(record));
        Self { record, strata, repertoires, rescues: Rescues::of(record) }
    }

    /// The jobs that say something about a group, oldest first.
    pub(super) fn trials(&self, group: &Group) -> Vec<Trial> {
        self.watch(group).trials(group)
    }

    /// Looks for a group's fault in single jobs.
    pub(super) fn watch(&self, group: &Group) -> Watch<'_> {
        Watch::new(self.record, &self.repertoires, group)
    }

    /// Keeps the trials that are where a fault is concentrated.
    pub(super) fn inside(&self, focus: Option<&Focus>, trials: &[Trial]) -> Vec<Trial> {
        focus.map_or_else(|| trials.to_vec(), |focus| self.strata.inside(self.record, focus, trials))
    }

    /// Those of the trials that a group was judged on which are from where and when it was active.
    pub(super) fn exposed(&self, group: &Group, judgement: &Judgement, trials: &[Trial]) -> Vec<Trial> {
        let inside =
            self.inside(judgement.focus.as_ref(), &self.comparable(group, trials, judgement.own_branch));
        judgement.period.keep(self.record, &inside).into_owned()
    }

    /// Judges a group on some or all of its trials.
    pub(super) fn judge(&self, group: &Group, trials: &[Trial]) -> Judgement {
        let (record, category) = (self.record, group.category(self.record));
        let on_its_rows = self.on_rows_with_hits(trials, |_| true);
        let reruns = Reruns::of(record, &self.rescues, group, &on_its_rows);
        let (persistence, changes) = beginning::persistence(record, &on_its_rows, category, reruns);
        let (mut judgement, timeline) = self.locate(group, trials, &on_its_rows, persistence);
        judgement.beginning = Beginning::of(record, &timeline, trials, &on_its_rows);
        if timeline.points.is_empty() {
            judgement.beginning.environment = changes;
        }
        judgement.activity = Activity::of(record, &on_its_rows, &timeline);

        let culprit = environment::culprit(record, &on_its_rows).filter(|_| category.is_some());
        let evidence = Evidence {
            record,
            group,
            trials,
            timeline: &timeline,
            reruns,
            persistence,
            judgement: &judgement,
        };
        let (nature, reason) = match &culprit {
            _ if group.signature.is_blank() => (Nature::Unknown, BLANK.to_owned()),
            Some((_, reason)) => (Nature::Regression, reason.clone()),
            None => evidence.nature(),
        };
        let tops_a_flake =
            nature == Nature::Regression && culprit.is_none() && evidence.flakiness().is_some();
        let standing =
            record.report.repository.as_ref().map(|_| standing::of(record, &evidence, nature, &on_its_rows));
        let rise =
            standing.filter(|_| nature != Nature::Regression).and_then(|_| rise::find(record, &on_its_rows));
        let mut judgement = Judgement { nature, reason, tops_a_flake, standing, rise, ..judgement };
        if let Some((change, _)) = culprit {
            judgement.beginning = Beginning { environment: vec![change], ..Beginning::default() };
        }
        if group.signature.is_blank() {
            judgement = Judgement { reason: judgement.reason, standing, ..Judgement::default() };
        } else if nature == Nature::Infrastructure {
            // No commit begins or ends an outage.
            judgement.beginning = Beginning::default();
            if judgement.activity.state == State::Fixed {
                judgement.activity = Activity { state: State::Quiet, ..Activity::default() };
            }
        }
        judgement
    }

    /// Where and when a fault was active.
    ///
    /// Time and place confound each other: re-runs and new rows shift the mix of jobs from day to day.
    /// So date it on the rows that have it, look for an axis within those dates, and date it again there.
    fn locate(
        &self,
        group: &Group,
        trials: &[Trial],
        on_its_rows: &[Trial],
        persistence: Persistence,
    ) -> (Judgement, Timeline) {
        let record = self.record;
        let own_branch = self.own_branch(trials);
        let comparable = self.comparable(group, trials, own_branch);
        // A row that only branches struck shows nothing, unless they all did.
        let is_telling =
            |job: usize| persistence == Persistence::Steady || record.slots[job].code.commit.is_some();
        let telling = self.on_rows_with_hits(&self.comparable(group, on_its_rows, own_branch), is_telling);
        let mut timeline = Timeline::of(record, &telling, persistence);
        let period = |timeline: &Timeline| match persistence {
            Persistence::Steady => Period::spell(on_its_rows),
            Persistence::Recovers | Persistence::Unknown => Period::of(timeline),
        };
        let mut active = period(&timeline).keep(record, &comparable);
        let mut calm = None;
        if group.category(record).is_some_and(is_infrastructure) {
            self.drop_worst_run(active.to_mut());
            self.drop_worst_run(calm.insert(comparable.to_vec()));
        }
        let runner = Suspicion::of(record, calm.as_deref().unwrap_or(&comparable));
        let focus =
            runner.as_ref().map(|it| Focus::on_runner(record, it)).or_else(|| self.strata.focus(&active));
        if let Some(focus) = focus.as_ref().filter(|_| !timeline.solid) {
            timeline = Timeline::of(record, &self.strata.inside(record, focus, &comparable), persistence);
        }
        (Judgement { period: period(&timeline), focus, own_branch, runner, ..Judgement::default() }, timeline)
    }

    /// One outage strikes many jobs at once, and would blame whatever values they had that day.
    fn drop_worst_run(&self, trials: &mut Vec<Trial>) {
        let run = |trial: &Trial| self.record.slots[trial.job()].run;
        if let Some(&(worst, 2..)) = commonest(trials.iter().filter(|trial| trial.is_hit()).map(run)).first()
        {
            trials.retain(|trial| run(trial) != worst);
        }
    }

    fn own_branch(&self, trials: &[Trial]) -> Option<usize> {
        let slots = &self.record.slots;
        let mut hits = trials.iter().filter(|trial| trial.is_hit()).map(|trial| trial.job());
        let first =
            hits.next().filter(|&job| slots[job].code.commit.is_none() && self.record.run(job).is_some())?;
        hits.all(|job| slots[job].code.branch == slots[first].code.branch).then_some(first)
    }

    /// The trials that can be compared with each other.
    fn comparable<'t>(
        &self,
        group: &Group,
        trials: &'t [Trial],
        own_branch: Option<usize>,
    ) -> Cow<'t, [Trial]> {
        let slots = &self.record.slots;
        // Only the newest green logs are read, so hits in them would look like a recent rise.
        let sampled = group.fails_jobs(self.record)
            && !group.is_quarantined(self.record)
            && self.record.report.coverage.green_logs < self.record.report.coverage.green_jobs
            && group.jobs().any(|job| slots[job].green);
        let keep = |trial: &Trial| {
            !(sampled && trial.is_hit() && slots[trial.job()].green)
                && own_branch.is_none_or(|own| slots[own].code.branch == slots[trial.job()].code.branch)
        };
        if sampled || own_branch.is_some() { those(trials, keep).into() } else { trials.into() }
    }

    /// The trials on the rows that have a hit in one of the chosen jobs.
    fn on_rows_with_hits(&self, trials: &[Trial], chosen: impl Fn(usize) -> bool) -> Vec<Trial> {
        let row = |trial: &Trial| trial.row as usize;
        let mut rows = vec![false; self.record.places.rows.len()];
        trials
            .iter()
            .filter(|trial| trial.is_hit() && chosen(trial.job()))
            .for_each(|hit| rows[row(hit)] = true);
        those(trials, |trial| rows[row(trial)])
    }
}
