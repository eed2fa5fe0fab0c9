//! What a report is about, and how far it can be trusted.

use firstfault_report::{Event, Family, Job, Outcome, Report, plural};

use crate::phrase::{Phrase, Tone, dim, join, plain, sentence, strong, toned};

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

/// The period, the logs that were read, what is missing, and the notice.
pub(crate) fn caveats(report: &Report) -> Vec<Phrase> {
    let coverage = &report.coverage;
    let day = |time: jiff::Timestamp| time.strftime("%Y-%m-%d").to_string();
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
    read.into_iter().chain(gaps).chain(report.notice.iter().map(sentence)).collect()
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
pub(crate) fn has_story(job: &Job) -> bool {
    let went_wrong = job.outcome == Outcome::Failed || job.cause.is_some();
    went_wrong && !job.consequence
        || job.events.iter().any(Event::is_hidden_oom)
        || !job.explanation.is_empty()
}

/// The jobs and their indexes, with those that have most to tell first.
pub(crate) fn jobs_by_interest(report: &Report) -> Vec<(usize, &Job)> {
    let mut jobs: Vec<_> = report.jobs.iter().enumerate().collect();
    jobs.sort_by_cached_key(|(_, job)| {
        (!has_story(job), job.outcome == Outcome::Passed, job.onset().is_none(), job.cause.is_none())
    });
    jobs
}

/// The families worth listing, with their ranks. Among files, a family of one says less than the file's own story.
pub(crate) fn families(report: &Report) -> Vec<(usize, &Family)> {
    let is_news = |(_, family): &(usize, &Family)| report.repository.is_some() || family.members.len() > 1;
    report.families.iter().enumerate().filter(is_news).collect()
}
