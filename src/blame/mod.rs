//! Ties families to the code: the commits that may have begun each, and the people who own its files.

mod asking;
mod commits;
mod files;
mod owners;

pub use self::{asking::add_to, owners::Owners};
