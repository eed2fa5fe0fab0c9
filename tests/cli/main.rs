//! Drives the real binary, as a user would. One test binary, because each one links polars.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod acting;
mod action;
mod analyze;
mod answers;
mod blame;
mod causes;
mod credentials;
mod dashboard;
mod export;
mod fetch;
mod github;
mod history;
mod hygiene;
mod inputs;
mod manual;
mod pipes;
mod probe;
mod publish;
mod quarantine;
mod reproduce;
mod schema;
mod store;
mod support;
mod why;
mod workflows;
