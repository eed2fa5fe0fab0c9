//! What was found on other machines: a GPU's word on a verdict, and the culprits of a family.

use std::{
    fs::{self, DirEntry},
    io,
    path::PathBuf,
};

use firstfault_report::{Confirmation, Reproduction};
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_64;

use super::{Result, error::IoContext, files, handle::Store};

const CONFIRMATIONS: &str = "probes";
const REPRODUCTIONS: &str = "reproductions";

impl Store {
    /// Keeps a probe's result, in place of any earlier one for the same family, claim and platform.
    pub fn save_confirmation(&self, confirmation: &Confirmation) -> Result<()> {
        let Confirmation { family, claim, platform, .. } = confirmation;
        self.save_result(CONFIRMATIONS, &(family, claim, platform), confirmation)
    }

    /// The probes' results, oldest first, and the files of those that cannot be read.
    pub fn confirmations(&self) -> (Vec<Confirmation>, Vec<PathBuf>) {
        let (mut confirmations, unreadable) = self.results::<Confirmation>(CONFIRMATIONS);
        confirmations.sort_by(|a, b| (a.measured_at, &a.family).cmp(&(b.measured_at, &b.family)));
        (confirmations, unreadable)
    }

    /// Keeps a result of `reproduce`, in place of any earlier one for the same family and conclusion.
    pub fn save_reproduction(&self, reproduction: &Reproduction) -> Result<()> {
        self.save_result(REPRODUCTIONS, &(&reproduction.family, reproduction.conclusion), reproduction)
    }

    /// The results of `reproduce`, oldest first, and the files of those that cannot be read.
    pub fn reproductions(&self) -> (Vec<Reproduction>, Vec<PathBuf>) {
        let (mut reproductions, unreadable) = self.results::<Reproduction>(REPRODUCTIONS);
        reproductions.sort_by(|a, b| (a.measured_at, &a.family).cmp(&(b.measured_at, &b.family)));
        (reproductions, unreadable)
    }

    fn save_result(&self, folder: &str, key: &impl Serialize, result: &impl Serialize) -> Result<()> {
        let folder = self.dir.join(folder);
        fs::create_dir_all(&folder).writing(&folder)?;
        let key = serde_json::to_vec(key).map_err(io::Error::from).writing(&folder)?;
        self.write_json(&folder.join(format!("{:016x}.json", xxh3_64(&key))), result)
    }

    fn results<T: DeserializeOwned>(&self, folder: &str) -> (Vec<T>, Vec<PathBuf>) {
        let (mut results, mut unreadable) = (Vec::new(), Vec::new());
        for path in files::entries(&self.dir.join(folder)).unwrap_or_default().iter().map(DirEntry::path) {
            match files::read_json(&path) {
                Ok(result) => results.push(result),
                Err(_) => unreadable.push(path),
            }
        }
        (results, unreadable)
    }
}
