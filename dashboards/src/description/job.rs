//! One job: what broke first, what followed, and why.

use std::collections::{BTreeMap, HashSet};

use firstfault_report::{
    Event, Job, Kind, LogState, Outcome, Report, Role, Session, Status, plural, short_sha,
};

use super::{
    Depth::{self, *},
    Describer, Description, chain,
    event::{located, new_message, position, stack},
    words,
};
use crate::{
    phrase::{Phrase, Tone, code, dim, join, plain, sentence, strong, toned},
    strip::{Mark, Strip},
};

pub(crate) fn tell(report: &Report, job: &Job, depth: Depth) -> Description {
    let mut describer = Describer::new(depth);
    let cause_line = job.cause.as_ref().and_then(|cause| cause.line);
    let from = if short_name(job) == job.name && report.jobs.len() == 1 { Full } else { Summary };
    describer.say(from, "file", job.source.iter().filter(|&source| *source != job.name).map(code));
    describer.say(Summary, "run", job.run.map(|_| origin(report, job)));
    describer.say(Glance, "cause", [cause(job)]);
    let test = job.cause.as_ref().and_then(|cause| cause.test.as_ref()).filter(|_| job.onset().is_none());
    describer.say(Summary, "test", test.map(code));
    describer.say(Summary, "chain", chain::tell(job));
    describer.draw("session", Strip::of(job));
    describer.cascades(job, cause_line);
    describer.deaths(job, cause_line);
    describer.isolated(job);
    describer.background(job);
    if let Some(verdict) = &job.verdict {
        describer.verdict(verdict, 3, cause_line);
    }
    describer.later_verdicts(job);
    describer.say(Summary, "note", notes(job));
    describer.say(Summary, "results", job.sessions.iter().take(describer.at_most(2)).map(results));
    describer.say_rest("results", job.sessions.len(), describer.at_most(2), "session");
    describer.say(Full, "exit", exit(job));
    describer.say(Full, "machine", [machine(job)]);
    describer.say(Glance, "why", job.explanation.iter().map(sentence));
    Description {
        badge: badge(job),
        title: strong(&job.name).linked(job.url.as_deref()),
        facts: describer.facts,
    }
}

pub(crate) fn badge(job: &Job) -> Phrase {
    let (tone, words) = match (job.outcome, job.category) {
        (Outcome::Passed, _) if job.events.iter().any(Event::is_hidden_oom) => {
            (Tone::Muted, "passed, hidden OOM")
        }
        (Outcome::Passed, _) => (Tone::Good, "passed"),
        (Outcome::Cancelled, None) => (Tone::Dim, "cancelled"),
        (Outcome::Unknown, None) => (Tone::Dim, "outcome unknown"),
        (Outcome::Failed, None) => (Tone::Bad, "failed"),
        (_, Some(category)) => {
            (if job.consequence { Tone::Dim } else { Tone::Bad }, words::category(category))
        }
    };
    let cascade = if job.onset().is_some() { " CASCADE" } else { "" };
    toned(tone, words.to_uppercase() + cascade) + job.inferred.then(|| dim(" (inferred)"))
}

/// `run 9, attempt 2, 3f9c2e1 on main`.
pub(crate) fn origin(report: &Report, job: &Job) -> Phrase {
    let run = report.runs.iter().find(|run| Some(run.id) == job.run);
    let branch = run.and_then(|run| run.branch.as_ref()).map(|branch| plain(" on ") + code(branch));
    let commit = job.commit.as_ref().map(|commit| code(short_sha(commit)) + branch);
    join([Some(attempt(report, job)), commit].into_iter().flatten(), ", ")
}

/// `CI run 9 of 2026-03-01, attempt 2`, or else the job's file.
pub(crate) fn attempt(report: &Report, job: &Job) -> Phrase {
    let Some(run) = report.runs.iter().find(|run| Some(run.id) == job.run) else {
        return code(short_name(job));
    };
    let day = job.started_at.map(|time| format!(" of {}", words::day(time))).unwrap_or_default();
    let attempt = job.attempt.filter(|&it| it > 1).map(|it| format!(", attempt {it}")).unwrap_or_default();
    plain(format!("{} run {}{day}{attempt}", run.workflow, run.number).trim_start())
        .linked(job.url.as_deref())
}

/// Its file's name, without the folders, or else its own.
pub(crate) fn short_name(job: &Job) -> &str {
    job.source
        .as_deref()
        .filter(|&source| source != "-")
        .map_or(&job.name, |source| words::without_folders(source, "!"))
}

/// `9`, or `9 (2)` for a second attempt.
pub(crate) fn short_attempt(report: &Report, job: &Job) -> Phrase {
    let attempt = job.attempt.filter(|&attempt| attempt > 1).map(|attempt| dim(format!(" ({attempt})")));
    run_number(report, job).map(|number| plain(number.to_string()) + attempt).unwrap_or_default()
}

