//! What a report is about, and how far it can be trusted.

use firstfault_report::{Event, Family, Job, Outcome, Report, Standing, plural};

use super::words::day;
use crate::phrase::{Phrase, Tone, code, dim, join, plain, sentence, strong, toned};

pub(crate) fn title(report: &Report) -> Phrase {
    match &report.repository {
        Some(repository) => strong(&repository.name).linked(Some(&repository.url)),
        None => strong(plural(report.jobs.len(), "log")),
    }
}

/// `24 runs, 229 jobs, 109 failed, 5 families`.
pub(crate) fn totals(report: &Report) -> Phrase {
    let count = |outcome| report.jobs.iter().filter(|job| job.outcome == outcome).count();
    let is_history = report.repository.is_some();
    let other =
        |outcome| Some(count(outcome)).filter(|&n| n > 0 && !is_history).map(|n| format!("{n} {outcome}"));
    let parts = [
        is_history.then(|| plural(report.runs.len(), "run")),
        is_history.then(|| plural(report.jobs.len(), "job")),
        Some(format!("{} failed", count(Outcome::Failed))),
        other(Outcome::Passed),
        other(Outcome::Cancelled),
        other(Outcome::Unknown),
        (is_history || !report.families.is_empty()).then(|| plural(report.families.len(), "family")),
    ];
    join(parts.into_iter().flatten().map(plain), ", ")
}

/// The period, the logs that were read, what is missing, the notice, and how things stand.
pub(crate) fn caveats(report: &Report) -> Vec<Phrase> {
    let coverage = &report.coverage;
    let period = coverage.from.zip(coverage.to).map(|(from, to)| format!("{} to {}. ", day(from), day(to)));
    let read = format!(
        "{}Logs read: {} of {} failed jobs, {} of {} green.",
        period.unwrap_or_default(),
        coverage.failed_logs,
        coverage.failed_jobs,
        coverage.green_logs,
        coverage.green_jobs
    );
    let read = (report.repository.is_some() && !report.jobs.is_empty()).then(|| dim(read));
    let gaps = coverage.gaps.iter().map(|gap| match coverage.partial {
        true => toned(Tone::Warning, "Partial:") + " " + sentence(gap),
        false => sentence(gap),
    });
    read.into_iter().chain(gaps).chain(report.notice.iter().map(sentence)).chain(standings(report)).collect()
}

/// `On main now: 2 families failing, 4 intermittent. Also 3 fixed.`
fn standings(report: &Report) -> Option<Phrase> {
    let those = |standing| report.families.iter().filter(move |family| family.standing == Some(standing));
    let count = |standing, words: &dyn Fn(usize) -> String| {
        Some(those(standing).count()).filter(|&n| n > 0).map(words)
    };
    let backlog = |_| {
        let size: usize = those(Standing::Backlog).map(|family| family.tests.len().max(1)).sum();
        let noun =
            if those(Standing::Backlog).any(|family| family.tests.is_empty()) { "failure" } else { "test" };
        format!(
            "a backlog of {} broken since before {}",
            plural(size, noun),
            report.coverage.from.map(day).unwrap_or_default()
        )
    };
    let blocking = count(Standing::Blocking, &|n| format!("{} failing", plural(n, "family")));
    let others =
        [count(Standing::Backlog, &backlog), count(Standing::Intermittent, &|n| format!("{n} intermittent"))];
    let now =
        blocking.map(|it| toned(Tone::Bad, it)).into_iter().chain(others.into_iter().flatten().map(plain));
    let now =
        Some(join(now, ", ")).filter(|now| !now.is_empty()).unwrap_or_else(|| plain("nothing is failing"));
    let folded = [
        count(Standing::Dormant, &|n| format!("{n} not seen lately")),
        count(Standing::Mended, &|n| format!("{n} fixed")),
        count(Standing::Branch, &|n| format!("{n} of other branches' own")),
    ];
    let folded = join(folded.into_iter().flatten().map(dim), ", ");
    let branch = &report
        .repository
        .as_ref()
        .filter(|_| report.families.iter().any(|it| it.standing.is_some()))?
        .default_branch;
    Some(plain("On ") + code(branch) + " now: " + now + folded.after(". Also ") + ".")
}

/// What to say in place of the families, when there are none.
pub(crate) fn nothing_found(report: &Report) -> &'static str {
    if report.jobs.is_empty() && report.repository.is_some() {
        "The store has no job in this period. Fetch again, or try an earlier `--since`."
    } else if report.jobs.is_empty() {
        "There are no jobs yet. Run `firstfault fetch OWNER/REPO`, or try `firstfault demo`."
    } else if report.jobs.iter().any(|job| job.outcome == Outcome::Failed) {
        "The failures form no family."
    } else {
        "No job failed, and no xfail hides an OOM."
    }
}

/// Whether there is more to say of a job than how it ended.
pub(crate) fn has_description(job: &Job) -> bool {
    let went_wrong = job.outcome == Outcome::Failed || job.cause.is_some();
    went_wrong && !job.consequence
        || job.events.iter().any(Event::is_hidden_oom)
        || !job.explanation.is_empty()
}

/// The jobs and their indexes, with those that have most to tell first.
pub(crate) fn jobs_by_interest(report: &Report) -> Vec<(usize, &Job)> {
    let mut jobs: Vec<_> = report.jobs.iter().enumerate().collect();
    jobs.sort_by_cached_key(|(_, job)| {
        (!has_description(job), job.outcome == Outcome::Passed, job.onset().is_none(), job.cause.is_none())
    });
    jobs
}

/// The families worth listing, with their ranks. Among files, a family of one says less than the file's own description.
pub(crate) fn families(report: &Report) -> Vec<(usize, &Family)> {
    let is_news = |(_, family): &(usize, &Family)| report.repository.is_some() || family.members.len() > 1;
    report.families.iter().enumerate().filter(is_news).collect()
}

/// Those that a short report tells of: one of the backlog, and none that is folded, unless there is nothing else.
pub(crate) fn pressing(report: &Report) -> Vec<(usize, &Family)> {
    let (mut backlog, all) = (0.., families(report));
    let is_pressing = |(_, family): &(usize, &Family)| match family.standing {
        Some(Standing::Backlog) => backlog.next() == Some(0),
        standing => !standing.is_some_and(Standing::is_folded),
    };
    let pressing: Vec<_> = all.iter().copied().filter(is_pressing).collect();
    if pressing.is_empty() { all } else { pressing }
}
