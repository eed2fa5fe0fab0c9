//! A group of failures, and how groups become one.

use std::{cmp::Reverse, collections::BTreeMap};

use firstfault_report::{Category, Event, Kind};

use super::{
    sighting::Sighting,
    signature::{Shape, Signature},
};
use crate::history::{record::Record, table::commonest};

/// The sightings of one fault.
#[derive(Clone, Debug)]
pub(in crate::history) struct Group {
    pub(in crate::history) signature: Signature,
    /// Those of the groups that it has taken in.
    pub(in crate::history) merged: Vec<Signature>,
    /// By job, and then in execution order.
    pub(in crate::history) sightings: Vec<Sighting>,
}

impl Group {
    pub(in crate::history) fn new(signature: Signature, mut sightings: Vec<Sighting>) -> Self {
        sightings.sort_unstable();
        Self { signature, merged: Vec::new(), sightings }
    }

    /// Makes one group of several. It is named after the one in most jobs.
    pub(in crate::history) fn union(groups: Vec<Self>) -> Option<Self> {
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
    pub(in crate::history) fn ids(&self) -> impl Iterator<Item = String> {
        [&self.signature].into_iter().chain(&self.merged).map(Signature::id)
    }

    /// Its jobs, oldest first.
    pub(in crate::history) fn jobs(&self) -> impl Iterator<Item = usize> {
        self.members().map(|member| member[0].job)
    }

    /// The sightings in each of its jobs.
    pub(in crate::history) fn members(&self) -> impl Iterator<Item = &[Sighting]> {
        self.sightings.chunk_by(|a, b| a.job == b.job)
    }

    pub(in crate::history) fn events<'a>(&self, record: &'a Record) -> impl Iterator<Item = &'a Event> {
        self.sightings.iter().filter_map(|sighting| sighting.event(record))
    }

    /// Whether it is the reason for any job's failure, or would be but for its quarantine.
    pub(in crate::history) fn fails_jobs(&self, record: &Record) -> bool {
        self.sightings.iter().any(|sighting| sighting.fails(record)) || self.is_quarantined(record)
    }

    pub(in crate::history) fn is_quarantined(&self, record: &Record) -> bool {
        !record.quarantined.is_empty() && self.ids().any(|id| record.quarantined.contains(&id))
    }

    /// The category that it gives a job. `None` if it fails none.
    pub(in crate::history) fn category(&self, record: &Record) -> Option<Category> {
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

/// Merges the groups that have the same key, where those are `one_fault`.
pub(in crate::history) fn merge_by<K: Ord>(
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
