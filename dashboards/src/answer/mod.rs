//! The words of each answer, as a [`Sheet`] that can be drawn in any format.
//!
//! ```
//! use firstfault_dashboards::{answer, text};
//! use firstfault_report::answer::Search;
//!
//! let mut search = Search::default();
//! (search.patterns, search.searched) = (vec!["ECC error".into()], 3);
//! assert!(answer::search(&search).text(text::Options::default()).contains("No line matches"));
//! ```

mod brief;
mod diff;
mod health;
mod quarantine;
mod search;
mod test;
mod words;

pub use self::{
    brief::brief,
    diff::diff,
    health::health,
    quarantine::{quarantine_check, quarantine_proposals},
    search::search,
    test::test,
};
pub use crate::sheet::Sheet;

/// The size of a brief in Markdown, unless another is asked for.
pub const BRIEF_BYTES: usize = 8000;
