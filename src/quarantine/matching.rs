//! Which failures an entry is about.

use firstfault_engine::classify::test_function;
use firstfault_report::{Event, Family, Job, Role, answer::Excuse};

use super::pattern;

pub(super) fn has_test(excuse: &Excuse, test: &str) -> bool {
    let test = test.replace('\\', "/");
    excuse
        .tests
        .iter()
        .map(|own| own.replace('\\', "/"))
        .any(|own| own == test || own == test_function(&test))
}

/// Where the row is not known, only `*` fits.
pub(super) fn has_row(excuse: &Excuse, row: &str) -> bool {
    excuse.rows.iter().any(|own| pattern::matches(own, row))
}

/// Whether an event is one of an excuse's tests, failing with its error.
pub(super) fn has_failure(excuse: &Excuse, event: &Event) -> bool {
    event.test.as_deref().is_some_and(|test| has_test(excuse, test))
        && stated_error(event).is_some_and(|error| pattern::matches(&excuse.error, error))
}

/// A failure's error, unless its log lost that and it is another job's.
pub(super) fn stated_error(event: &Event) -> Option<&str> {
    let message = event.message.as_ref().filter(|message| message.line.is_some())?;
    is_failure(event).then_some(&message.text)
}

pub(super) fn is_failure(event: &Event) -> bool {
    event.status.is_failure() || event.excused
}

pub(super) fn is_in_cascade(event: &Event) -> bool {
    matches!(event.role, Role::Onset | Role::Victim | Role::Terminal)
}

/// The failures in a family's jobs that are its own, and not another family's.
pub(super) fn failures<'a>(
    family: &'a Family,
    jobs: &'a [Job],
) -> impl Iterator<Item = (&'a Job, &'a Event)> {
    let is_own = |event: &Event| match family.cascade {
        true => is_in_cascade(event),
        false => !is_in_cascade(event) && family.has_id(&crate::history::family_id(event)),
    };
    let events =
        family.members.iter().flat_map(move |&at| jobs[at].events.iter().map(move |it| (&jobs[at], it)));
    events.filter(move |(_, event)| is_failure(event) && event.test.is_some() && is_own(event))
}

pub(super) fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    names.collect::<std::collections::BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}
