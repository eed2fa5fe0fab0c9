//! The `firstfault` command, as a library for its own binary and benchmarks.
//!
//! Data flows one way: `github` fills the `store`; `history` turns what is stored into a report; and `cli`
//! wires them together. Programs should depend on `firstfault-report` and `firstfault-engine` instead.

#![doc(hidden)]
// These macros panic on a closed pipe: use `cli::output`.
#![warn(clippy::print_stderr, clippy::print_stdout)]

mod answers;
pub mod blame;
pub mod cli;
pub mod config;
mod filled;
pub mod github;
pub mod history;
mod inputs;
mod publish;
mod quarantine;
mod reproduction;
mod rerun;
pub mod store;
