//! What can go wrong with a store.

use std::{
    io,
    path::{Path, PathBuf},
};

/// The result of using a store.
pub type Result<T> = std::result::Result<T, Error>;

/// What can go wrong with a store. Each message is complete in itself.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot find your data directory; name a folder with --store")]
    NoDataDirectory,
    #[error("the store {0} is empty; fill it with `firstfault fetch OWNER/REPO`")]
    Empty(PathBuf),
    #[error("the store has no {name}, only {}; run `firstfault fetch {name}`", .present.join(", "))]
    NoSuchRepository { name: String, present: Vec<String> },
    #[error("the store {root} has the newer format {format}; upgrade firstfault, or choose another --store")]
    NewerFormat { root: PathBuf, format: u32 },
    #[error("{path} is damaged ({cause}); fetch again to mend it")]
    Damaged { path: PathBuf, cause: io::Error },
    #[error("the log of job {0} is not in the store")]
    NoLog(u64),
    #[error("cannot read {path}: {cause}; check --store")]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {path}: {cause}; {}", remedy(.cause))]
    Write { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(crate) fn is_full_disk(&self) -> bool {
        matches!(self, Self::Write { cause, .. } if is_lack_of_room(cause))
    }
}

fn is_lack_of_room(cause: &io::Error) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    matches!(cause.kind(), StorageFull | QuotaExceeded | FileTooLarge)
}

fn remedy(cause: &io::Error) -> &'static str {
    if is_lack_of_room(cause) {
        "free some space, as `firstfault prune` does, and run this again to carry on"
    } else {
        "choose a folder that you can write to with --store"
    }
}

/// Adds the path to an I/O error.
pub(super) trait IoContext<T> {
    fn reading(self, path: &Path) -> Result<T>;
    fn writing(self, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn reading(self, path: &Path) -> Result<T> {
        self.map_err(|cause| match cause.raw_os_error() {
            Some(_) => Error::Read { path: path.to_owned(), cause },
            // The system delivered the bytes, so it was a decoder that objected to them.
            None => Error::Damaged { path: path.to_owned(), cause },
        })
    }

    fn writing(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Write { path: path.to_owned(), cause })
    }
}
