//! Says where a fault happens, since when, and whether it is flaky.

mod axes;
mod ending;
mod environment;
mod nature;
mod sequels;
mod streak;
mod timeline;
mod trials;

use firstfault_report::{Nature, State};

pub(super) use self::{
    axes::Focus,
    ending::{Ending, clean_jobs_to_prove},
    trials::{Seen, Trial, tally},
};
use self::{
    axes::Strata,
    nature::Evidence,
    sequels::{Rescues, Sequels},
    timeline::Timeline,
    trials::{Repertoires, those},
};
use super::{
    group::{Group, is_infrastructure},
    survey::Survey,
    table::commonest,
};

const BLANK: &str =
    "The log lost these failures' names and errors, so they may be any fault's. Run the tests with -v.";

/// Judges the groups of one survey.
pub(super) struct Judge<'a> {
    pub(super) survey: &'a Survey,
    strata: Strata,
    repertoires: Repertoires,
    rescues: Rescues,
}

/// What the history says about a fault.
#[derive(Debug, Default)]
pub(super) struct Judgement {
    pub(super) nature: Nature,
    pub(super) reason: String,
    /// Whether it is a regression that fails a flaky test in the flake's own words.
    pub(super) tops_a_flake: bool,
    pub(super) focus: Option<Focus>,
    /// The trials from where and when it was active.
    pub(super) exposed: Vec<Trial>,
    pub(super) beginning: Beginning,
    pub(super) ending: Ending,
    /// A job of the one branch that it is confined to, if that is not the default one.
    pub(super) own_branch: Option<usize>,
}

/// Where a fault began, as far as the evidence shows. Commits are indexes into [`Survey::commits`].
#[derive(Debug, Default)]
pub(super) struct Beginning {
    pub(super) first_bad: Option<u32>,
    pub(super) last_good: Option<u32>,
    pub(super) with: Option<String>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(survey: &'a Survey) -> Self {
        let (strata, repertoires) = rayon::join(|| Strata::of(survey), || Repertoires::of(survey));
        Self { survey, strata, repertoires, rescues: Rescues::of(survey) }
    }

    /// The jobs that say something about a group, oldest first.
    pub(super) fn trials(&self, group: &Group) -> Vec<Trial> {
        trials::trials(self.survey, &self.repertoires, group)
    }

    /// Keeps the trials that are where a fault is concentrated.
    pub(super) fn inside(&self, focus: Option<&Focus>, trials: &[Trial]) -> Vec<Trial> {
        focus.map_or_else(|| trials.to_vec(), |focus| self.strata.inside(focus, trials))
    }

    /// Judges a group on some or all of its trials.
    pub(super) fn judge(&self, group: &Group, trials: &[Trial]) -> Judgement {
        if group.signature.is_blank() {
            return Judgement { reason: BLANK.to_owned(), ..Judgement::default() };
        }
        let own_branch = self.own_branch(trials);
        let on_its_rows = self.on_rows_with_hits(trials, |_| true);
        let sequels = Sequels::of(self.survey, &self.rescues, group, &on_its_rows);
        let comparable = self.comparable(group, trials, own_branch);
        let timeline = |trials: Vec<Trial>| Timeline::of(self.survey, trials.into_iter(), sequels.recovers());

        // Time and place confound each other: re-runs and new rows shift the mix of jobs from day to day.
        // So date it on the rows that have it, look for an axis within those dates, and date it again there.
        let mut line =
            timeline(self.on_rows_with_hits(&comparable, |job| self.survey.slots[job].commit.is_some()));
        let mut active = self.during(&line, &comparable);
        if group.category(self.survey).is_some_and(is_infrastructure) {
            self.drop_worst_run(&mut active);
        }
        let focus = self.strata.focus(&active);
        let inside = self.inside(focus.as_ref(), &comparable);
        if focus.is_some() && !line.solid {
            line = timeline(inside.clone());
        }
        let mut judgement = Judgement {
            exposed: self.during(&line, &inside),
            beginning: self.beginning(&line),
            ending: Ending::of(self.survey, trials, &line),
            focus,
            own_branch,
            ..Judgement::default()
        };
        let culprit =
            environment::culprit(self.survey, &on_its_rows).filter(|_| group.fails_jobs(self.survey));
        if let Some((change, evidence)) = culprit {
            judgement.beginning = Beginning { with: Some(change), ..Beginning::default() };
            (judgement.nature, judgement.reason) = (Nature::Regression, evidence);
        } else {
            let evidence = Evidence { group, trials, timeline: &line, sequels, judgement: &judgement };
            let (nature, reason) = self.nature(&evidence);
            let tops_a_flake = nature == Nature::Regression && self.flakiness(&evidence).is_some();
            judgement = Judgement { nature, reason, tops_a_flake, ..judgement };
        }
        if judgement.nature == Nature::Infrastructure {
            // No commit begins or ends an outage.
            judgement.beginning = Beginning::default();
            if judgement.ending.state == State::Fixed {
                judgement.ending = Ending { state: State::Quiet, ..Ending::default() };
            }
        }
        judgement
    }

