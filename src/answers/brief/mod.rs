//! Gathers all that someone needs to take a failure over.

mod excerpt;

use std::{cmp::Reverse, io};

use anyhow::Result;
use firstfault_engine::{
    Evidence,
    log::{Facts, Signal, Step},
};
use firstfault_report::{
    Event, Family, Job, LogState, Outcome, Role, SCHEMA,
    answer::{Brief, JobRef},
};
use rustc_hash::FxHashSet;

use self::excerpt::Fault;
use super::{Sources, diff::why_no_log, failing_step};
use crate::{filled::filled, reproduction};

impl Sources<'_> {
    /// The brief on the report's job with this index: on its part in `family`, or else on its cause.
    pub fn brief(&self, index: usize, family: Option<&Family>, green: Option<&JobRef>) -> Result<Brief> {
        let job = &self.report.jobs[index];
        let mut brief = filled!(Brief {
            schema: SCHEMA,
            job: self.job_ref(job),
            diagnosis: job.clone(),
            families: self.families_of(index, family),
            other_failures: self.other_failures(job),
        });
        if job.log != LogState::Read {
            brief.gaps.push(sentence("No line can be quoted", why_no_log(job)));
        }
        if job.log.was_read() {
            let facts = self.archive.facts(&brief.job, self.rules)?;
            if job.log == LogState::Read {
                let log = self.archive.open(&brief.job)?;
                let (step, others) = (failing_step(job, &facts), other_errors(job, &facts));
                let found = excerpt::read(log, &facts, step, fault(job, family), &others)?;
                (brief.traceback, brief.other_errors) = (found.traceback, found.other_errors);
                (brief.ending, brief.script) = (found.ending, found.script);
            }
            self.add_commands(&mut brief, index, &facts, family);
            match self.diff_of(job, &facts, green) {
                Ok(diff) => brief.diff = Some(diff),
                Err(_) if job.id.is_none() && green.is_none() => {}
                Err(error) => brief.gaps.push(sentence("What changed", format!("{error:#}"))),
            }
        }
        brief.gaps.extend(self.missing_history(green));
        Ok(brief)
    }

    /// The one that was asked about comes first, then the cause's, and background last.
    fn families_of(&self, index: usize, asked: Option<&Family>) -> Vec<Family> {
        let test = self.report.jobs[index].cause.as_ref().and_then(|cause| cause.test.as_deref());
        let has_cause = |family: &Family| {
            family.cascade || test.is_some_and(|test| family.tests.iter().any(|it| test.starts_with(it)))
        };
        let mut families: Vec<_> =
            self.report.families.iter().filter(|it| it.members.contains(&index)).collect();
        families.sort_by_key(|it| {
            (Some(&it.id) != asked.map(|it| &it.id), !has_cause(it), it.category.is_none())
        });
        families.into_iter().cloned().collect()
    }

    fn other_failures(&self, job: &Job) -> Vec<JobRef> {
        let is_sibling =
            |it: &&Job| (it.run, it.attempt) == (job.run, job.attempt) && !std::ptr::eq(*it, job);
        let siblings = self.report.jobs.iter().filter(is_sibling);
        siblings
            .filter(|it| it.outcome == Outcome::Failed && !it.consequence)
            .map(|it| self.job_ref(it))
            .collect()
    }

    fn add_commands(
        &self,
        brief: &mut Brief,
        index: usize,
        facts: &Facts,
        family: Option<&Family>,
    ) -> Option<()> {
        let job = &self.report.jobs[index];
        let id = brief.families.first().map(|family| &family.id);
        let proved =
            self.report.reproductions.iter().rfind(|it| it.family.as_ref() == id && it.command.is_some());
        brief.proved_command = proved.and_then(|it| it.command.clone());

        let victim = reproduction::victim_of(job, family.map_or(&[], |family| &family.tests))?;
        let replay = reproduction::replay(index, job, facts, victim).ok()?;
        brief.shuffle = reproduction::shuffle(job, &replay, |text| {
            Ok(io::copy(&mut self.archive.open(&brief.job)?, text).map(drop)?)
        });
        let test = job.events[victim].test.as_deref()?;
        let (runner, choice) = match replay.runner.as_str() {
            "pytest" => ("pytest", test.to_owned()),
            _ => ("TEST_BINARY", format!("--gtest_filter={test}")),
        };
        // By itself, the test in which a cascade began would pass.
        if job.events[victim].role != Role::Onset && !test.starts_with('-') {
            brief.test_command = shlex::try_join([runner, &choice]).ok();
        }
        let input = job.id.map(|id| id.to_string()).or_else(|| job.source.clone())?;
        let input = family.map_or(&input, |family| &family.id);
        brief.replay_command = shlex::try_join(["firstfault", "reproduce", input, "--", runner]).ok();
        Some(())
    }

    fn missing_history(&self, green: Option<&JobRef>) -> Vec<String> {
        let own = match &self.report.repository {
            None if green.is_none() => {
                "One log shows no history, and nothing to compare with. `--baseline` takes a green log."
            }
            None => "Two logs show no history: not how often this happens, nor since when.",
            Some(_) if self.report.runs.len() < 2 => {
                "The store has no other run. `firstfault fetch` gets the history."
            }
            Some(_) => return self.report.coverage.gaps.clone(),
        };
        vec![own.to_owned()]
    }
}

/// A family's own error in a job that may have other troubles too, or else the job's cause.
fn fault<'a>(job: &'a Job, family: Option<&Family>) -> Option<Fault<'a>> {
    let of_event = |event: &'a Event| {
        let message = event.message.as_ref()?;
        Some(Fault { line: message.line?, text: &message.text, test: event.test.as_deref() })
    };
    let line = family.filter(|family| !family.cascade).and_then(|family| family.example_line);
    let of_family = job.events.iter().filter_map(of_event).find(|fault| Some(fault.line) == line);
    of_family.or_else(|| {
        let cause = job.cause.as_ref()?;
        Some(Fault { line: cause.line?, text: &cause.text, test: cause.test.as_deref() })
    })
}

/// The lines of a job's distinct errors, the weightiest first. The cause is a judgement, and these are its rivals.
fn other_errors(job: &Job, facts: &Facts) -> Vec<u64> {
    const MOST: usize = 60;
    let (mut texts, mut shapes) = (FxHashSet::default(), FxHashSet::default());
    let failures = job.events_as(Role::Isolated).filter(|event| event.status.is_failure());
    let of_tests = failures.filter_map(|event| event.message.as_ref()).filter(|it| texts.insert(&it.text));
    let is_error = |it: &Signal| {
        let says_what = matches!(it.evidence, Some(Evidence::Fault | Evidence::Error | Evidence::Unspecific));
        !it.aside && (it.ends_traceback || it.rule.is_some() && says_what)
    };
    let has_failed = |line: u64| {
        let step = facts.steps[..facts.steps.partition_point(|step| step.line <= line)].last();
        step.is_some_and(Step::failed) || facts.steps.iter().all(|step| !step.failed())
    };
    let signals =
        facts.signals.iter().filter(|it| is_error(it) && job.onset().is_none() && has_failed(it.line));
    let mut signals: Vec<_> = signals.filter(|signal| shapes.insert(signal.shape)).collect();
    signals.sort_by_key(|signal| Reverse(signal.weight));
    let of_tests = of_tests.filter_map(|message| message.line).take(MOST / 10);
    of_tests.chain(signals.iter().map(|signal| signal.line)).take(MOST).collect()
}

fn sentence(topic: &str, reason: String) -> String {
    format!("{topic}: {reason}.")
}
