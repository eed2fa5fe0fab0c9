//! What `trace` and `reproduce` need to run a user's test suite: plugins in it, and a leash on it.

mod injection;
mod process;

pub(crate) use self::{
    injection::{Injection, PLUGIN},
    process::{Interrupt, Process},
};
