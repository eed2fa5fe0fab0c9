//! Sorts every failure into a group with the others of the same cause.

mod cascades;
mod signature;
mod sorter;
mod steps;

use std::collections::BTreeMap;

use firstfault_engine::classify::test_function;
use firstfault_report::{Category, Event, Kind};

pub(super) use self::signature::Shape;
use self::signature::Signature;
use super::{survey::Survey, table::commonest};

/// This many tests that always fail together, and alike, have one cause.
const BROKEN_TOGETHER: usize = 5;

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
    pub(super) fn event(self, survey: &Survey) -> Option<&Event> {
        survey.jobs()[self.job].events.get(self.event?)
    }

    /// Whether it is a reason for its job's failure.
    pub(super) fn fails(self, survey: &Survey) -> bool {
        !survey.slots[self.job].green && self.event(survey).is_none_or(|event| event.status.is_failure())
    }
}

/// The sightings of one fault.
#[derive(Debug)]
pub(super) struct Group {
    pub(super) signature: Signature,
    /// By job, and then in execution order.
    pub(super) sightings: Vec<Sighting>,
}

impl Group {
    /// The sightings in each of its jobs.
    pub(super) fn members(&self) -> impl Iterator<Item = &[Sighting]> {
        self.sightings.chunk_by(|a, b| a.job == b.job)
    }

    pub(super) fn events<'a>(&self, survey: &'a Survey) -> impl Iterator<Item = &'a Event> {
        self.sightings.iter().filter_map(|sighting| sighting.event(survey))
    }

    /// Whether it is the reason for any job's failure.
    pub(super) fn fails_jobs(&self, survey: &Survey) -> bool {
        self.sightings.iter().any(|sighting| sighting.fails(survey))
    }

    /// The category that it gives a job. `None` if it fails none.
    pub(super) fn category(&self, survey: &Survey) -> Option<Category> {
        let failing: Vec<_> = self.sightings.iter().filter(|it| it.fails(survey)).collect();
        // Where it is not the job's cause, the job's category is another fault's.
        let given = failing.iter().filter_map(|it| {
            let job = &survey.jobs()[it.job];
            let test = it.event(survey).and_then(|event| event.test.as_deref());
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

/// Groups all that went wrong in a survey's jobs.
pub(super) fn groups(survey: &Survey) -> Vec<Group> {
    let (clusters, mut loose) = sorter::sort(survey, cascades::clusters(survey));
    for (signature, sighting) in steps::failures(survey) {
        loose.entry(signature).or_default().push(sighting);
    }
    let mut groups = cascades::into_groups(clusters);
    groups.extend(join_broken_together(loose));
    groups.iter_mut().for_each(|group| group.sightings.sort_unstable());
    groups
}

fn join_broken_together(loose: BTreeMap<Signature, Vec<Sighting>>) -> Vec<Group> {
    let mut alike = BTreeMap::<_, Vec<Group>>::new();
    for (signature, mut sightings) in loose {
        sightings.sort_unstable();
        let group = Group { signature, sightings };
        let jobs: Vec<_> = group.members().map(|member| member[0].job).collect();
        alike
            .entry((group.signature.shape, group.signature.kind, group.signature.error.clone(), jobs))
            .or_default()
            .push(group);
    }
    let join = |mut groups: Vec<Group>| {
        if groups.len() >= BROKEN_TOGETHER {
            let rest = groups.split_off(1);
            groups[0].sightings.extend(rest.into_iter().flat_map(|group| group.sightings));
        }
        groups
    };
    alike.into_values().flat_map(join).collect()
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
