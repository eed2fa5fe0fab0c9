//! Draws a firstfault report as a terminal dashboard, text, Markdown or HTML. It analyses nothing.
//!
//! ```text
//! Report -> description: what to say, as labelled phrases -> text | markdown | html | tui: how it looks
//! ```
//!
//! The words are chosen once, so the four drawings cannot disagree. Everything in a report may come from a
//! log, and so reaches a drawing only through [`safe`].
//!
//! ```
//! use firstfault_dashboards::text;
//! use firstfault_report::{Job, Outcome, Report};
//!
//! let job = Job { name: "lint".into(), outcome: Outcome::Passed, ..Job::default() };
//! let report = Report { jobs: vec![job], ..Report::default() };
//! assert_eq!(text::report(&report, text::Options::default()), "PASSED  lint\n");
//! ```

// For the command alone: its items may change.
#[doc(hidden)]
pub mod answer;
mod description;
mod grid;
pub mod html;
pub mod markdown;
mod phrase;
pub mod safe;
mod sheet;
mod strip;
pub mod text;
pub mod tui;
pub mod why;
