//! Opens and locks one repository's part of the store.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use super::{
    attempts,
    error::{IoContext, Result},
    handle::Store,
    index,
    index::Index,
    locate::{self, ORIGIN},
    records::Origin,
};

/// What to tell the user while [`Store::lock`] waits.
pub const BUSY: &str = "another command is using the store; waiting for it";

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
        Ok(Self { index: Index::read(&dir)?, dir, origin })
    }

    /// Opens a repository for writing, and adds it to the store if it is new.
    pub fn create(root: &Path, origin: Origin) -> Result<Self> {
        let dir = locate::place(root, &origin)?;
        for folder in [attempts::FOLDER, index::FOLDER] {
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
}
