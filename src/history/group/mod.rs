//! Sorts every failure into a group with the others of the same cause.

mod cascades;
mod machines;
mod members;
mod sighting;
mod signature;
mod sorter;
mod steps;

use firstfault_report::Event;

use self::signature::Signature;
pub(super) use self::{
    members::{Group, merge_by},
    sighting::{Sighting, is_infrastructure},
    signature::{Shape, general, without_class_parameters},
};
use super::record::Record;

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

/// The id under which a failure outside a cascade is filed. It is one of its family's ids.
pub fn family_id(event: &Event) -> String {
    Signature::of(event).id()
}
