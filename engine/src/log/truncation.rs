//! Why a log was read only in part. Facts keep the sentence, so that it outlives a change of the limit.

use std::fmt;

use firstfault_report::size;

use super::limits::{LINE_BYTES, ORDER_BYTES, RESULT_BYTES, SECTIONS};

pub(crate) enum Truncation<'a> {
    /// The first line that is too long.
    LongLine(u64),
    TooManyFailures,
    TooManyNames,
    TooManySessions,
    /// How many bytes are read of a JUnit test case.
    LongCase(usize),
    /// The line at which a JUnit report breaks off.
    DamagedXml(u64),
    /// The format of the data that breaks off.
    DamagedData(&'a str),
}

impl fmt::Display for Truncation<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const REACHES: &str = "The log reaches the limit of";
        let size = |bytes: usize| size(bytes as u64);
        match *self {
            Self::LongLine(line) => write!(
                out,
                "Only the first {} of a line is read, and line {line} is longer.",
                size(LINE_BYTES)
            ),
            Self::TooManyFailures => {
                write!(out, "{REACHES} {} of failures; later ones are only counted.", size(RESULT_BYTES))
            }
            Self::TooManyNames => {
                write!(out, "{REACHES} {} of test names; later passes are only counted.", size(ORDER_BYTES))
            }
            Self::TooManySessions => {
                write!(out, "{REACHES} {SECTIONS} test sessions; only the last of the rest is kept.")
            }
            Self::LongCase(bytes) => {
                write!(out, "Only the first {} of a test case's text is read, and one has more.", size(bytes))
            }
            Self::DamagedXml(line) => {
                write!(out, "The XML is cut off or damaged at line {line}, so only its start was read.")
            }
            Self::DamagedData(format) => {
                write!(out, "The {format} data is cut off or damaged, so only its start was read.")
            }
        }
    }
}
