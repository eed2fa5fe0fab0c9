//! Keeps credentials out of what is printed. It is here because every crate that prints depends on this one.

mod credentials;
mod json;

pub use self::{credentials::masked, json::write_json};
