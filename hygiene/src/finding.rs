//! What a check gives back.

use std::{
    io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

/// The result of [`check`](crate::check).
#[derive(Debug, Default)]
pub struct Checked {
    /// How many files were checked.
    pub files: usize,
    /// What is wrong in them, by file and line.
    pub findings: Vec<Finding>,
    /// The files that could not be checked.
    pub errors: Vec<Error>,
}

/// A line that breaks a rule.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    /// The file.
    pub file: PathBuf,
    /// The line, from 1.
    pub line: u64,
    /// The rule.
    pub rule: Rule,
    /// What is wrong, and what to do.
    pub message: String,
    /// The name by which it is shown: its rule's, or `unrestored-setting` for a setting other than the fraction.
    pub name: &'static str,
}

/// A rule. A comment of its name and `-ok` silences it for one statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// A device or pinned pool has no maximum size.
    UncappedPool,
    /// It is not closed where it is made.
    UnclosedPool,
    /// A test or fixture owns a pool and lacks the marker.
    UnmarkedPool,
    /// A call creates the device's default pool, which is never given back.
    DefaultPool,
    /// PyTorch's memory fraction, or another setting of the whole process, is set and never restored.
    MemoryFraction,
}

impl Rule {
    /// Its name in output, in settings and in comments.
    pub fn name(self) -> &'static str {
        match self {
            Self::UncappedPool => "uncapped-pool",
            Self::UnclosedPool => "unclosed-pool",
            Self::UnmarkedPool => "unmarked-pool",
            Self::DefaultPool => "default-pool",
            Self::MemoryFraction => "memory-fraction",
        }
    }
}

/// Why a file could not be checked. The message leaves out the file and the line.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It could not be read.
    #[error("cannot be read: {reason}")]
    Unreadable {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        reason: io::Error,
    },
    /// It is not valid Python.
    #[error("does not parse as Python, so the file was not checked")]
    Syntax {
        /// The file.
        path: PathBuf,
        /// The first line that makes no sense.
        line: u64,
    },
}

impl Error {
    /// The file or folder.
    pub fn path(&self) -> &Path {
        let (Self::Unreadable { path, .. } | Self::Syntax { path, .. }) = self;
        path
    }

    /// The line at fault, if one is.
    pub fn line(&self) -> Option<u64> {
        match self {
            Self::Unreadable { .. } => None,
            Self::Syntax { line, .. } => Some(*line),
        }
    }
}
