//! Cascades and verdicts, on logs that are constructed to differ in one way each.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod cascades;
mod properties;
mod suite;
mod verdicts;
mod wrapping;
