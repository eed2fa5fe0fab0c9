//! Decides which families may be quarantined, and words their entries as narrowly as their failures allow.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use firstfault_dashboards::safe;
use firstfault_engine::classify::test_function;
use firstfault_report::{
    Event, Family, Job, Nature, Report, Scope, Standing, State, Status,
    answer::{Excuse, Proposal, QuarantineProposals},
    short_sha,
};

use super::{
    File,
    matching::{distinct, failures, stated_error},
    pattern,
};
use crate::{
    filled::filled,
    history::{self, family_id},
};

const SUSPECTS_NAMED: usize = 3;

/// The families in tests that still strike, and that the file lacks.
pub fn proposals(report: &Report, file: &File) -> QuarantineProposals {
    let is_open = |family: &&Family| {
        matches!(family.standing, Some(Standing::Blocking | Standing::Backlog | Standing::Intermittent))
            && !family.tests.is_empty()
            && family.ids().all(|id| file.entry_for(id).is_none())
    };
    let proposals = report.families.iter().filter(is_open).map(|family| proposal(family, report)).collect();
    filled!(QuarantineProposals { proposals })
}

/// The family with this id, or else those in which this test fails.
pub fn families_named<'a>(name: &str, report: &'a Report) -> Result<Vec<&'a Family>> {
    let id = name.to_ascii_lowercase();
    let by_id: Vec<_> = report.families.iter().filter(|family| family.has_id(&id)).collect();
    let is_named = |test: &str| {
        let function = test_function(test);
        [test, function, function.rsplit("::").next().unwrap_or(function)].contains(&name)
    };
    let has_test = |family: &&Family| {
        failures(family, &report.jobs).any(|(_, it)| it.test.as_deref().is_some_and(is_named))
    };
    match by_id.len() {
        0 => match Vec::from_iter(report.families.iter().filter(has_test)) {
            none if none.is_empty() => {
                bail!(
                    "{name} is no family's id, and no test that failed; `firstfault quarantine propose` lists them"
                )
            }
            families => Ok(families),
        },
        1 => Ok(by_id),
        _ => bail!(history::Error::AmbiguousFamily(name.to_owned())),
    }
}

/// A family's entries, or the reason why it gets none.
pub fn proposal(family: &Family, report: &Report) -> Proposal {
    let mut proposal = filled!(Proposal {
        family: family.id.clone(),
        title: family.title.clone(),
        evidence: family.reason.clone(),
        rate: family.rate,
        owners: family.owners.clone(),
    });
    match harm(family).or_else(|| doubt(family)).map_or_else(|| excuses(family, report), Err) {
        Ok(excuses) => proposal.excuses = excuses,
        Err(refusal) => proposal.refusal = Some(refusal),
    }
    proposal
}

/// The bug that excusing a family would hide, and where to look for it.
pub(super) fn harm(family: &Family) -> Option<String> {
    if family.cascade {
        let suspects: Vec<_> =
            family.suspects.iter().take(SUSPECTS_NAMED).map(|it| it.test.as_str()).collect();
        let suspects = match suspects[..] {
            [] => String::new(),
            _ => format!(" The suspects are {}.", suspects.join(", ")),
        };
        return Some(format!(
            "It is a cascade: the tests that fail are its victims, and others would fail in their place.{suspects} \
             To find the guilty tests, run: firstfault reproduce {} -- COMMAND",
            family.id
        ));
    }
    (family.nature == Nature::Regression).then(|| {
        let since = family.first_bad.as_deref().map(|sha| format!(" It began at {}.", short_sha(sha)));
        let since = since.unwrap_or_default();
        format!("It is a regression, which needs a fix or a revert.{since} {}", family.reason)
    })
}

/// Why a quarantine would be a guess, or is not needed.
fn doubt(family: &Family) -> Option<String> {
    let because = |claim: &str, evidence: Option<&String>| {
        Some(evidence.map_or_else(|| claim.to_owned(), |evidence| format!("{claim} {evidence}")))
    };
    let sick_runner = family.runner.as_ref().filter(|runner| runner.drain);
    match (family.state, family.nature) {
        _ if family.tests.is_empty() => {
            because("It fails jobs outside any test, so only a re-run can help.", None)
        }
        (State::Fixed, _) => because("It is fixed.", family.state_reason.as_ref()),
        (State::Silenced, _) => because("Its tests no longer run.", None),
        (_, Nature::Background) => because("It fails no job.", Some(&family.reason)),
        (_, Nature::Unknown) => because("Nothing shows yet that it is flaky.", Some(&family.reason)),
        _ if family.scope == Some(Scope::Branch) => because("The default branch does not have it.", None),
        _ if sick_runner.is_some() => {
            because("Take its runner out of service instead.", Some(&family.reason))
        }
        _ => None,
    }
}

fn excuses(family: &Family, report: &Report) -> Result<Vec<Excuse>, String> {
    let mut by_error = BTreeMap::<_, Vec<_>>::new();
    for (job, event) in failures(family, &report.jobs).filter(|(_, event)| stated_error(event).is_some()) {
        by_error.entry(family_id(event)).or_default().push((job, event));
    }
    if by_error.is_empty() {
        return Err("No log shows it failing a job with its error, and an entry needs the error.".to_owned());
    }
    if by_error.values().flatten().any(|&(job, event)| ends_its_process(job, event)) {
        return Err(
            "It kills the process that runs the other tests too, so only a re-run can help.".to_owned()
        );
    }
    let excuses: Vec<_> = by_error.into_iter().map(|(id, failures)| excuse(id, &failures, report)).collect();
    match excuses.iter().all(|excuse| pattern::is_telling(&excuse.error)) {
        true => Ok(excuses),
        false => Err("Its errors have too few words in common to be told from any other.".to_owned()),
    }
}

fn runner<'a>(job: &'a Job, event: &Event) -> Option<&'a str> {
    Some(&job.sessions.get(event.session? as usize)?.runner)
}

fn ends_its_process(job: &Job, event: &Event) -> bool {
    event.status == Status::Died && !matches!(runner(job, event), Some("ctest" | "nextest"))
}

fn excuse(id: String, failures: &[(&Job, &Event)], report: &Report) -> Excuse {
    // A row may have been renamed since it failed.
    let row_name = |job: &Job| report.rows.iter().find(|row| row.id == job.row).map(|row| row.name.as_str());
    let errors: Vec<_> =
        failures.iter().filter_map(|(_, event)| stated_error(event)).map(safe::masked).collect();
    let runners = distinct(failures.iter().filter_map(|(job, event)| runner(job, event)));
    filled!(Excuse {
        family: id,
        runner: <[_; 1]>::try_from(runners).ok().map(|[runner]| runner),
        tests: distinct(failures.iter().filter_map(|(_, event)| event.test.as_deref()).map(test_function)),
        error: pattern::fitting(errors.iter().map(AsRef::as_ref)),
        rows: distinct(failures.iter().map(|(job, _)| row_name(job).unwrap_or(&job.name))),
    })
}
