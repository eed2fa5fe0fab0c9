//! Says what has become of each entry.

use firstfault_report::{
    Family, Outcome, Report, Scope, State,
    answer::{CheckedEntry, EntryState, QuarantineCheck},
    plural,
};
use jiff::civil::Date;

use super::{
    Entry, File,
    matching::{distinct, failures, has_failure, has_row},
    propose::harm,
};
use crate::filled::filled;

pub fn check(file: &File, report: &Report, today: Date) -> QuarantineCheck {
    let mut entries: Vec<_> = file.entries.iter().map(|entry| checked(entry, report, today)).collect();
    entries.sort_by_key(|entry| entry.state);
    filled!(QuarantineCheck { file: file.path.display().to_string(), entries })
}

fn checked(entry: &Entry, report: &Report, today: Date) -> CheckedEntry {
    let Entry { line, excuse, owner, ticket, expires } = entry.clone();
    let struck = report.jobs.iter().filter(|job| job.events.iter().any(|event| has_failure(&excuse, event)));
    let (inside, outside): (Vec<_>, Vec<_>) = struck.partition(|job| has_row(&excuse, &job.name));
    let rows = report.rows.iter().filter(|row| outside.iter().any(|job| job.row == row.id));
    let (state, reason) = state(entry, report, today);
    let excused_jobs = inside.iter().filter(|job| job.outcome == Outcome::Passed).count() as u32;
    let other_rows = distinct(rows.map(|row| row.name.as_str()).filter(|name| !has_row(&excuse, name)));
    filled!(CheckedEntry { state, reason, excused_jobs, other_rows, line, excuse, expires, owner, ticket })
}

fn state(entry: &Entry, report: &Report, today: Date) -> (EntryState, String) {
    let own = report.families.iter().find(|family| family.has_id(&entry.excuse.family));
    let is_in_force = entry.is_in_force(today);
    if let Some(harm) = hidden_bug(entry, report).filter(|_| is_in_force) {
        return (EntryState::Harmful, format!("Delete the entry. {harm}"));
    }
    let evidence =
        own.and_then(|family| family.state_reason.as_deref()).map(|it| format!(" {it}")).unwrap_or_default();
    match own {
        Some(Family { state: State::Fixed, .. }) => {
            (EntryState::Fixed, format!("Delete the entry.{evidence}"))
        }
        Some(Family { state: State::Silenced, .. }) => {
            (EntryState::Silenced, format!("Let its tests run again, or delete the entry.{evidence}"))
        }
        _ if !is_in_force => {
            let advice = "Fix the test, or review the entry and move its date.";
            (
                EntryState::Lapsed,
                format!("It has excused nothing since {}. {advice}{evidence}", entry.expires),
            )
        }
        Some(Family { rate, .. }) => {
            let rate =
                format!("It is in {} of {} that could have shown it.", rate.hits, plural(rate.of, "job"));
            (EntryState::Holds, rate + &evidence)
        }
        None => {
            let advice = "Proving a fix takes its failures too: try an earlier --since, and --green all.";
            (EntryState::Unseen, format!("No log that was read has it. {advice}"))
        }
    }
}

/// An entry can be written by hand, so this goes by what it matches as well as by the family that it names.
fn hidden_bug(entry: &Entry, report: &Report) -> Option<String> {
    let excuse = &entry.excuse;
    let is_covered = |family: &Family| {
        family.has_id(&excuse.family)
            || failures(family, &report.jobs)
                .any(|(job, it)| has_row(excuse, &job.name) && has_failure(excuse, it))
    };
    let lasts = |family: &&Family| {
        matches!(family.state, State::Active | State::Quiet) && family.scope != Some(Scope::Branch)
    };
    report.families.iter().filter(lasts).find_map(|family| harm(family).filter(|_| is_covered(family)))
}
