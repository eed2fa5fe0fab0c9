//! `reproduce`: replay a log's failure in a checkout, and shrink it to the tests that cause it.
//!
//! ```text
//! Case + Conditions -> Session: counts, keeps and resumes the runs of a runner
//!                   -> investigate: a first run, its leads, the search -> Reproduction
//!                   -> verify
//! ```

mod case;
mod command;
mod conditions;
mod fault;
mod folder;
mod investigate;
mod leads;
mod residue;
mod runner;
mod search;
mod session;
mod text;
mod verify;

pub(crate) use self::{
    case::Case,
    conditions::{ConditionArgs, Conditions},
    investigate::investigate,
    session::Limits,
    text::Text,
    verify::verify,
};
