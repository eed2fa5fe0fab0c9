//! The folder in which fetched runs are kept.
//!
//! ```text
//! format-1/HOST-ID/           one repository, which a Store stands for
//!   repository.json           its name, and its API's address
//!   fetch.json                what fetches left undone
//!   published.json            what was last published
//!   reruns.json               the attempts that `rerun` asked for in the last day
//!   runs/RUN-ATTEMPT.json.zst a finished attempt
//!   logs/JOB.log.zst          a job's log; or JOB.gone, if GitHub has none
//!   logs/JOB.clipped          the log was too long, and lacks its middle
//!   logs/JOB.facts.zst        what the log says, which outlives it
//!   logs/JOB.notes.json       the messages of the job's annotations; null if they were refused
//!   logs/JOB.uploads          the log shows an upload, which no fetch has looked into
//!   logs/JOB.junit.zst        the JUnit reports that were found in it
//!   trials-1.zst              every log's tests and versions as numbers, to speed up reports
//!   orders-1.zst              the order in which those tests ran
//!   code/                     CODEOWNERS, and the commits in which families began
//!   probes/                   what a GPU said
//!   reproductions/            what `reproduce` found
//! ```
//!
//! Every file is written under `tmp/` and placed by rename, so readers need no lock.

mod attempts;
mod claims;
mod code;
mod doubts;
mod error;
mod files;
mod gaps;
mod junit;
mod ledger;
mod locate;
mod logs;
mod prune;
mod records;
mod results;
mod trials;
mod writer;

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use self::error::IoContext;
pub use self::{
    attempts::Loaded,
    claims::Claim,
    code::{Codeowners, Comparison},
    error::{Error, Result},
    junit::JunitReport,
    ledger::{Filter, Gap, Ledger, Sweep},
    locate::{default_root, origins},
    logs::Annotations,
    prune::{Bounds, Pruned, prune},
    records::*,
    trials::TrialsPart,
    writer::LogWriter,
};

/// What to tell the user while [`Store::lock`] waits.
pub const BUSY: &str = "another command is using the store; waiting for it";

const ORIGIN: &str = "repository.json";
const LEDGER: &str = "fetch.json";
const PUBLISHED: &str = "published.json";

/// One repository's part of the store. It can be shared between threads.
#[derive(Debug)]
pub struct Store {
    dir: PathBuf,
    origin: Origin,
    index: logs::Index,
}

impl Store {
    /// Opens the repository with this `owner/name`, or else the one that was fetched last. Creates nothing.
    pub fn open(root: &Path, name: Option<&str>) -> Result<Self> {
        Self::at(locate::find(root, name)?)
    }

    /// Opens every repository, always in the same order, so that they can be locked without deadlock.
    pub fn open_all(root: &Path) -> Result<Vec<Self>> {
        locate::find_all(root)?.into_iter().map(Self::at).collect()
    }

    fn at((dir, origin): (PathBuf, Origin)) -> Result<Self> {
        Ok(Self { index: logs::Index::read(&dir)?, dir, origin })
    }

    /// Opens a repository for writing, and adds it to the store if it is new.
    pub fn create(root: &Path, origin: Origin) -> Result<Self> {
        let dir = locate::place(root, &origin)?;
        for folder in [attempts::FOLDER, logs::FOLDER] {
            fs::create_dir_all(dir.join(folder)).writing(&dir)?;
        }
        let store = Self::at((dir, origin))?;
        store.write_json(&store.dir.join(ORIGIN), &store.origin)?;
        Ok(store)
    }

    /// The repository, and where it was fetched from.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// Keeps other writers out until the result is dropped. Calls `on_wait` if one is running.
    pub fn lock(&self, on_wait: impl FnOnce()) -> Result<File> {
        let path = self.dir.join("lock");
        let file = File::create(&path).writing(&path)?;
        // Where the file system has no locks, go on without: the worst result is work done twice.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            on_wait();
            file.lock().writing(&path)?;
        }
        self.index.refresh(&self.dir)?;
        self.sweep_abandoned_files();
        Ok(file)
    }

    /// How the fetches have gone. The default if there has been none.
    pub fn ledger(&self) -> Ledger {
        match files::read_json(&self.dir.join(LEDGER)) {
            Err(error @ Error::Damaged { .. }) => {
                let doubt = Some(format!("What the fetches left undone is not known: {error}."));
                Ledger { doubt, ..Ledger::default() }
            }
            ledger => ledger.unwrap_or_default(),
        }
    }

    /// Replaces the record of the fetches.
    pub fn save_ledger(&self, ledger: &Ledger) -> Result<()> {
        self.write_json(&self.dir.join(LEDGER), ledger)
    }

    /// What was last published. The default if nothing was, or if its record is damaged.
    pub fn published(&self) -> Published {
        files::read_json(&self.dir.join(PUBLISHED)).unwrap_or_default()
    }

    /// Replaces the record of what was last published.
    pub fn save_published(&self, published: &Published) -> Result<()> {
        self.write_json(&self.dir.join(PUBLISHED), published)
    }
}
