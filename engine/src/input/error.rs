//! Why a log could not be read.

use std::io;

use firstfault_report::size;

use super::limits::{
    MAX_ENTRIES, MAX_EXPANSION, MAX_HELD, MAX_NESTING, MAX_UNPACKED, MAX_XML_DEPTH, MAX_XML_NODE,
};

/// Why a log could not be read. Each message reads well after the file's name and a colon.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading or writing failed.
    #[error(transparent)]
    Io(io::Error),
    /// There is nothing in it but white space.
    #[error("it is empty; if it was downloaded, the log may have expired")]
    Empty,
    /// It is not text.
    #[error("it is binary data, not a log; give a text log, a JUnit report or an archive of them")]
    Binary,
    /// It is packed in a way that is not read.
    #[error("it is packed with {0}; unpack it first, or use gzip, zstd, tar or zip")]
    Unsupported(&'static str),
    /// Nothing could be got out of it.
    #[error("the {format} data is damaged or cut off ({reason}); download it again")]
    Damaged {
        /// The compression or archive format.
        format: &'static str,
        /// What its decoder said.
        reason: String,
    },
    /// It is an archive with no text in it.
    #[error("the archive holds no log")]
    NoLogs,
    /// It expands as no real log does.
    #[error(
        "it unpacks to over {MAX_EXPANSION} times its size or to over {}; if it really is a log, unpack it first",
        size(MAX_UNPACKED)
    )]
    Bomb,
    /// It has too many entries or jobs.
    #[error("it has over {MAX_ENTRIES} entries; split it, or unpack it and give the folder")]
    TooManyEntries,
    /// It has too many layers.
    #[error("it is packed over {MAX_NESTING} layers deep; unpack it first")]
    TooDeep,
    /// A part that has to be held in memory is too large.
    #[error("it would take over {} of memory to unpack; unpack it first", size(MAX_HELD))]
    TooLarge,
    /// It is a JUnit report that breaks off before any failure.
    #[error("the XML is cut off or damaged at line {line} ({reason}); give the job's log instead")]
    Xml {
        /// Where.
        line: u64,
        /// What the parser said.
        reason: String,
    },
    /// Its elements nest as no real report's do.
    #[error("the XML nests over {MAX_XML_DEPTH} elements deep, which no JUnit report does")]
    XmlTooDeep,
    /// One of its nodes is too large to hold.
    #[error("the XML has over {} in one node; give the job's log instead", size(MAX_XML_NODE as u64))]
    XmlTooLarge,
    /// [`open`](super::open) was asked for a log that is not there.
    #[error("it no longer holds that log")]
    NoSuchEntry,
}

impl Error {
    pub(super) fn damaged(format: &'static str, reason: impl ToString) -> Self {
        Self::Damaged { format, reason: reason.to_string() }
    }

    /// Whether the rest of the input is not worth trying.
    pub(super) fn ends_the_input(&self) -> bool {
        matches!(self, Self::Bomb | Self::TooManyEntries)
    }
}

/// A reader can only fail with an [`io::Error`], so a limit's error travels inside one.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}
