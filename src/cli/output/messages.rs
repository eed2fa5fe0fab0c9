//! Errors, warnings and notes, on stderr.

use std::{
    fmt::Display,
    io::{self, Write},
    sync::{Mutex, MutexGuard, PoisonError},
};

use firstfault_dashboards::safe;

/// Reports what stopped a command, or one of its inputs.
pub(in crate::cli) fn error(message: impl Display) {
    note(format_args!("error: {message}"));
}

/// Reports something that the user should know, although the command goes on.
pub(in crate::cli) fn warning(message: impl Display) {
    note(format_args!("warning: {message}"));
}

/// Keeps errors and warnings off the screen while `work` draws on it, and prints them afterwards.
pub(in crate::cli) fn holding_messages<T>(work: impl FnOnce() -> T) -> T {
    *held_messages() = Some(Vec::new());
    let result = work();
    held_messages().take().iter().flatten().for_each(|line| print_message(line));
    result
}

fn held_messages() -> MutexGuard<'static, Option<Vec<String>>> {
    static HELD: Mutex<Option<Vec<String>>> = Mutex::new(None);
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Says what a command has done or found. Unlike `eprintln!`, it masks credentials and survives a closed stderr.
pub(in crate::cli) fn note(message: impl Display) {
    let line = safe::line(&message.to_string());
    match &mut *held_messages() {
        Some(held) => held.push(line),
        None => print_message(&line),
    }
}

fn print_message(line: &str) {
    // With stderr closed, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{line}");
}