fn run_number(report: &Report, job: &Job) -> Option<u64> {
    job.run.map(|id| report.runs.iter().find(|run| run.id == id).map_or(id, |run| run.number))
}

pub(crate) fn cause(job: &Job) -> Phrase {
    match (&job.cause, job.log) {
        (Some(cause), _) => words::quote(cause.line, &cause.text),
        _ if job.consequence => dim("it failed only because another job did"),
        (_, LogState::NotFetched) => dim("its log has not been fetched"),
        (_, LogState::Unavailable) => dim("GitHub does not have its log"),
        _ if job.outcome == Outcome::Failed => dim("none was found in the log"),
        _ => Phrase::default(),
    }
}

/// The cause for a table's cell, where the module of an exception would crowd out what it said.
pub(crate) fn gist(job: &Job) -> Phrase {
    let Some(found) = &job.cause else { return cause(job) };
    let text = found.text.trim();
    let is_class = |name: &&str| {
        name.chars().all(|c| c.is_alphanumeric() || "._".contains(c))
            && (name.ends_with("Error") || name.ends_with("Exception"))
    };
    let class = text.split_once(": ").map(|(name, _)| name).filter(is_class);
    code(&text[class.and_then(|class| class.rfind('.')).map_or(0, |dot| dot + 1)..])
}

/// `onset at 52% (teardown, line 412), 24 victims, died at 93%`, if the job has a cascade.
pub(crate) fn cascade_outline(job: &Job) -> Option<Phrase> {
    let onset = job.onset()?;
    let victims = plural(job.events_as(Role::Victim).count(), "victim");
    let death = terminal(job).map(|death| plain(", died ") + position(death));
    Some(plain("onset ") + position(onset) + ", " + plain(victims) + death)
}

/// The death that ended its cascade.
pub(super) fn terminal(job: &Job) -> Option<&Event> {
    job.events_as(Role::Terminal).next()
}

pub(crate) fn notes(job: &Job) -> impl Iterator<Item = Phrase> {
    job.notes.iter().map(|note| words::at_line(note.line) + sentence(&note.text))
}

impl Describer {
    fn cascades(&mut self, job: &Job, cause_line: Option<u64>) {
        for onset in job.events_as(Role::Onset).take(self.at_most(2)) {
            self.say(Summary, "onset", [located(onset)]);
            self.say(Summary, "onset", new_message(onset, cause_line));
            self.say(Full, "onset", [stack(onset, self.at_most(3))]);
        }
        self.say_rest("onset", job.events_as(Role::Onset).count(), self.at_most(2), "cascade");
        self.say(Summary, "victims", victims(job));
        // A verdict says more about memory.
        let states =
            job.cascades.iter().filter(|it| it.verdict.is_none()).filter_map(|it| it.poison.as_ref());
        self.say(Summary, "state", states.take(self.at_most(2)).map(plain));
    }

    /// The job's own verdict is that of its first cascade.
    fn later_verdicts(&mut self, job: &Job) {
        let judged = job
            .cascades
            .iter()
            .filter_map(|it| Some((job.events.get(it.onset as usize)?, it.verdict.as_ref()?)));
        for (onset, verdict) in judged.skip(1).take(self.at_most(1)) {
            self.say(Summary, "then", [plain("the cascade ") + located(onset)]);
            self.verdict(verdict, 1, None);
        }
    }

    fn deaths(&mut self, job: &Job, cause_line: Option<u64>) {
        let deaths = job.events.iter().filter(|event| Mark::of(event) == Some(Mark::Death));
        for death in deaths.take(self.at_most(1)) {
            self.say(Summary, "death", [located(death)]);
            self.say(Summary, "death", new_message(death, cause_line));
            self.say(Summary, "death", [stack(death, self.at_most(3))]);
        }
    }

    /// The failures that are no part of a cascade, apart from the cause.
    fn isolated(&mut self, job: &Job) {
        let cause_test = job.cause.as_ref().and_then(|cause| cause.test.as_deref());
        let is_other_failure = |event: &&Event| has_failed(event) && event.test.as_deref() != cause_test;
        let failed = tests(job.events_as(Role::Isolated).filter(is_other_failure));
        if !failed.is_empty() {
            let relation = if job.onset().is_some() { " outside the cascade" } else { "" };
            let lead = plain(format!("{}{relation}: ", plural(failed.len(), "other test")));
            self.say(Summary, "failed", [lead + words::some_of(failed, self.at_most(2))]);
        }
        let rerun = tests(outside_cascades(job).filter(|event| event.status == Status::Rerun));
        self.say(Summary, "rerun", [words::some_of(rerun, self.at_most(2))]);
        let excused = tests(job.events.iter().filter(|event| event.excused));
        self.say(Summary, "excused", [words::some_of(excused, self.at_most(2))]);
    }

