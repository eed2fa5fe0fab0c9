//! Excuses failures after the tests have run, for the runners that have no plugin.

use firstfault_engine::{Evidence, classify::test_function, log::Facts};
use firstfault_report::{Event, Family, Job, Report, plural};
use jiff::civil::Date;

use super::{
    File,
    matching::{has_failure, has_row, has_test, is_failure, is_in_cascade},
};

/// What a log shows to be wrong besides its failed tests. The runner's exit status, which is set aside, stood for that too.
pub fn obstacle(facts: &Facts) -> Option<String> {
    let Some(end) = facts.sessions.iter().map(|session| session.end_line).max() else {
        return Some("it shows no test session".to_owned());
    };
    if let Some(session) = facts.sessions.iter().find(|session| !session.finished) {
        return Some(format!("the tests that start on line {} did not run to their end", session.line));
    }
    let counted: u64 =
        facts.sessions.iter().map(|it| u64::from(it.counts.failed) + u64::from(it.counts.errors)).sum();
    let results = facts.sessions.iter().flat_map(|session| &session.results);
    let shown = results.filter(|result| result.status.is_failure()).count() as u64;
    if counted > shown {
        return Some(format!("it counts {}, and shows only {shown}", plural(counted, "failure")));
    }
    let faults = facts
        .signals
        .iter()
        .filter(|it| !it.aside && (it.ends_traceback || it.evidence == Some(Evidence::Fault)));
    let mut lines = faults.map(|signal| signal.line).chain(facts.deaths.iter().map(|death| death.line));
    lines.find(|&line| line > end).map(|line| format!("line {line} has an error after the tests"))
}

/// Marks the failures that an entry excuses. Says what became of each failure of a test that has an entry.
pub fn excuse(job: &mut Job, row: &str, file: &File, today: Date) -> Vec<String> {
    let mut remarks = Vec::new();
    for event in job.events.iter_mut().filter(|event| event.status.is_failure()) {
        let Some(test) = event.test.clone() else { continue };
        let entries = file.entries.iter().filter(|entry| has_test(&entry.excuse, &test));
        // The entry that comes closest to excusing it is the one to tell of.
        let closeness = |entry: &&super::Entry| {
            (has_failure(&entry.excuse, event), has_row(&entry.excuse, row), entry.is_in_force(today))
        };
        let Some(entry) = entries.max_by_key(closeness) else { continue };
        let hindrance = match closeness(&entry) {
            _ if is_in_cascade(event) => Some("it is part of a cascade".to_owned()),
            (false, ..) => Some(format!("its error is not {:?}", entry.excuse.error)),
            (_, false, _) => Some(format!("the entry is not for the row {row:?}; --row names the row")),
            (.., false) => Some(format!("the entry expired on {}", entry.expires)),
            _ => None,
        };
        event.excused = hindrance.is_none();
        let place = format!("{}:{}", file.path.display(), entry.line);
        remarks.push(match hindrance {
            None => format!("{test} is excused by {place} until {} ({})", entry.expires, entry.ticket),
            Some(hindrance) => format!("{test} is not excused by {place}: {hindrance}"),
        });
    }
    remarks
}

/// Whether each of a family's jobs has failures in its tests, and all of them are excused.
pub fn is_excused(family: &Family, report: &Report) -> bool {
    let is_own = |event: &&Event| {
        let test = event.test.as_deref().map(test_function);
        is_failure(event) && family.tests.iter().any(|own| Some(own.as_str()) == test)
    };
    !family.cascade
        && family.members.iter().all(|&job| {
            let mut own = report.jobs[job].events.iter().filter(is_own).peekable();
            own.peek().is_some() && own.all(|event| event.excused)
        })
}
