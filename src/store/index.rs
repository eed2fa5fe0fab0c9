//! Which files each job has, so that the folder is listed only once.

use std::{
    path::Path,
    sync::{PoisonError, RwLock},
};

use rustc_hash::FxHashSet;

use super::{Result, files};

pub(super) const FOLDER: &str = "logs";

/// One of a job's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Log,
    Gone,
    Doubt,
    Clipped,
    Facts,
    Annotations,
    Uploads,
    Junit,
}

impl Part {
    const ALL: [Self; 8] = [
        Self::Log,
        Self::Gone,
        Self::Doubt,
        Self::Clipped,
        Self::Facts,
        Self::Annotations,
        Self::Uploads,
        Self::Junit,
    ];

    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Log => "log.zst",
            Self::Gone => "gone",
            Self::Doubt => "doubt.json",
            Self::Clipped => "clipped",
            Self::Facts => "facts.zst",
            Self::Annotations => "notes.json",
            Self::Uploads => "uploads",
            Self::Junit => "junit.zst",
        }
    }

    pub(super) fn of_file(name: &str) -> Option<(u64, Self)> {
        let (job, extension) = name.split_once('.')?;
        Some((job.parse().ok()?, Self::ALL.into_iter().find(|part| part.extension() == extension)?))
    }
}

/// Which files exist, from one listing of the folder.
#[derive(Debug, Default)]
pub(super) struct Index(RwLock<FxHashSet<(u64, Part)>>);

impl Index {
    pub(super) fn read(dir: &Path) -> Result<Self> {
        let index = Self::default();
        index.refresh(dir)?;
        Ok(index)
    }

    pub(super) fn refresh(&self, dir: &Path) -> Result<()> {
        let entries = files::entries(&dir.join(FOLDER))?;
        let parts = entries.iter().filter_map(|entry| Part::of_file(entry.file_name().to_str()?));
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = parts.collect();
        Ok(())
    }

    pub(super) fn files(&self) -> Vec<(u64, Part)> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).iter().copied().collect()
    }

    pub(super) fn has(&self, job: u64, part: Part) -> bool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).contains(&(job, part))
    }

    pub(super) fn add(&self, job: u64, part: Part) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert((job, part));
    }

    pub(super) fn remove(&self, job: u64, part: Part) -> bool {
        self.0.write().unwrap_or_else(PoisonError::into_inner).remove(&(job, part))
    }
}
