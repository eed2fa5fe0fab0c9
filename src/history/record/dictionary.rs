//! Numbers for names, since thousands of logs name the same thousands of tests and packages.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// In halves, so that an entry of the table needs no padding.
type Hash = (u32, u32);

/// Small enough to be allocated where a log's facts have just been freed. One string would take fresh memory.
const PAGE_BYTES: usize = 16 << 10;

/// Numbers are given out in no fixed order, so never sort by them.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Dictionary {
    /// By a 64-bit hash of the name, so that growing the table reads no name again.
    ids: FxHashMap<Hash, u32>,
    /// A folder of logs can have a million names, so many share each allocation.
    pages: Vec<String>,
    /// Each name's page, and where in that it ends.
    ends: Vec<(u32, u32)>,
}

impl Dictionary {
    pub fn id(&self, name: &str) -> Option<u32> {
        self.ids.get(&hash(name)).copied()
    }

    pub fn name(&self, id: u32) -> &str {
        let (page, end) = self.ends[id as usize];
        let previous = self.ends[..id as usize].last().filter(|&&(its_page, _)| its_page == page);
        &self.pages[page as usize][previous.map_or(0, |&(_, start)| start) as usize..end as usize]
    }

    /// In the order of their numbers. A store's dictionary also has names from outside a report's window.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len() as u32).map(|id| self.name(id))
    }

    pub fn add(&mut self, name: &str) -> u32 {
        *self.ids.entry(hash(name)).or_insert_with(|| {
            if self.pages.last().is_none_or(|page| page.len() + name.len() > PAGE_BYTES) {
                self.pages.push(String::with_capacity(PAGE_BYTES));
            }
            let page = self.pages.len() - 1;
            self.pages[page].push_str(name);
            self.ends.push((page as u32, self.pages[page].len() as u32));
            self.ends.len() as u32 - 1
        })
    }
}

fn hash(name: &str) -> Hash {
    let hash = xxh3_64(name.as_bytes());
    (hash as u32, (hash >> u32::BITS) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_back_whatever_pages_they_fall_on() {
        let lengths = [0, 1, PAGE_BYTES - 1, 2, 3 * PAGE_BYTES, 5, PAGE_BYTES];
        let (names, mut dictionary) = (lengths.map(|length| "x".repeat(length)), Dictionary::default());
        for _ in 0..2 {
            assert_eq!(names.each_ref().map(|name| dictionary.add(name)), [0, 1, 2, 3, 4, 5, 6]);
        }
        assert_eq!(dictionary.names().collect::<Vec<_>>(), names);
    }
}
