//! Changes of packages, drivers and images, which break jobs while the code stays the same.

use firstfault_report::{VersionChange, plural};
use rustc_hash::{FxHashMap, FxHashSet};

use super::trials::{Seen, Trial};
use crate::{
    filled::filled,
    history::record::{Inventory, MACHINE, Record},
};

/// How many rows' first failures are tried for a last good log.
const ROWS_TRIED: usize = 16;

/// A package and two of its versions, as numbers.
#[derive(Clone, Copy)]
struct Update {
    package: u32,
    from: u32,
    to: u32,
}

impl Update {
    fn between<'a>(old: &'a Inventory, new: &'a Inventory) -> impl Iterator<Item = Self> + 'a {
        let update = |&(package, to): &(u32, u32)| Some(Self { package, from: old.version(package)?, to });
        new.versions.iter().filter_map(update).filter(|it| it.from != it.to)
    }

    fn named(self, record: &Record) -> VersionChange {
        let name = |id| record.packages.name(id).to_owned();
        filled!(VersionChange { name: name(self.package), from: name(self.from), to: name(self.to) })
    }

    fn is_of_machine(self, record: &Record) -> bool {
        MACHINE.contains(&record.packages.name(self.package))
    }
}

fn inventory(record: &Record, job: usize) -> Option<&Inventory> {
    record.slots[job].inventory.as_deref()
}

/// Whether a pass had other versions than a failure. If its log is unread, the row's next speaks for the machine.
pub(super) fn differs(record: &Record, failed: usize, passed: usize) -> bool {
    let row = record.slots[passed].row;
    let next = record.slots[passed..].iter().position(|slot| slot.row == row && slot.inventory.is_some());
    let logs = inventory(record, failed).zip(next.and_then(|after| inventory(record, passed + after)));
    logs.is_some_and(|(old, new)| {
        Update::between(old, new).any(|it| next == Some(0) || it.is_of_machine(record))
    })
}

/// The versions that changed between a fault's last good job and its first bad one from `start` on, and that
/// line up with it: no failure has the old one, and unless it `is_flaky`, no pass before its end has the new.
pub(super) fn changes(record: &Record, trials: &[Trial], start: usize, is_flaky: bool) -> Vec<VersionChange> {
    let mut rows = FxHashSet::default();
    let hits = trials
        .iter()
        .enumerate()
        .filter(|(_, it)| it.is_hit() && it.job() >= start && inventory(record, it.job()).is_some());
    let firsts = hits.clone().filter(|(_, it)| rows.insert(record.slots[it.job()].row)).take(ROWS_TRIED);
    let mut pairs =
        firsts.filter_map(|(at, hit)| Some((last_good(record, &trials[..at], hit.job())?, hit.job())));
    let (Some((good, bad)), Some((_, end))) = (pairs.next(), hits.clone().next_back()) else {
        return Vec::new();
    };
    let Some((old, new)) = inventory(record, good).zip(inventory(record, bad)) else { return Vec::new() };
    let logs = || trials.iter().filter_map(|trial| Some((trial, inventory(record, trial.job())?)));
    let lines_up = |update: &Update| {
        logs().all(|(trial, inventory)| match (trial.seen, inventory.version(update.package)) {
            (Seen::Hit, version) => trial.job() < start || version != Some(update.from),
            (Seen::Clean, version) => is_flaky || trial.job() > end.job() || version != Some(update.to),
            (Seen::Absent, _) => true,
        })
    };
    // The project's own package has a new version at every commit.
    let follows_the_code = |update: &Update| {
        let mut by_commit = FxHashMap::default();
        for (trial, inventory) in logs() {
            by_commit
                .extend(inventory.version(update.package).map(|it| (&record.jobs()[trial.job()].commit, it)));
        }
        record.jobs()[good].commit != record.jobs()[bad].commit
            && by_commit.len() > 2
            && by_commit.values().collect::<FxHashSet<_>>().len() == by_commit.len()
    };
    let updates = Update::between(old, new).filter(|it| lines_up(it) && !follows_the_code(it));
    let mut changes: Vec<_> = updates.map(|it| it.named(record)).collect();
    // Hosted images change every week, so they are the least likely cause.
    changes.sort_by_key(|it| (it.name != MACHINE[0], it.name == MACHINE[1], it.name.clone()));
    changes
}

