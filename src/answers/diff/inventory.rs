//! The versions and the tests that two logs list.

use std::collections::{BTreeMap, BTreeSet};

use firstfault_engine::log::{Facts, Session, Turnout};
use firstfault_report::{
    Counts,
    answer::{Diff, Versions},
    plural,
};

use crate::filled::filled;

/// Fills in a diff's versions and tests, and notes what cannot be compared.
pub(super) fn compare(diff: &mut Diff, own: &Facts, green: &Facts) {
    diff.versions = version_changes(own, green);
    if green.sessions.is_empty() && own.sessions.is_empty() {
        return;
    } else if own.sessions.is_empty() {
        return diff.notes.push("This job ran no tests, and the green one did.".to_owned());
    }
    let (now, before) = (tests(own), tests(green));
    let only = |these: &BTreeSet<&str>, those| these.difference(those).map(|&it| it.to_owned()).collect();
    let ran_all = own.sessions.len() >= green.sessions.len() && own.sessions.iter().all(ran_to_its_end);
    if green.sessions.iter().all(names_passes) {
        diff.new_tests = only(&now, &before);
    }
    if !own.sessions.iter().chain(&green.sessions).all(names_passes) {
        let [now, before] = [own, green].map(|it| it.sessions.iter().map(size).sum::<u64>());
        diff.notes.push(format!(
            "A log does not name its passing tests. This job has {}, and the green one {before}.",
            plural(now, "test")
        ));
    } else if ran_all {
        diff.gone_tests = only(&before, &now);
    } else if !before.is_subset(&now) {
        let unreached = plural(before.difference(&now).count(), "test");
        diff.notes.push(format!("This job stopped early, and did not reach {unreached} of the green one."));
    }
}

fn version_changes(own: &Facts, green: &Facts) -> Vec<Versions> {
    let (now, before) = (versions(own), versions(green));
    // A job that stopped before its tests may not have installed everything yet.
    let installed_all = !own.sessions.is_empty() || own.steps.iter().all(|step| !step.failed());
    let names: BTreeSet<_> = now.keys().chain(before.keys().filter(|_| installed_all)).collect();
    let change = |&name: &&str| {
        let [from, to] = [&before, &now].map(|versions| versions.get(name).map(|&it| it.to_owned()));
        (from != to).then(|| filled!(Versions { name: name.to_owned(), from, to }))
    };
    let mut changes: Vec<_> = names.into_iter().filter_map(change).collect();
    changes.sort_by_key(|change| (change.to.is_none(), change.from.is_none()));
    changes
}

fn versions(facts: &Facts) -> BTreeMap<&str, &str> {
    let platform = &facts.platform;
    let machine =
        [("GPU", &platform.gpu), ("GPU driver", &platform.driver), ("runner image", &platform.image)];
    let machine = machine.into_iter().filter_map(|(name, version)| Some((name, version.as_deref()?)));
    facts.versions.iter().map(|(name, version)| (&**name, &**version)).chain(machine).collect()
}

fn tests(facts: &Facts) -> BTreeSet<&str> {
    facts.sessions.iter().flat_map(|session| session.order.iter()).map(|reached| reached.test).collect()
}

fn names_passes(session: &Session) -> bool {
    session.counts.passed == 0 || session.order.iter().any(|reached| reached.turnout == Turnout::Passed)
}

fn reached(session: &Session) -> u64 {
    let Counts { passed, failed, errors, skipped, xfailed, xpassed, .. } = session.counts;
    [passed, failed, errors, skipped, xfailed, xpassed].map(u64::from).iter().sum()
}

fn size(session: &Session) -> u64 {
    session.planned.map_or_else(|| reached(session), u64::from)
}

fn ran_to_its_end(session: &Session) -> bool {
    session.finished && reached(session) >= size(session)
}
