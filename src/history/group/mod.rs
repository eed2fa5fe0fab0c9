//! Sorts every failure into a group with the others of the same cause.

mod cascades;
mod signature;

use std::collections::BTreeMap;

use firstfault_report::{Category, Event, Job, Kind, Outcome, Role, Status};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::signature::Shape;
use self::{
    cascades::Cluster,
    signature::{Signature, general},
};
use super::{survey::Survey, table::commonest, trail::function_of};

/// A test may fail alone this often and still be taken for a cascade's only victim.
const STRAY_FAILURES: usize = 2;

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
    let mut sorter = Sorter { survey, clusters: cascades::clusters(survey), loose: BTreeMap::new() };
    let mut deaths = Vec::new();
    let mut failures = Vec::new();
    let mut hidden = Vec::new();
    for (job, Job { events, .. }) in survey.jobs().iter().enumerate() {
        for (index, event) in events.iter().enumerate() {
            let list = match (event.role, event.status) {
                (Role::Onset | Role::Victim, _) => continue,
                (Role::Terminal, _) | (_, Status::Died) => &mut deaths,
                (_, Status::Failed | Status::Error | Status::Rerun) => &mut failures,
                _ if event.is_hidden_oom() => &mut hidden,
                _ => continue,
            };
            list.push((Sighting { job, event: Some(index), inferred: event.inferred }, event));
        }
    }
    sorter.place_failures(&failures);
    sorter.place_hidden(&hidden);
    sorter.place_deaths(&deaths);
    sorter.place_steps();

    let mut groups = cascades::into_groups(sorter.clusters);
    groups.extend(join_broken_together(sorter.loose));
    groups.iter_mut().for_each(|group| group.sightings.sort_unstable());
    groups
}

type Seen<'a> = (Sighting, &'a Event);

struct Sorter<'a> {
    survey: &'a Survey,
    clusters: Vec<Cluster<'a>>,
    loose: BTreeMap<Signature, Vec<Sighting>>,
}

impl<'a> Sorter<'a> {
    fn add(&mut self, signature: Signature, sighting: Sighting) {
        self.loose.entry(signature).or_default().push(sighting);
    }

    fn attach(&mut self, cluster: usize, sighting: Sighting) {
        self.clusters[cluster].sightings.push(Sighting { inferred: true, ..sighting });
    }

    fn row(&self, sighting: Sighting) -> u32 {
        self.survey.slots[sighting.job].row
    }

