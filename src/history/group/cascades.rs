//! Gathers cascades into families by their victims, and recognises their fragments in other jobs.

use std::{cmp::Reverse, collections::BTreeMap};

use firstfault_report::{Event, Kind, Role, Status};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    members::Group,
    sighting::{Sighting, function, is_stated},
    signature::{Shape, Signature, general},
};
use crate::history::{record::Record, table::commonest};

/// With fewer cascades than this, victims of their own may be an accident of test order.
const ESTABLISHED: usize = 3;

/// How many of each cascade's errors are read to name its family.
const ERRORS_SAMPLED: usize = 16;

/// The cascades that share victims.
#[derive(Debug, Default)]
pub(super) struct Cluster<'a> {
    pub(super) kind: Kind,
    pub(super) error: String,
    pub(super) sightings: Vec<Sighting>,
    pub(super) rows: FxHashSet<u32>,
    /// For each test function, the cascades in which it fell.
    pub(super) victims: FxHashMap<&'a str, usize>,
    /// The victims whose error some log states.
    pub(super) proven: FxHashSet<&'a str>,
    incidents: usize,
    errors: Vec<&'a str>,
}

/// The families of the cascades that the engine found. Deaths are left for the caller to place.
pub(super) fn clusters(record: &Record) -> Vec<Cluster<'_>> {
    let (unknown, known): (Vec<_>, Vec<_>) =
        incidents(record).into_iter().partition(|it| it.kind == Kind::Unknown);
    let mut clusters = by_error(by_victims(known));
    let mut strays = Vec::new();
    for mut incident in unknown {
        let shared = |cluster: &Cluster<'_>| {
            incident.victims.keys().filter(|test| cluster.victims.contains_key(*test)).count()
        };
        match clusters.iter_mut().filter(|cluster| shared(cluster) > 0).max_by_key(|cluster| shared(cluster))
        {
            Some(cluster) => {
                incident.sightings.iter_mut().for_each(|sighting| sighting.inferred = true);
                cluster.absorb(incident);
            }
            None => strays.push(incident),
        }
    }
    clusters.extend(by_error(by_victims(strays)));
    clusters
}

/// Each cascade, as a cluster of one.
fn incidents(record: &Record) -> Vec<Cluster<'_>> {
    let mut incidents = Vec::<Cluster<'_>>::new();
    for (job, slot) in record.slots.iter().enumerate() {
        let mut by_process = FxHashMap::default();
        for (index, event) in record.jobs()[job].events.iter().enumerate() {
            let process = (event.session, &event.worker);
            if event.role == Role::Onset {
                by_process.insert(process, incidents.len());
                let rows = [slot.row].into_iter().collect();
                incidents.push(Cluster { kind: event.kind, rows, incidents: 1, ..Cluster::default() });
            }
            if let (Role::Onset | Role::Victim, Some(&incident)) = (event.role, by_process.get(&process)) {
                incidents[incident]
                    .add(Sighting { job, event: Some(index), inferred: event.inferred }, event);
            }
        }
    }
    incidents
}

fn by_victims(incidents: Vec<Cluster<'_>>) -> Vec<Cluster<'_>> {
    let mut clusters = Vec::<Cluster<'_>>::new();
    for incident in incidents {
        let overlaps = |other: &mut Cluster<'_>| {
            other.kind == incident.kind
                && incident.victims.keys().any(|test| other.victims.contains_key(test))
        };
        let related: Vec<_> = clusters.extract_if(.., overlaps).collect();
        clusters.extend(related.into_iter().chain([incident]).reduce(|mut all, next| {
            all.absorb(next);
            all
        }));
    }
    clusters
}

/// Names each cluster by its commonest error, and folds small ones into the largest of that name.
fn by_error(mut clusters: Vec<Cluster<'_>>) -> Vec<Cluster<'_>> {
    clusters.sort_by_key(|cluster| Reverse(cluster.incidents));
    let mut named = Vec::<Cluster<'_>>::new();
    for mut cluster in clusters {
        let mut counts = BTreeMap::new();
        for (text, count) in commonest(std::mem::take(&mut cluster.errors)) {
            *counts.entry(general(text)).or_insert(0) += count;
        }
        cluster.error =
            counts.into_iter().max_by_key(|&(_, count)| count).map(|(error, _)| error).unwrap_or_default();
        match named.iter_mut().find(|other| (other.kind, &other.error) == (cluster.kind, &cluster.error)) {
            Some(largest) if cluster.incidents < ESTABLISHED => largest.absorb(cluster),
            _ => named.push(cluster),
        }
    }
    named
}

impl<'a> Cluster<'a> {
    fn add(&mut self, sighting: Sighting, event: &'a Event) {
        self.sightings.push(sighting);
        let stated = event.message.as_ref().filter(|_| is_stated(event));
        if let Some(test) = function(event) {
            self.victims.insert(test, 1);
            self.proven.extend(stated.map(|_| test));
        }
        // An xfail's reason is its author's words, and not the error.
        if event.kind == self.kind && event.status != Status::Xfailed && self.errors.len() < ERRORS_SAMPLED {
            self.errors.extend(event.message.as_ref().map(|message| &*message.text));
        }
    }

    fn absorb(&mut self, other: Self) {
        self.sightings.extend(other.sightings);
        self.rows.extend(other.rows);
        self.proven.extend(other.proven);
        self.errors.extend(other.errors);
        self.incidents += other.incidents;
        for (test, count) in other.victims {
            *self.victims.entry(test).or_default() += count;
        }
    }
}

/// Where two families have the same error, the smaller is told apart by the file with most of its victims.
pub(super) fn into_groups(clusters: Vec<Cluster<'_>>) -> Vec<Group> {
    let mut groups = Vec::<Group>::new();
    for Cluster { kind, error, sightings, victims, .. } in clusters {
        let files = commonest(victims.keys().map(|test| test.split("::").next().unwrap_or(test)));
        let sites = [""]
            .into_iter()
            .chain(files.into_iter().map(|(file, _)| file))
            .chain(victims.keys().copied().min());
        let signature = |site: &str| Signature {
            shape: Shape::Cascade,
            kind,
            site: site.to_owned(),
            error: error.clone(),
        };
        match sites.map(signature).find(|signature| groups.iter().all(|group| group.signature != *signature))
        {
            Some(signature) => groups.push(Group::new(signature, sightings)),
            None => groups.last_mut().into_iter().for_each(|last| last.sightings.extend(&sightings)),
        }
    }
    groups
}
