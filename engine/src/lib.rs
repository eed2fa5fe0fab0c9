//! Reads CI logs and says what broke first. Nothing here touches the clock, the network or the disk.
//!
//! - [`Rules`] are the spellings of errors, built in and a user's own. Make them once, and share them.
//! - [`input::read`] unpacks a file, and reads each log in it into [`Facts`](log::Facts): all that the log says by
//!   itself. [`log::read`] does the same for plain text. Facts can be stored.
//! - A [`Baseline`](classify::Baseline) learns from the facts of other jobs what is normal.
//! - [`classify::diagnose`] turns facts into a [`Job`](firstfault_report::Job), with its cause and its cascades.
//!
//! ```
//! use firstfault_engine::{Rules, classify, log};
//! use firstfault_report::Category;
//!
//! let text = "\
//! Downloading the model
//! OSError: [Errno 28] No space left on device
//! make: *** [Makefile:7: model] Error 1
//! Error: Process completed with exit code 2.
//! ";
//! let facts = log::read(text.as_bytes(), &Rules::builtin())?;
//! let job = classify::diagnose(&facts, classify::Context::default());
//!
//! assert_eq!(job.category, Some(Category::DiskFull));
//! assert_eq!(job.cause.and_then(|cause| cause.line), Some(2));
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! [`row`] is apart from these. It splits a job's name into the axes of its platform.

pub mod classify;
mod default_rules;
pub mod input;
pub mod log;
pub mod row;
mod rules;
mod scan;
mod sizes;

pub use crate::rules::{Evidence, Rule, RuleError, Rules, Scope};