    /// The errors that look like a cascade's start and are not: those of a healthy row, and those behind xfails.
    fn background(&mut self, job: &Job) {
        let failed: Vec<_> = job.events_as(Role::Background).filter(|event| has_failed(event)).collect();
        let error = if failed.iter().all(|event| event.kind == Kind::Oom) { "OOM" } else { "error" };
        self.bystanders(job, "background", &failed, |count| {
            format!("the row's usual {error} failed {}", plural(count, "test"))
        });
        let hidden: Vec<_> = outside_cascades(job).filter(|event| event.is_hidden_oom()).collect();
        self.bystanders(job, "hidden", &hidden, |count| {
            format!("an OOM in {}", plural(count, "xfailed test"))
        });
    }

    fn bystanders(
        &mut self,
        job: &Job,
        label: &'static str,
        events: &[&Event],
        lead: impl Fn(usize) -> String,
    ) {
        let Some(first) = events.first() else { return };
        let names = tests(events.iter().copied());
        let lead = plain(lead(names.len().max(1))) + if events.len() > 1 { ", first " } else { ", " };
        let not_start = job.onset().map(|_| plain(". ") + strong("Not the cascade's start"));
        self.say(Summary, label, [lead + position(first) + not_start]);
        self.say(Summary, label, [words::some_of(names, self.at_most(2))]);
    }
}

fn outside_cascades(job: &Job) -> impl Iterator<Item = &Event> {
    job.events.iter().filter(|event| matches!(event.role, Role::Isolated | Role::Background))
}

/// A death is told by itself.
fn has_failed(event: &Event) -> bool {
    matches!(event.status, Status::Failed | Status::Error)
}

/// The distinct tests of these events, in order.
fn tests<'a>(events: impl Iterator<Item = &'a Event>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    events
        .filter_map(|event| event.test.as_deref())
        .filter(|&test| seen.insert(test))
        .map(words::short_test)
        .collect()
}

fn victims(job: &Job) -> Option<Phrase> {
    let victims: Vec<_> = job.events_as(Role::Victim).collect();
    let (first, last) = (victims.first()?, victims.last()?);
    let extent = match (first.percent, last.percent) {
        (Some(from), Some(to)) if from == to => format!("at {from}%"),
        (Some(from), Some(to)) => format!("from {from}% to {to}%"),
        _ => format!("from line {} to line {}", first.line, last.line),
    };
    let mut kinds = BTreeMap::new();
    for victim in &victims {
        let kind = if victim.is_hidden_oom() { "xfailed OOM" } else { words::kind(victim.kind) };
        *kinds.entry((victim.kind, kind)).or_insert(0) += 1;
    }
    let kinds = join(kinds.iter().map(|((_, kind), count)| plain(format!("{count} {kind}"))), ", ");
    let guessed = victims.iter().filter(|victim| victim.inferred).count();
    let guessed = (guessed > 0).then(|| dim(format!(" ({guessed} inferred)")));
    Some(strong(victims.len().to_string()) + plain(format!(" followed, {extent}: ")) + kinds + guessed)
}

pub(crate) fn results(session: &Session) -> Phrase {
    let counts = session.counts;
    let counts = [
        (counts.failed, "failed"),
        (counts.errors, if counts.errors == 1 { "error" } else { "errors" }),
        (counts.passed, "passed"),
        (counts.skipped, "skipped"),
        (counts.xfailed, "xfailed"),
        (counts.xpassed, "xpassed"),
        (counts.rerun, "rerun"),
    ];
    let said =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| plain(format!("{count} {word}")));
    let said = Some(join(said, ", ")).filter(|said| !said.is_empty()).unwrap_or_else(|| plain("no results"));
    plain(&session.runner)
        + ": "
        + said
        + (!session.finished).then(|| plain("; it never reached its summary"))
}

fn exit(job: &Job) -> Option<Phrase> {
    let exit = job.exit.as_ref()?;
    let meaning = exit.meaning.as_ref().map(|meaning| plain(format!(" ({meaning})")));
    Some(words::at_line(Some(exit.line)) + plain(format!("code {}", exit.code)) + meaning)
}

fn machine(job: &Job) -> Phrase {
    let platform = &job.platform;
    let driver = platform.driver.as_ref().map(|version| format!("driver {version}"));
    let parts =
        [&platform.os, &platform.gpu, &driver, &platform.driver_mode, &platform.image, &platform.runner];
    join(parts.into_iter().flatten().map(plain), ", ")
}
