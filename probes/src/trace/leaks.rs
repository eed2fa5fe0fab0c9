//! Puts the cases of a parametrized test together.

use serde::Serialize;

use super::{
    entries::{Entry, Fate, Resource},
    event::{Origin, function},
};

/// What one test function left behind, over all its cases.
#[derive(Debug, Serialize)]
pub(super) struct Leak {
    /// Without its parameters.
    pub(super) test: String,
    pub(super) cases: Vec<String>,
    pub(super) resource: Resource,
    pub(super) bytes: u64,
    #[serde(flatten)]
    pub(super) origin: Origin,
}

/// The entries that have this fate, in the order of each test's first.
pub(super) fn group(entries: &[Entry], fate: Fate) -> Vec<Leak> {
    let mut leaks = Vec::<Leak>::new();
    for Entry { test, resource, bytes, origin, .. } in entries.iter().filter(|entry| entry.fate == fate) {
        match leaks.iter_mut().find(|leak| leak.test == function(test) && leak.resource == *resource) {
            Some(leak) => {
                leak.cases.push(test.clone());
                leak.bytes += bytes;
                if leak.origin.allocated_at.is_empty() {
                    leak.origin = origin.clone();
                }
            }
            None => leaks.push(Leak {
                test: function(test).into(),
                cases: vec![test.clone()],
                resource: *resource,
                bytes: *bytes,
                origin: origin.clone(),
            }),
        }
    }
    leaks
}
