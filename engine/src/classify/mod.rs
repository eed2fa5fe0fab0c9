//! Turns one log's [`Facts`](crate::log::Facts), and what is known of its row, into a diagnosis.
//!
//! [`diagnose`] does it all. Its [`Context`] can hold a [`Baseline`], which is learned from the row's other logs.

// In `diagnose`, `outcome` finds how the job ended and in which step; `events` makes an event of each result and
// restores what a crash lost; `cascade` gives the events their roles; `cause` picks the line to read first, from
// the events or from the lines that `rank` has weighed; `chain` lists what that brought down; and `verdict` says
// why memory ran out. They give typed findings, and only `sentences` puts those into words.

mod baseline;
mod cascade;
mod cause;
mod chain;
mod context;
mod diagnose;
mod earlier_error;
mod events;
mod exit_code;
mod failed_steps;
mod fingerprint;
mod gate;
mod outcome;
mod rank;
mod remarks;
mod sentences;
mod step_span;
mod test_name;
mod verdict;

pub use self::{
    baseline::Baseline, context::Context, diagnose::diagnose, outcome::outcome, test_name::test_function,
};
#[doc(hidden)]
pub use self::{
    failed_steps::{FailedStep, failed_steps},
    gate::checks_results,
};
