//! Draws constructed reports in every form, and compares the results with snapshots.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod answers;
mod documents;
mod driver;
mod keys;
#[cfg(unix)]
mod panic;
mod sample;
mod screens;
mod untrusted;
