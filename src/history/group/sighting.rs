//! One failure in one job, which is what is grouped.

use firstfault_engine::classify::test_function;
use firstfault_report::{Category, Cause, Event, Kind};

use crate::history::record::Record;

/// One place at which a fault shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::history) struct Sighting {
    pub(in crate::history) job: usize,
    /// `None` where the job's cause stands for it.
    pub(in crate::history) event: Option<usize>,
    /// Whether it took other jobs to place it.
    pub(in crate::history) inferred: bool,
}

impl Sighting {
    pub(in crate::history) fn event(self, record: &Record) -> Option<&Event> {
        record.jobs()[self.job].events.get(self.event?)
    }

    /// Where its job's log shows it.
    pub(in crate::history) fn cause(self, record: &Record) -> Option<Cause> {
        let Some(event) = self.event(record) else { return record.jobs()[self.job].cause.clone() };
        Some(Cause {
            line: event.message.as_ref().and_then(|message| message.line).or(Some(event.line)),
            text: event.message.as_ref().map(|message| message.text.to_string()).unwrap_or_default(),
            test: event.test.as_deref().map(str::to_owned),
            process: event.process.as_deref().map(str::to_owned),
        })
    }

    /// Whether it is a reason for its job's failure.
    pub(in crate::history) fn fails(self, record: &Record) -> bool {
        !record.slots[self.job].green && self.event(record).is_none_or(|event| event.status.is_failure())
    }
}

pub(in crate::history) fn is_infrastructure(category: Category) -> bool {
    matches!(category, Category::Network | Category::DiskFull | Category::RunnerLost)
}

pub(super) fn function(event: &Event) -> Option<&str> {
    event.test.as_deref().map(test_function)
}

/// Whether an event's own log has its error.
pub(super) fn is_stated(event: &Event) -> bool {
    event.kind != Kind::Unknown && event.message.as_ref().is_some_and(|message| message.line.is_some())
}
