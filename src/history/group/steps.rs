//! Jobs that failed for no reason among their events: a build, a download, a lost runner.

use firstfault_report::{Category, Job, Kind, Outcome, Role};

use super::{
    sighting::{Sighting, is_infrastructure},
    signature::{Shape, Signature, general},
};
use crate::history::record::{Record, RowKind};

pub(super) fn failures(record: &Record) -> impl Iterator<Item = (Signature, Sighting)> {
    record.jobs().iter().enumerate().filter_map(|(index, job)| {
        let category = own_category(job).filter(|_| record.row_kind(index) == RowKind::Work)?;
        let cause = &job.cause.as_ref()?.text;
        let (kind, site) = match category {
            Category::GpuOom => (Kind::Oom, step(record, index)),
            Category::GpuFault => (Kind::GpuFault, step(record, index)),
            Category::Crash => (Kind::Crash, step(record, index)),
            Category::Timeout => (Kind::Timeout, step(record, index)),
            Category::Unknown | Category::Other | Category::HostOom => (Kind::Failure, step(record, index)),
            _ if is_infrastructure(category) => (Kind::Failure, String::new()),
            // The paths are gone from the error, and a compiler's complaints about two files are two faults.
            _ => (Kind::Failure, file_named_in(cause).to_owned()),
        };
        let error = match category {
            // These name the runner, or whichever file happened to be written.
            Category::RunnerLost | Category::DiskFull => String::new(),
            _ => general(cause),
        };
        let signature = Signature { shape: Shape::Step(category), kind, site, error };
        Some((signature, Sighting { job: index, event: None, inferred: job.inferred }))
    })
}

/// A job's category, if neither its events nor another job account for it.
fn own_category(job: &Job) -> Option<Category> {
    let category = job.category.filter(|_| !job.consequence)?;
    let is_fault = match job.outcome {
        Outcome::Passed => false,
        Outcome::Cancelled => category == Category::Timeout || is_infrastructure(category),
        Outcome::Failed | Outcome::Unknown => category != Category::Cancelled,
    };
    let mut failures =
        job.events.iter().filter(|event| event.status.is_failure() && event.role != Role::Background);
    let cause_is_no_test = job.cause.as_ref().is_some_and(|cause| cause.test.is_none());
    let before_the_tests = matches!(category, Category::Build | Category::Lint | Category::Dependency);
    (is_fault && failures.all(|event| cause_is_no_test && before_the_tests && event.test.is_some()))
        .then_some(category)
}

/// The kind of job and its failing step, for errors whose words say little.
fn step(record: &Record, job: usize) -> String {
    format!(
        "{} {}",
        record.name(job).stem(),
        general(record.failed_steps.get(&job).map_or("", String::as_str))
    )
}

/// The name, without its folders, of the file in a `path/name.ext:line` reference.
fn file_named_in(text: &str) -> &str {
    let reference = text.split_whitespace().find_map(|word| {
        let (path, after) = word.rsplit(['/', '\\']).next()?.split_once([':', '('])?;
        (path.contains('.') && after.starts_with(|first: char| first.is_ascii_digit())).then_some(path)
    });
    reference.unwrap_or_default()
}
