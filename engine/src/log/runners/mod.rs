//! Test runners. Each is one file that implements `Runner`, and is listed in `registry`.

mod cargo_test;
mod crash;
mod ctest;
mod edge;
mod error_builder;
mod errors_by_test;
mod go_json;
mod go_test;
mod googletest;
mod gradle;
mod jest;
mod junit;
mod maven;
mod nested;
mod nextest;
mod playwright;
mod pytest;
mod recorder;
mod registry;
mod runner;
mod stream;
mod test_output;
#[cfg(test)]
mod tests;
mod totals;
mod unittest;
mod vitest;

pub(super) use self::{
    go_json::Event as GoEvent,
    pytest::InnerSession,
    recorder::{Parked, Recorder},
    registry::{openings, opens_session},
    runner::Claim,
    stream::Stream,
};
pub(crate) use self::{
    junit::{Case, Child, Junit},
    pytest::outside_brackets,
};