    /// One outage strikes many jobs at once, and would blame whatever values they had that day.
    fn drop_worst_run(&self, trials: &mut Vec<Trial>) {
        let run = |trial: &Trial| self.survey.slots[trial.job()].run;
        if let Some(&(worst, 2..)) = commonest(trials.iter().filter(|trial| trial.is_hit()).map(run)).first()
        {
            trials.retain(|trial| run(trial) != worst);
        }
    }

    fn beginning(&self, timeline: &Timeline) -> Beginning {
        let start = timeline.window.start;
        if timeline.points.is_empty() {
            return Beginning::default();
        }
        let slots = &self.survey.slots;
        let on_commit = timeline.trials_at(start);
        let Some(first) = on_commit.iter().position(Trial::is_hit) else { return Beginning::default() };
        let (earlier, first) = (&on_commit[..first], on_commit[first].job());
        let had_passed =
            timeline.solid && earlier.iter().any(|trial| slots[trial.job()].row == slots[first].row);
        let last_good = timeline.last_good().map(|point| timeline.points[point].commit);
        // A machine last seen long ago may have changed at any time since.
        let recent = |&log: &usize| had_passed || last_good.is_some() && slots[log].commit >= last_good;
        let before = environment::previous_log(self.survey, first).filter(recent);
        let with = before.and_then(|before| environment::change(self.survey, before, first));
        match last_good.filter(|_| !had_passed) {
            Some(_) => Beginning { first_bad: Some(timeline.points[start].commit), last_good, with },
            None => Beginning { with, ..Beginning::default() },
        }
    }

    fn own_branch(&self, trials: &[Trial]) -> Option<usize> {
        let slots = &self.survey.slots;
        let mut hits = trials.iter().filter(|trial| trial.is_hit()).map(|trial| trial.job());
        let first =
            hits.next().filter(|&job| slots[job].commit.is_none() && self.survey.run(job).is_some())?;
        hits.all(|job| slots[job].branch == slots[first].branch).then_some(first)
    }

    /// The trials that can be compared with each other.
    fn comparable(&self, group: &Group, trials: &[Trial], own_branch: Option<usize>) -> Vec<Trial> {
        let slots = &self.survey.slots;
        // Only the newest green logs are read, so hits in them would look like a recent rise.
        let sampled = group.fails_jobs(self.survey)
            && self.survey.report.coverage.green_logs < self.survey.report.coverage.green_jobs;
        let keep = |trial: &Trial| {
            !(sampled && trial.is_hit() && slots[trial.job()].green)
                && own_branch.is_none_or(|own| slots[own].branch == slots[trial.job()].branch)
        };
        those(trials, keep)
    }

    /// The trials on the rows that have a hit in one of the chosen jobs.
    fn on_rows_with_hits(&self, trials: &[Trial], chosen: impl Fn(usize) -> bool) -> Vec<Trial> {
        let row = |trial: &Trial| self.survey.slots[trial.job()].row as usize;
        let mut rows = vec![false; self.survey.places.rows.len()];
        trials
            .iter()
            .filter(|trial| trial.is_hit() && chosen(trial.job()))
            .for_each(|hit| rows[row(hit)] = true);
        those(trials, |trial| rows[row(trial)])
    }

    /// The trials within a timeline's window. Other branches count by the clock, but not for a regression,
    /// which a branch has or lacks according to where it was cut.
    fn during(&self, timeline: &Timeline, trials: &[Trial]) -> Vec<Trial> {
        let edge =
            |point: usize| Some((timeline.points.get(point)?.commit, timeline.trials_at(point)[0].job()));
        let start = edge(timeline.window.start).filter(|_| timeline.window.start > 0).unwrap_or((0, 0));
        let end = edge(timeline.window.end).unwrap_or((u32::MAX, usize::MAX));
        let within = |trial: &Trial| match self.survey.slots[trial.job()].commit {
            Some(commit) => (start.0..end.0).contains(&commit),
            None => !timeline.solid && (start.1..end.1).contains(&trial.job()),
        };
        those(trials, within)
    }
}
