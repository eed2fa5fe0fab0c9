//! Places each event that is outside a cascade: with the cascade that it is a fragment of, or by its signature.

use std::{collections::BTreeMap, sync::Arc};

use firstfault_engine::log::Turnout;
use firstfault_report::{Event, Job, Kind, Role, Status};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    cascades::Cluster,
    sighting::{Sighting, function, is_stated},
    signature::{Shape, Signature, general},
};
use crate::history::{
    record::{Record, RowKind},
    table::commonest,
};

/// Any test may fail alone this often and still be taken for a cascade's only victim.
const STRAY_FAILURES: usize = 2;

/// The clusters with their fragments added, and all else by signature.
pub(super) fn sort<'a>(
    record: &'a Record,
    clusters: Vec<Cluster<'a>>,
) -> (Vec<Cluster<'a>>, BTreeMap<Signature, Vec<Sighting>>) {
    let (mut failures, mut hidden, mut deaths) = (Vec::new(), Vec::new(), Vec::new());
    for (job, Job { events, .. }) in
        record.jobs().iter().enumerate().filter(|&(job, _)| record.row_kind(job) == RowKind::Work)
    {
        for (index, event) in events.iter().enumerate() {
            let list = match (event.role, event.status) {
                (Role::Onset | Role::Victim, _) => continue,
                (Role::Terminal, _) | (_, Status::Died) => &mut deaths,
                (_, Status::Failed | Status::Error | Status::Rerun) => &mut failures,
                _ if event.excused => &mut failures,
                _ if event.is_hidden_oom() => &mut hidden,
                _ => continue,
            };
            list.push((Sighting { job, event: Some(index), inferred: event.inferred }, event));
        }
    }
    let mut sorter = Sorter { record, clusters, loose: BTreeMap::new() };
    sorter.place_failures(&failures);
    sorter.place_hidden(&hidden);
    sorter.place_deaths(&deaths);
    (sorter.clusters, sorter.loose)
}

type Seen<'a> = (Sighting, &'a Event);