    fn place_failures(&mut self, failures: &[Seen<'a>]) {
        let signatures: Vec<_> = failures.par_iter().map(|(_, event)| Signature::of(event)).collect();
        let mut jobs_by_test = FxHashMap::<_, FxHashSet<_>>::default();
        let mut stated = Vec::new();
        for ((sighting, event), signature) in failures.iter().zip(&signatures) {
            jobs_by_test.entry((function(event), event.kind)).or_default().insert(sighting.job);
            stated.extend(function(event).filter(|_| is_stated(event)).map(|test| (test, signature)));
        }
        // A failure whose text was lost is taken for the way in which its test usually fails.
        let usual: FxHashMap<_, _> = commonest(stated).into_iter().rev().map(|(pair, _)| pair).collect();
        self.reclaim_victims(&usual);
        for (&(sighting, event), own) in failures.iter().zip(&signatures) {
            let guess =
                function(event).filter(|_| !is_stated(event)).and_then(|test| usual.get(test).copied());
            let guess = guess.filter(|guess| [Kind::Unknown, guess.kind].contains(&event.kind));
            let signature = guess.unwrap_or(own);
            let alone = jobs_by_test[&(function(event), event.kind)].len();
            let cluster = self
                .clusters
                .iter()
                .position(|it| is_fragment(it, event, signature, self.row(sighting), alone));
            // In a job with a cascade, the engine has seen both and kept them apart.
            let apart = event.role == Role::Background
                || self.survey.jobs()[sighting.job].onset().is_some() && is_stated(event);
            match cluster.filter(|_| !apart) {
                Some(cluster) => self.attach(cluster, sighting),
                None => self.add(
                    signature.clone(),
                    Sighting { inferred: sighting.inferred || guess.is_some(), ..sighting },
                ),
            }
        }
    }

    /// A test with a fault of its own looks like a victim where a crash took the errors' texts.
    fn reclaim_victims(&mut self, usual: &FxHashMap<&str, &Signature>) {
        for cluster in &self.clusters {
            for &sighting in &cluster.sightings {
                let failure = sighting.event(self.survey).filter(|event| event.status.is_failure());
                let test = failure.and_then(function).filter(|test| !cluster.proven.contains(test));
                if let Some(&own) =
                    test.and_then(|test| usual.get(test)).filter(|own| own.kind != cluster.kind)
                {
                    self.loose.entry(own.clone()).or_default().push(Sighting { inferred: true, ..sighting });
                }
            }
        }
    }

    fn place_hidden(&mut self, hidden: &[Seen<'a>]) {
        let mut reasons = FxHashMap::<_, &str>::default();
        let mut counts = FxHashMap::<_, usize>::default();
        for &(sighting, event) in hidden {
            let fullest = reasons.entry(function(event)).or_default();
            let reason = event.message.as_ref().map_or("", |message| &message.text);
            *fullest = std::cmp::max_by_key(*fullest, reason, |reason| reason.len());
            *counts.entry((self.row(sighting), event.test.as_deref())).or_default() += 1;
        }
        let reasons: FxHashMap<_, _> =
            reasons.into_iter().map(|(test, reason)| (test, general(reason))).collect();
        let mut standing = FxHashMap::default();
        for &(sighting, event) in hidden {
            let key = (self.row(sighting), event.test.as_deref());
            let fell_in = |it: &Cluster<'_>| {
                it.kind == Kind::Oom && function(event).is_some_and(|test| it.victims.contains_key(test))
            };
            let cluster = self.clusters.iter().position(fell_in);
            // A victim that mostly passes on this row met the cascade, in a job where nothing else did.
            match cluster.filter(|_| !*standing.entry(key).or_insert_with(|| counts[&key] > self.passes(key)))
            {
                Some(cluster) => self.attach(cluster, sighting),
                None => {
                    let error = reasons[&function(event)].clone();
                    self.add(
                        Signature { shape: Shape::Hidden, kind: Kind::Oom, site: String::new(), error },
                        sighting,
                    );
                }
            }
        }
    }

    /// In how many of a row's logs a test passed.
    fn passes(&self, (row, test): (u32, Option<&str>)) -> usize {
        let slots = &self.survey.slots;
        test.map_or(0, |test| self.survey.passes((0..slots.len()).filter(|&job| slots[job].row == row), test))
    }

    /// A death belongs to a cascade if it mostly follows that cascade's failures, and never strikes other rows.
    /// Otherwise it is a fault of its own, even in a job where it happened to end a cascade.
    fn place_deaths(&mut self, deaths: &[Seen<'a>]) {
        let mut cluster_of_job = FxHashMap::default();
        for (index, cluster) in self.clusters.iter().enumerate() {
            cluster_of_job.extend(cluster.sightings.iter().map(|sighting| (sighting.job, index)));
        }
        let mut by_signature = BTreeMap::<_, Vec<_>>::new();
        for &(sighting, event) in deaths {
            by_signature.entry(Signature::of(event)).or_default().push(sighting);
        }
        for (signature, sightings) in by_signature {
            let after =
                commonest(sightings.iter().filter_map(|sighting| cluster_of_job.get(&sighting.job).copied()));
            let owner = after.first().filter(|&&(cluster, count)| {
                let on_its_rows = |&it: &Sighting| {
                    cluster_of_job.contains_key(&it.job)
                        || self.clusters[cluster].rows.contains(&self.row(it))
                };
                2 * count as usize >= sightings.len() && sightings.iter().all(on_its_rows)
            });
            match owner {
                Some(&(owner, _)) => {
                    for sighting in sightings {
                        self.attach(cluster_of_job.get(&sighting.job).copied().unwrap_or(owner), sighting);
                    }
                }
                None => self.loose.entry(signature).or_default().extend(sightings),
            }
        }
    }

    /// Jobs that failed for no reason among their events.
    fn place_steps(&mut self) {
        for (index, job) in self.survey.jobs().iter().enumerate() {
            let explained =
                job.events.iter().any(|event| event.status.is_failure() && event.role != Role::Background);
            let is_fault = |&category: &Category| match job.outcome {
                Outcome::Passed => false,
                Outcome::Cancelled => category == Category::Timeout || is_infrastructure(category),
                Outcome::Failed | Outcome::Unknown => category != Category::Cancelled,
            };
            let category = job.category.filter(is_fault);
            let (Some(category), Some(cause)) = (category, &job.cause) else { continue };
            if explained || job.consequence {
                continue;
            }
            let slot = &self.survey.slots[index];
            let site = match category {
                _ if is_infrastructure(category) => String::new(),
                Category::Unknown
                | Category::Other
                | Category::Timeout
                | Category::HostOom
                | Category::Crash => {
                    let name = &self.survey.places.names[slot.name as usize];
                    format!("{} {}", name.stem(), general(slot.failed_step.as_deref().unwrap_or_default()))
                }
                // The paths are gone from the error, and a compiler's complaints about two files are two faults.
                _ => file_named_in(&cause.text).to_owned(),
            };
            let kind = match category {
                Category::GpuOom => Kind::Oom,
                Category::GpuFault => Kind::GpuFault,
                Category::Crash => Kind::Crash,
                Category::Timeout => Kind::Timeout,
                _ => Kind::Failure,
            };
            // These name the runner, or whichever file happened to be written.
            let error = if matches!(category, Category::RunnerLost | Category::DiskFull) {
                String::new()
            } else {
                general(&cause.text)
            };
            let sighting = Sighting { job: index, event: None, inferred: job.inferred };
            self.add(Signature { shape: Shape::Step(category), kind, site, error }, sighting);
        }
    }
}

/// Whether a lone failure is one of a cascade that began too late in the session to claim three.
fn is_fragment(
    cluster: &Cluster<'_>,
    event: &Event,
    signature: &Signature,
    row: u32,
    jobs_alone: usize,
) -> bool {
    match function(event).and_then(|test| cluster.victims.get(test)) {
        // A test that fails alone more often than in cascades has a fault of its own.
        Some(&cascades) => {
            [cluster.kind, Kind::Unknown].contains(&signature.kind)
                && jobs_alone <= cascades.max(STRAY_FAILURES)
        }
        None => {
            let text = event.message.as_ref().map_or("", |message| &message.text);
            let alike = || {
                cluster.kind != Kind::Unknown && event.kind == cluster.kind && general(text) == cluster.error
            };
            cluster.rows.contains(&row) && jobs_alone <= STRAY_FAILURES && alike()
        }
    }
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

/// The name, without its folders, of the file in a `path/name.ext:line` reference.
fn file_named_in(text: &str) -> &str {
    let reference = text.split_whitespace().find_map(|word| {
        let (path, after) = word.rsplit(['/', '\\']).next()?.split_once([':', '('])?;
        (path.contains('.') && after.starts_with(|first: char| first.is_ascii_digit())).then_some(path)
    });
    reference.unwrap_or_default()
}

fn function(event: &Event) -> Option<&str> {
    event.test.as_deref().map(function_of)
}

/// Whether an event's own log has its error.
fn is_stated(event: &Event) -> bool {
    event.kind != Kind::Unknown && event.message.as_ref().is_some_and(|message| message.line.is_some())
}
