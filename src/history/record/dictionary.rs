//! Numbers for names, since thousands of logs name the same thousands of tests and packages.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// In halves, so that an entry of the table needs no padding.
type Hash = (u32, u32);

/// Numbers are given out in no fixed order, so never sort by them.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Dictionary {
    /// By a 64-bit hash of the name, so that growing the table reads no name again.
    ids: FxHashMap<Hash, u32>,
    /// A folder of logs can have a million, so they share one allocation.
    names: String,
    ends: Vec<usize>,
}

impl Dictionary {
    pub fn id(&self, name: &str) -> Option<u32> {
        self.ids.get(&hash(name)).copied()
    }

    pub fn name(&self, id: u32) -> &str {
        let start = (id as usize).checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.names[start..self.ends[id as usize]]
    }

    /// In the order of their numbers. A store's dictionary also has names from outside a report's window.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len() as u32).map(|id| self.name(id))
    }

    pub fn add(&mut self, name: &str) -> u32 {
        *self.ids.entry(hash(name)).or_insert_with(|| {
            self.names.push_str(name);
            self.ends.push(self.names.len());
            self.ends.len() as u32 - 1
        })
    }
}

fn hash(name: &str) -> Hash {
    let hash = xxh3_64(name.as_bytes());
    (hash as u32, (hash >> u32::BITS) as u32)
}
