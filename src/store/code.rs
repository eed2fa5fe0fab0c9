//! What GitHub said about the code: the commits between two others, and who owns which files.

use std::{fs, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Result, error::IoContext, files, handle::Store};

const FOLDER: &str = "code";
const CODEOWNERS: &str = "owners.json";

/// What lies between two commits. It is empty if GitHub no longer has them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Comparison {
    /// The commits, oldest first, each with its first parent.
    pub commits: Vec<(firstfault_report::Commit, Option<String>)>,
    /// The files that differ.
    pub files: Vec<String>,
}

/// The default branch's CODEOWNERS file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Codeowners {
    /// When it was looked for.
    pub fetched_at: Timestamp,
    /// Its text, which is empty if there is none.
    pub text: String,
}

impl Store {
    /// The comparison of two commits, if it is stored and undamaged.
    pub fn comparison(&self, base: &str, head: &str) -> Option<Comparison> {
        files::read_json(&self.comparison_path(base, head)).ok()
    }

    /// Keeps the comparison of two commits.
    pub fn save_comparison(&self, base: &str, head: &str, comparison: &Comparison) -> Result<()> {
        self.save_code(self.comparison_path(base, head), comparison)
    }

    /// The CODEOWNERS file, if it has been looked for.
    pub fn codeowners(&self) -> Option<Codeowners> {
        files::read_json(&self.dir.join(FOLDER).join(CODEOWNERS)).ok()
    }

    /// Keeps the CODEOWNERS file.
    pub fn save_codeowners(&self, codeowners: &Codeowners) -> Result<()> {
        self.save_code(self.dir.join(FOLDER).join(CODEOWNERS), codeowners)
    }

    fn comparison_path(&self, base: &str, head: &str) -> PathBuf {
        self.dir.join(FOLDER).join(format!("{:016x}.json", xxh3_64(format!("{base}...{head}").as_bytes())))
    }

    fn save_code(&self, path: PathBuf, value: &impl Serialize) -> Result<()> {
        fs::create_dir_all(self.dir.join(FOLDER)).writing(&path)?;
        self.write_json(&path, value)
    }
}
