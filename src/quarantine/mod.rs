//! Quarantine by cause: a failure is excused only in the tests, with the error and on the rows that an entry names.
//!
//! `probes/python/firstfault_quarantine.py` reads the same file, and must match as this does.

mod check;
mod file;
mod filter;
mod gate;
mod pattern;
mod propose;

use firstfault_engine::classify::test_function;
use firstfault_report::{Event, Family, Job, Role, answer::Excuse};
use jiff::{Timestamp, civil::Date, tz::TimeZone};

pub use self::{
    check::check,
    file::{Entry, FILE_NAME, File},
    filter::{Runner, filter},
    gate::{excuse, is_excused, obstacle},
    propose::{families_named, proposal, proposals},
};

/// Expiry is by the date in UTC, so that all of a run's machines agree.
pub fn today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}

fn has_test(excuse: &Excuse, test: &str) -> bool {
    let test = test.replace('\\', "/");
    excuse
        .tests
        .iter()
        .map(|own| own.replace('\\', "/"))
        .any(|own| own == test || own == test_function(&test))
}

/// Where the row is not known, only `*` fits.
fn has_row(excuse: &Excuse, row: &str) -> bool {
    excuse.rows.iter().any(|own| pattern::matches(own, row))
}

/// Whether an event is one of an excuse's tests, failing with its error.
fn has_failure(excuse: &Excuse, event: &Event) -> bool {
    event.test.as_deref().is_some_and(|test| has_test(excuse, test))
        && stated_error(event).is_some_and(|error| pattern::matches(&excuse.error, error))
}

/// A failure's error, unless its log lost that and it is another job's.
fn stated_error(event: &Event) -> Option<&str> {
    let message = event.message.as_ref().filter(|message| message.line.is_some())?;
    is_failure(event).then_some(&message.text)
}

fn is_failure(event: &Event) -> bool {
    event.status.is_failure() || event.excused
}

fn is_in_cascade(event: &Event) -> bool {
    matches!(event.role, Role::Onset | Role::Victim | Role::Terminal)
}

/// The failures in a family's jobs that are its own, and not another family's.
fn failures<'a>(family: &'a Family, jobs: &'a [Job]) -> impl Iterator<Item = (&'a Job, &'a Event)> {
    let is_own = |event: &Event| match family.cascade {
        true => is_in_cascade(event),
        false => !is_in_cascade(event) && family.has_id(&crate::history::family_id(event)),
    };
    let events =
        family.members.iter().flat_map(move |&at| jobs[at].events.iter().map(move |it| (&jobs[at], it)));
    events.filter(move |(_, event)| is_failure(event) && event.test.is_some() && is_own(event))
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    names.collect::<std::collections::BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}
