//! What a GPU said about the store's verdicts.

use std::{
    fs::{self, DirEntry},
    io,
    path::PathBuf,
};

use firstfault_report::Confirmation;
use xxhash_rust::xxh3::xxh3_64;

use super::{Result, Store, error::IoContext, files};

const FOLDER: &str = "probes";

impl Store {
    /// Keeps a probe's result, in place of any earlier one for the same family, claim and platform.
    pub fn save_confirmation(&self, confirmation: &Confirmation) -> Result<()> {
        let folder = self.dir.join(FOLDER);
        fs::create_dir_all(&folder).writing(&folder)?;
        let Confirmation { family, claim, platform, .. } = confirmation;
        let key = serde_json::to_vec(&(family, claim, platform)).map_err(io::Error::from).writing(&folder)?;
        self.write_json(&folder.join(format!("{:016x}.json", xxh3_64(&key))), confirmation)
    }

    /// The probes' results, oldest first, and the files of those that cannot be read.
    pub fn confirmations(&self) -> (Vec<Confirmation>, Vec<PathBuf>) {
        let (mut confirmations, mut unreadable) = (Vec::<Confirmation>::new(), Vec::new());
        for path in files::entries(&self.dir.join(FOLDER)).unwrap_or_default().iter().map(DirEntry::path) {
            match files::read_json(&path) {
                Ok(confirmation) => confirmations.push(confirmation),
                Err(_) => unreadable.push(path),
            }
        }
        confirmations.sort_by(|a, b| (a.measured_at, &a.family).cmp(&(b.measured_at, &b.family)));
        (confirmations, unreadable)
    }
}
