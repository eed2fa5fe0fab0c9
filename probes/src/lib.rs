//! GPU probes: they reproduce memory-pool pressure, test a verdict against hardware, find leaking tests, and
//! shrink a failure's test order to its culprits.
//!
//! The program that the user starts never loads the CUDA driver. Through a [`Launcher`] it starts a copy of
//! itself for each job, which streams every driver call back. So each job begins in a clean process, and a
//! hang or a crash is a result. A [`Command`] is the shared command line, and a [`Target`] is one verdict to
//! confirm.
//!
//! ```
//! use firstfault_probes::{Launcher, Target};
//! use firstfault_report::{Answer, Mechanism};
//!
//! let target = Target { family: None, claim: Mechanism::AddressSpace, fingerprint: Default::default() };
//! // No GPU can support a claim about a log that shows nothing.
//! assert_eq!(target.confirm(&Launcher::new(&[]), false).answer, Answer::Inconclusive);
//! ```

// These macros panic on a closed pipe.
#![warn(clippy::print_stderr, clippy::print_stdout)]

mod budget;
mod check;
mod child;
mod cli;
mod confirm;
mod error;
mod files;
mod launcher;
mod machine;
mod pressure;
mod record;
mod reproduce;
mod scenario;
mod suite;
mod sys;
mod text;
mod trace;
mod units;

pub use crate::{
    cli::{Command, ConfirmOptions},
    confirm::Target,
    error::Error,
    files::{read_confirmation, read_report},
    launcher::Launcher,
};

// For the `firstfault` command alone: these may change.
#[doc(hidden)]
pub use crate::{
    cli::{Plugin, ReproduceOptions},
    files::{Measured, read_result},
};
