//! Settings that come from environment variables.

use std::env;

use super::{Error, Result};

/// An environment variable, unless it is empty.
pub(super) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A variable that holds a number above zero.
pub(super) fn number(name: &'static str, default: u32) -> Result<u32> {
    let Some(value) = variable(name) else { return Ok(default) };
    value.parse().ok().filter(|&number| number > 0).ok_or(Error::BadSetting(name))
}
