//! The terminal dashboard.
//!
//! [`run`] owns the terminal and feeds its events to a [`Dashboard`], which keeps five tabs and a stack of
//! screens opened from them. Anything slow is asked of the [`Host`] on a worker thread, and comes back as an
//! update, so a key press never waits.

mod app;
mod canvas;
mod chrome;
mod host;
mod keys;
mod list;
mod log_text;
mod model;
mod screens;
mod terminal;
mod work;

pub use self::{
    app::Dashboard,
    host::{Host, HostError, OnProgress, Question},
    terminal::run,
};
