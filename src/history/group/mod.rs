//! Sorts every failure into a group with the others of the same cause.

mod cascades;
mod machines;
mod signature;
mod sorter;
mod steps;

use std::{cmp::Reverse, collections::BTreeMap};

use firstfault_engine::classify::test_function;
use firstfault_report::{Category, Cause, Event, Kind};

use self::signature::Signature;
pub(super) use self::signature::{Shape, general, without_class_parameters};
use super::{record::Record, table::commonest};

/// One place at which a fault shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Sighting {
    pub(super) job: usize,
    /// `None` where the job's cause stands for it.
    pub(super) event: Option<usize>,
    /// Whether it took other jobs to place it.
    pub(super) inferred: bool,
}

impl Sighting {
    pub(super) fn event(self, record: &Record) -> Option<&Event> {
        record.jobs()[self.job].events.get(self.event?)
    }

    /// Where its job's log shows it.
    pub(super) fn cause(self, record: &Record) -> Option<Cause> {
        let Some(event) = self.event(record) else { return record.jobs()[self.job].cause.clone() };
        Some(Cause {
            line: event.message.as_ref().and_then(|message| message.line).or(Some(event.line)),
            text: event.message.as_ref().map(|message| message.text.to_string()).unwrap_or_default(),
            test: event.test.as_deref().map(str::to_owned),
            process: event.process.as_deref().map(str::to_owned),
        })
    }

    /// Whether it is a reason for its job's failure.
    pub(super) fn fails(self, record: &Record) -> bool {
        !record.slots[self.job].green && self.event(record).is_none_or(|event| event.status.is_failure())
    }
}

/// The sightings of one fault.
#[derive(Clone, Debug)]
pub(super) struct Group {
    pub(super) signature: Signature,
    /// Those of the groups that it has taken in.
    pub(super) merged: Vec<Signature>,
    /// By job, and then in execution order.
    pub(super) sightings: Vec<Sighting>,
}

impl Group {
    pub(super) fn new(signature: Signature, mut sightings: Vec<Sighting>) -> Self {
        sightings.sort_unstable();
        Self { signature, merged: Vec::new(), sightings }
    }

    /// Makes one group of several. It is named after the one in most jobs.
    pub(super) fn union(groups: Vec<Self>) -> Option<Self> {
        let main = groups.iter().min_by_key(|it| (Reverse(it.members().count()), &it.signature))?;
        let mut all = Self::new(main.signature.clone(), Vec::new());
        for Self { signature, merged, sightings } in groups {
            all.merged.extend(merged.into_iter().chain([signature]).filter(|it| *it != all.signature));
            all.sightings.extend(sightings);
        }
        all.sightings.sort_unstable();
        Some(all)
    }

    /// Its id, and those of the groups that it has taken in.
    pub(super) fn ids(&self) -> impl Iterator<Item = String> {
        [&self.signature].into_iter().chain(&self.merged).map(Signature::id)
    }

    /// Its jobs, oldest first.
    pub(super) fn jobs(&self) -> impl Iterator<Item = usize> {
        self.members().map(|member| member[0].job)
    }

    /// The sightings in each of its jobs.
    pub(super) fn members(&self) -> impl Iterator<Item = &[Sighting]> {
        self.sightings.chunk_by(|a, b| a.job == b.job)
    }

    pub(super) fn events<'a>(&self, record: &'a Record) -> impl Iterator<Item = &'a Event> {
        self.sightings.iter().filter_map(|sighting| sighting.event(record))
    }

    /// Whether it is the reason for any job's failure, or would be but for its quarantine.
    pub(super) fn fails_jobs(&self, record: &Record) -> bool {
        self.sightings.iter().any(|sighting| sighting.fails(record)) || self.is_quarantined(record)
    }

    pub(super) fn is_quarantined(&self, record: &Record) -> bool {
        !record.quarantined.is_empty() && self.ids().any(|id| record.quarantined.contains(&id))
    }

    /// The category that it gives a job. `None` if it fails none.
    pub(super) fn category(&self, record: &Record) -> Option<Category> {
        let failing: Vec<_> = self.sightings.iter().filter(|it| it.fails(record)).collect();
        // Where it is not the job's cause, the job's category is another fault's.
        let given = failing.iter().filter_map(|it| {
            let job = &record.jobs()[it.job];
            let test = it.event(record).and_then(|event| event.test.as_deref());
            job.category.filter(|_| job.cause.as_ref().is_some_and(|cause| cause.test.as_deref() == test))
        });
        let category = match (self.signature.shape, self.signature.kind) {
            (Shape::Step(category), _) => category,
            (_, Kind::Oom) => Category::GpuOom,
            (_, Kind::GpuFault) => Category::GpuFault,
            (_, Kind::Timeout) => Category::Timeout,
            (_, kind) => {
                let otherwise = if kind == Kind::Crash { Category::Crash } else { Category::TestFailure };
                commonest(given).first().map_or(otherwise, |&(category, _)| category)
            }
        };
        (!failing.is_empty()).then_some(category)
    }
}

/// Groups all that went wrong in a record's jobs by its error. Groups that are one fault are merged later.
pub(super) fn groups(record: &Record) -> Vec<Group> {
    let (clusters, mut loose) = sorter::sort(record, cascades::clusters(record));
    for (signature, sighting) in steps::failures(record) {
        loose.entry(signature).or_default().push(sighting);
    }
    let mut groups = cascades::into_groups(clusters);
    groups.iter_mut().for_each(|group| group.sightings.sort_unstable());
    let loose = loose.into_iter().map(|(signature, sightings)| Group::new(signature, sightings));
    groups.extend(machines::join(record, loose.collect()));
    groups
}

/// Merges the groups that have the same key, where those are `one_fault`.
pub(super) fn merge_by<K: Ord>(
    groups: Vec<Group>,
    key: impl Fn(&Group) -> Option<K>,
    one_fault: impl Fn(&K, &[Group]) -> bool,
) -> Vec<Group> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    groups.into_iter().for_each(|group| alike.entry(key(&group)).or_default().push(group));
    let merge = |(key, groups): (Option<K>, Vec<Group>)| match key {
        Some(key) if groups.len() > 1 && one_fault(&key, &groups) => Vec::from_iter(Group::union(groups)),
        _ => groups,
    };
    alike.into_iter().flat_map(merge).collect()
}

/// The id under which a failure outside a cascade is filed. It is one of its family's ids.
pub fn family_id(event: &Event) -> String {
    Signature::of(event).id()
}

pub(super) fn is_infrastructure(category: Category) -> bool {
    matches!(category, Category::Network | Category::DiskFull | Category::RunnerLost)
}

fn function(event: &Event) -> Option<&str> {
    event.test.as_deref().map(test_function)
}

/// Whether an event's own log has its error.
fn is_stated(event: &Event) -> bool {
    event.kind != Kind::Unknown && event.message.as_ref().is_some_and(|message| message.line.is_some())
}
