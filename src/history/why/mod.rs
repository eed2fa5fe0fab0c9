//! Is this failure mine? Judges a change's jobs against the history without that change.

mod fix;
mod ruling;

use firstfault_report::{Cause, Job, Outcome, RuledFault, RuledJob, Ruling, SCHEMA, Why};
use rustc_hash::FxHashMap;

use self::ruling::Precedent;
use super::{
    Error, History, Logs,
    group::{Group, Sighting, groups},
    judge::{Judge, Trial},
    outline::outline,
    survey::Survey,
};
use crate::config::Config;

/// The change that is asked about.
pub struct Question<'a> {
    /// The runs of its newest commit.
    pub runs: Vec<u64>,
    /// Looks no further than this attempt.
    pub attempt: Option<u32>,
    /// Answers for this job alone.
    pub job: Option<u64>,
    /// The branch that it is meant for, if that is not the default one.
    pub base_branch: Option<String>,
    /// A family that it may fix, by a prefix of the id.
    pub family: Option<String>,
    /// Whether it was made on top of a commit, if that can be found out.
    pub contains: &'a dyn Fn(&str) -> Option<bool>,
}

/// Rules on each job of a change that did not pass. The change's title, link and commit are left empty.
pub fn why(
    history: History,
    logs: &dyn Logs,
    config: &Config,
    question: &Question<'_>,
) -> Result<Why, Error> {
    let survey = Survey::of_history(history, logs, config);
    let (groups, judge) = (groups(&survey), Judge::new(&survey));
    let change = Change::of(&judge, question);
    let (passed, failed): (Vec<_>, Vec<_>) = change.newest_jobs().partition(|&job| survey.slots[job].green);

    let mut faults = FxHashMap::<usize, Vec<RuledFault>>::default();
    for group in &groups {
        let fails = |member: &&[Sighting]| {
            failed.contains(&member[0].job) && member.iter().any(|it| it.fails(&survey))
        };
        let members: Vec<_> = group.members().filter(fails).collect();
        if !members.is_empty() {
            let precedent = Precedent::of(&change, group);
            for member in members {
                faults
                    .entry(member[0].job)
                    .or_default()
                    .push(fault(&survey, config, &precedent, group, member));
            }
        }
    }
    let any_failed = failed.iter().any(|&job| survey.jobs()[job].outcome == Outcome::Failed);
    let rule =
        |&job: &usize| ruled_job(&survey.jobs()[job], faults.remove(&job).unwrap_or_default(), any_failed);
    let mut jobs: Vec<_> = failed.iter().map(rule).collect();
    jobs.sort_by(|a, b| (a.ruling, &a.name).cmp(&(b.ruling, &b.name)));
    Ok(Why {
        schema: SCHEMA,
        passed: passed.len() as u32,
        jobs,
        family: question.family.as_deref().map(|id| fix::check(&change, &groups, id, config)).transpose()?,
        gaps: survey.report.coverage.gaps.clone(),
        ..Why::default()
    })
}

/// The change's place in the history.
struct Change<'a> {
    judge: &'a Judge<'a>,
    question: &'a Question<'a>,
    /// The jobs of its newest commit, oldest first.
    jobs: Vec<usize>,
}

impl<'a> Change<'a> {
    fn of(judge: &'a Judge<'a>, question: &'a Question<'a>) -> Self {
        let asked = |job: &Job| {
            job.run.is_some_and(|run| question.runs.contains(&run))
                && question.attempt.is_none_or(|last| job.attempt <= Some(last))
        };
        let jobs =
            judge.survey.jobs().iter().enumerate().filter(|(_, job)| asked(job)).map(|(index, _)| index);
        Self { judge, question, jobs: jobs.collect() }
    }

    /// Its jobs that have not been run again.
    fn newest_jobs(&self) -> impl Iterator<Item = usize> {
        let survey = self.judge.survey;
        let place = |job: usize| (survey.slots[job].name, survey.run(job).map(|run| &run.event));
        let when = |job: usize| (survey.slots[job].run, survey.jobs()[job].attempt);
        let newest: FxHashMap<_, _> = self.jobs.iter().map(|&job| (place(job), when(job))).collect();
        self.jobs.iter().copied().filter(move |&job| match self.question.job {
            Some(id) => survey.jobs()[job].id == Some(id),
            None => newest[&place(job)] == when(job),
        })
    }

    /// The trials at its newest commit, and those that it cannot have affected. Its branch's earlier
    /// commits are in neither, or a flake that it brought in would vouch for itself.
    fn split(&self, trials: &[Trial]) -> (Vec<Trial>, Vec<Trial>) {
        let slots = &self.judge.survey.slots;
        let mut places: Vec<_> =
            self.jobs.iter().map(|&job| (slots[job].branch, slots[job].commit)).collect();
        places.dedup();
        let untouched = |trial: &&Trial| {
            let slot = &slots[trial.job()];
            places.iter().all(|&(branch, commit)| match commit {
                Some(_) if slot.commit.is_none() => Some(&trial.job()) < self.jobs.first(),
                _ => slot.branch != branch || slot.commit < commit,
            })
        };
        let own = trials.iter().filter(|trial| self.jobs.binary_search(&trial.job()).is_ok());
        (own.copied().collect(), trials.iter().filter(untouched).copied().collect())
    }
}

fn fault(
    survey: &Survey,
    config: &Config,
    precedent: &Precedent<'_>,
    group: &Group,
    member: &[Sighting],
) -> RuledFault {
    let family = outline(survey, group, &config.triage);
    let (ruling, reason) = precedent.rule(member);
    let first = member.iter().find(|it| it.fails(survey)).and_then(|it| it.event(survey));
    let cause = first.map(|event| Cause {
        line: event.message.as_ref().and_then(|message| message.line).or(Some(event.line)),
        text: event.message.as_ref().map(|message| message.text.to_string()).unwrap_or_default(),
        test: event.test.as_deref().map(str::to_owned),
        process: event.process.as_deref().map(str::to_owned),
    });
    RuledFault {
        ruling,
        reason,
        family: Some(family.id),
        title: Some(family.title),
        cause: cause.or_else(|| survey.jobs()[member[0].job].cause.clone()),
        triage: family.triage,
    }
}

fn ruled_job(job: &Job, mut faults: Vec<RuledFault>, any_failed: bool) -> RuledJob {
    if faults.is_empty() {
        let (ruling, reason) = match job.outcome {
            _ if job.consequence => (Ruling::Consequence, "It only follows from another job's failure."),
            Outcome::Cancelled if any_failed => {
                (Ruling::Consequence, "It was cancelled, in a run where another job failed.")
            }
            Outcome::Cancelled => (Ruling::Unknown, "It was cancelled before it could pass or fail."),
            _ if job.log.was_read() => (Ruling::Unknown, "Its log shows no cause."),
            _ => (Ruling::Unknown, "Its log could not be fetched."),
        };
        faults.push(RuledFault {
            ruling,
            reason: reason.to_owned(),
            cause: job.cause.clone(),
            ..RuledFault::default()
        });
    }
    faults.sort_by_key(|fault| (fault.ruling, fault.cause.as_ref().map(|cause| cause.line)));
    RuledJob {
        id: job.id.unwrap_or_default(),
        name: job.name.clone(),
        url: job.url.clone(),
        ruling: faults[0].ruling,
        faults,
    }
}