struct Sorter<'a> {
    record: &'a Record,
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
        self.record.slots[sighting.job].row
    }

    fn place_failures(&mut self, failures: &[Seen<'a>]) {
        let signatures = shared_signatures(failures);
        let signed = || failures.iter().zip(signatures.iter().map(Arc::as_ref));
        // How many jobs each test failed in, and the latest. The failures come job by job.
        let mut jobs_by_test = FxHashMap::<_, (usize, Option<usize>)>::default();
        for (sighting, event) in failures {
            let (jobs, latest) = jobs_by_test.entry((function(event), event.kind)).or_default();
            *jobs += usize::from(latest.replace(sighting.job) != Some(sighting.job));
        }
        let stated = signed()
            .filter(|((_, event), _)| is_stated(event))
            .filter_map(|((_, event), signature)| Some((function(event)?, signature)));
        // A failure whose text was lost is taken for the way in which its test usually fails.
        let usual: FxHashMap<_, _> = commonest(stated).into_iter().rev().map(|(pair, _)| pair).collect();
        self.reclaim_victims(&usual);
        for (&(sighting, event), own) in signed() {
            let guess =
                function(event).filter(|_| !is_stated(event)).and_then(|test| usual.get(test).copied());
            let guess = guess.filter(|guess| [Kind::Unknown, guess.kind].contains(&event.kind));
            let signature = guess.unwrap_or(own);
            let (alone, _) = jobs_by_test[&(function(event), event.kind)];
            let cluster = self
                .clusters
                .iter()
                .position(|it| is_fragment(it, event, signature, self.row(sighting), alone));
            // In a job with a cascade, the engine has seen both and kept them apart.
            let apart = event.role == Role::Background
                || self.record.slots[sighting.job].has_cascade && is_stated(event);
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
                let failure = sighting.event(self.record).filter(|event| event.status.is_failure());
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
        let (record, jobs_by_row) = (self.record, self.record.jobs_by_row());
        let passes = |(row, test): (u32, Option<&str>)| {
            test.map_or(0, |test| record.passes(jobs_by_row[row as usize].iter().copied(), test))
        };
        let mut standing = FxHashMap::default();
        for &(sighting, event) in hidden {
            let key = (self.row(sighting), event.test.as_deref());
            let fell_in = |it: &Cluster<'_>| {
                it.kind == Kind::Oom && function(event).is_some_and(|test| it.victims.contains_key(test))
            };
            let cluster = self.clusters.iter().position(fell_in);
            // A victim that mostly passes on this row met the cascade, in a job where nothing else did.
            match cluster.filter(|_| !*standing.entry(key).or_insert_with(|| counts[&key] > passes(key))) {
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

    /// A death that is no cascade's is a fault of its own, even in a job where it happened to end one.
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
            match self.owner(&sightings, &cluster_of_job) {
                Some(owner) => {
                    for sighting in sightings {
                        self.attach(cluster_of_job.get(&sighting.job).copied().unwrap_or(owner), sighting);
                    }
                }
                None => self.loose.entry(signature).or_default().extend(sightings),
            }
        }
    }

    /// The cascade that these deaths belong to. They strike none but its rows, and either mostly follow
    /// its failures, or their test has never lived through it.
    fn owner(&self, deaths: &[Sighting], cluster_of_job: &FxHashMap<usize, usize>) -> Option<usize> {
        let followed = commonest(deaths.iter().filter_map(|death| cluster_of_job.get(&death.job).copied()));
        let &(owner, times) = followed.first()?;
        let cluster = &self.clusters[owner];
        let on_its_rows = |&death: &Sighting| {
            cluster_of_job.contains_key(&death.job) || cluster.rows.contains(&self.row(death))
        };
        let mostly = 2 * times as usize >= deaths.len();
        let always = || times > 1 && self.outlives(deaths[0], cluster) == Some(false);
        (deaths.iter().all(on_its_rows) && (mostly || always())).then_some(owner)
    }

    /// Whether the test that died has ever passed after one of a cascade's onsets, if logs name its passes.
    fn outlives(&self, death: Sighting, cluster: &Cluster<'_>) -> Option<bool> {
        let test_of = |event: &Event| self.record.tests.id(event.test.as_deref()?);
        self.record.slots[death.job].inventory.as_ref().filter(|inventory| inventory.names_passes)?;
        let test = test_of(death.event(self.record)?)?;
        let passes_after = |sighting: &Sighting| {
            let onset = sighting.event(self.record).filter(|event| event.role == Role::Onset)?;
            let steps = self.record.test_order(sighting.job, onset.session? as usize)?;
            let onset = test_of(onset)?;
            let mut later = steps.steps().skip_while(|step| step.test != onset);
            Some(later.any(|step| step.test == test && step.turnout == Turnout::Passed))
        };
        Some(cluster.sightings.iter().filter_map(passes_after).any(|passed| passed))
    }
}

/// Each failure's signature. Failures are many and signatures few, so equal ones share a copy.
fn shared_signatures(failures: &[Seen<'_>]) -> Vec<Arc<Signature>> {
    let share = |known: &mut FxHashSet<Arc<Signature>>, (_, event): &Seen<'_>| {
        let signature = Signature::of(event);
        known.get(&signature).cloned().unwrap_or_else(|| {
            let shared = Arc::new(signature);
            known.insert(Arc::clone(&shared));
            shared
        })
    };
    failures.par_iter().map_init(FxHashSet::default, share).collect()
}

/// Whether a lone failure is one of a cascade that began too late in the session to claim three.
/// A test that fails alone far more often than in cascades, or on other rows, has a fault of its own.
fn is_fragment(
    cluster: &Cluster<'_>,
    event: &Event,
    signature: &Signature,
    row: u32,
    jobs_alone: usize,
) -> bool {
    let on_its_rows = cluster.rows.contains(&row);
    match function(event).and_then(|test| cluster.victims.get(test)) {
        Some(&cascades) => {
            let allowance = STRAY_FAILURES + if on_its_rows { 2 * cascades } else { 0 };
            [cluster.kind, Kind::Unknown].contains(&signature.kind) && jobs_alone <= allowance
        }
        None => {
            let text = event.message.as_ref().map_or("", |message| &message.text);
            let is_known = cluster.kind != Kind::Unknown && event.kind == cluster.kind;
            on_its_rows && is_known && jobs_alone <= STRAY_FAILURES && general(text) == cluster.error
        }
    }
}
