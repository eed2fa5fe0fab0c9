//! Quarantine by cause: a failure is excused only in the tests, with the error and on the rows that an entry names.
//!
//! `probes/python/firstfault_quarantine.py` reads the same file, and must match as this does.

mod check;
mod file;
mod filter;
mod gate;
mod matching;
mod pattern;
mod propose;

use jiff::{Timestamp, civil::Date, tz::TimeZone};

pub use self::{
    check::check,
    file::{Entry, FILE_NAME, File},
    filter::{Runner, filter},
    gate::{excuse, is_excused, obstacle},
    propose::{families_named, proposal, proposals},
};

/// Expiry is by the date in UTC, so that all of a run's machines agree.
pub fn today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}
