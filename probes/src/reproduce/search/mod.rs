//! Shrinks a list of tests to a smallest set with which the fault still strikes. Nothing here starts a process.
//!
//! A test is its index among those that ran before the victim, and a set of them always runs in that order.
//! A strike is certain and a miss is not, so the search only ever moves to a set that it has seen strike.
//! Leads, checkpoints and bisection ([`narrow`]) find a small set quickly, and may err. What is reported has
//! passed [`proof`].

mod find;
mod narrow;
mod proof;
mod runs;
mod terms;
#[cfg(test)]
mod tests;

pub(super) use self::{
    proof::doubt,
    runs::Search,
    terms::{Bench, Found, Group, Leads, Part, Seen},
};
