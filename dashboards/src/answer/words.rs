//! Times, jobs and links, as every answer words them.

use firstfault_report::{answer::JobRef, short_sha};
use jiff::Timestamp;

use crate::phrase::{Phrase, code, join, plain};

pub(super) fn time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// `2026-01-02 03:04 UTC, CI run 9, 3f9c2e1 on main, job 456`, or else the job's file.
pub(super) fn origin(job: &JobRef) -> Phrase {
    let Some(id) = job.id else { return code(job.source.as_ref().unwrap_or(&job.name)) };
    let attempt = job.attempt.filter(|&attempt| attempt > 1).map(|it| plain(format!(" attempt {it}")));
    let workflow = job.workflow.as_ref().map(|workflow| code(workflow) + " ").unwrap_or_default();
    let branch = job.branch.as_ref().map(|branch| plain(" on ") + code(branch).squeeze(32));
    let parts = [
        job.started_at.map(|started| code(time(started))),
        job.run_number.map(|number| workflow + plain(format!("run {number}")) + attempt),
        job.commit.as_ref().map(|commit| code(short_sha(commit)) + branch),
        Some(plain(format!("job {id}")).linked(job.url.as_deref())),
    ];
    join(parts.into_iter().flatten(), ", ")
}

/// An address that can be read where nothing can be clicked.
pub(super) fn address(url: Option<&str>) -> Phrase {
    url.map(|url| code(url).linked(Some(url))).unwrap_or_default()
}

/// `45 s`, `12 min`, `3.5 h` or `4 days`.
pub(super) fn duration(seconds: f64) -> String {
    match seconds / 3600.0 {
        _ if seconds < 120.0 => format!("{seconds:.0} s"),
        ..1.5 => format!("{:.0} min", seconds / 60.0),
        hours @ ..10.0 => format!("{hours:.1} h"),
        hours @ ..72.0 => format!("{hours:.0} h"),
        hours => format!("{:.0} days", hours / 24.0),
    }
}
