//! The folder in which fetched runs are kept.

mod records;

pub use self::records::*;
