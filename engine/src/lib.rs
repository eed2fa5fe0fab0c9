//! Reads CI logs and says what broke first. Nothing here touches the clock, the network or the disk.
//!
//! ```text
//! bytes -> input -> log::read -> Facts -> diagnose(facts, baseline) -> Job
//! ```

pub mod classify;
pub mod input;
pub mod log;
pub mod row;
mod rules;
mod scan;
mod sizes;

pub use crate::rules::{Evidence, Rule, RuleError, Rules, Scope};
