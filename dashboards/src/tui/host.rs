//! What the dashboard asks of the program around it.

use std::io::Write;

use firstfault_report::{Confirmation, Family, Job, Report};

/// Why the host could not do something. It is shown in the status line.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// Shows a few words on how far a refresh has got.
pub type OnProgress = Box<dyn Fn(&str) + Send + Sync>;

/// Does what a drawing cannot. Each call is made on a worker thread, may take its time, and must not print.
pub trait Host: Send + Sync + 'static {
    /// Writes out a job's log, with the line numbers that the report cites.
    fn log(&self, job: &Job, text: &mut dyn Write) -> Result<(), HostError>;

    /// Makes the report anew, telling `progress` how far it is.
    fn refresh(&self, progress: OnProgress) -> Result<Report, HostError>;

    /// Asks a GPU whether a family's verdict holds.
    fn confirm(&self, family: &Family) -> Result<Confirmation, HostError>;

    /// Opens a web page in the user's browser.
    fn browse(&self, address: &str) -> Result<(), HostError>;

    /// Puts text on the desktop's clipboard. If this fails, the dashboard asks the terminal to.
    fn copy(&self, text: &str) -> Result<(), HostError>;
}