/// The newest clean log before a job on its row, unless an unread pass of another commit lies between them.
/// Another branch may bring versions of its own, so the default branch comes first.
fn last_good(record: &Record, earlier: &[Trial], bad: usize) -> Option<usize> {
    let slots = &record.slots;
    let passes =
        earlier.iter().rev().filter(|it| it.seen != Seen::Hit && slots[it.job()].row == slots[bad].row);
    let passes = passes.map(Trial::job);
    let has_log =
        |&job: &usize| inventory(record, job).is_some_and(|inventory| !inventory.versions.is_empty());
    let mut on_default = passes.clone().filter(|&job| slots[job].code.commit.is_some()).peekable();
    let Some(&newest) = on_default.peek() else { return passes.take(1).find(has_log) };
    let commit = slots[newest].code.commit;
    // If the commit that failed had passed, something else changed, however long ago the last log is.
    let is_recent = |&job: &usize| slots[job].code.commit == commit || commit == slots[bad].code.commit;
    on_default.take_while(is_recent).find(has_log)
}

/// A version with which every job fails, while another, in use at the same time, passes. That is how a gradual
/// roll-out or a roll-back looks. Returns the change, and the evidence in words.
pub(super) fn culprit(record: &Record, trials: &[Trial]) -> Option<(VersionChange, String)> {
    let logs = |seen| {
        trials
            .iter()
            .filter(move |it| it.seen == seen)
            .filter_map(|it| Some((it.job(), inventory(record, it.job())?)))
    };
    let hits: Vec<_> = logs(Seen::Hit).collect();
    let &[(first, inventory), _, .., (last, _)] = &hits[..] else { return None };
    let suspect = |&(package, bad): &(u32, u32)| {
        hits.iter().all(|(_, inventory)| inventory.version(package) == Some(bad)).then_some(())?;
        let mut passes = FxHashMap::<_, Vec<_>>::default();
        for (job, inventory) in logs(Seen::Clean) {
            passes.entry(inventory.version(package)).or_default().push(job);
            inventory.version(package).is_none_or(|version| version != bad).then_some(())?;
        }
        let overlapping =
            passes.iter().filter(|(_, jobs)| jobs.first() < Some(&last) && jobs.last() > Some(&first));
        let named = overlapping
            .filter_map(|(good, jobs)| Some((jobs.len(), record.packages.name((*good)?), (*good)?)));
        let (passes, _, from) = named.max()?;
        let update = Update { package, from, to: bad };
        // A branch's own package has one version in all its jobs, too.
        let spans_commits =
            hits.iter().any(|&(job, _)| record.jobs()[job].commit != record.jobs()[first].commit);
        let spans_branches = hits.iter().any(|&(job, _)| record.slots[job].code.commit.is_some());
        (update.is_of_machine(record) || spans_commits && spans_branches)
            .then(|| (update.named(record), passes))
    };
    let (change, passes) =
        inventory.versions.iter().filter_map(suspect).min_by_key(|(it, _)| it.name.clone())?;
    let VersionChange { name, from, to, .. } = &change;
    let logs = plural(hits.len(), "log");
    let evidence = format!("It failed in all {logs} with {name} {to}, and in none of {passes} with {from}.");
    Some((change, evidence))
}

/// `driver 580.1 to 590.2, numpy 2.1 to 2.2 and 4 more`.
pub(in crate::history) fn in_words(changes: &[VersionChange]) -> Option<String> {
    const NAMED: usize = 3;
    let named: Vec<_> =
        changes.iter().take(NAMED).map(|it| format!("{} {} to {}", it.name, it.from, it.to)).collect();
    match changes.len() {
        0 => None,
        1..=NAMED => Some(named.join(", ")),
        count => Some(format!("{} and {} more", named.join(", "), count - NAMED)),
    }
}
