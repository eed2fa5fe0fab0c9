//! What the dashboard asks of the program around it.

use std::io::Write;

use firstfault_report::{Confirmation, Family, Job, Report};

use crate::answer::Sheet;

/// Why the host could not do something. It is shown in the status line.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// Shows a few words on how far a refresh has got.
pub type OnProgress = Box<dyn Fn(&str) + Send + Sync>;

/// What a user can ask about a failure. Jobs and families are indexes into the report's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Question {
    /// The record of the test with this name.
    Test(String),
    /// Which other logs have an error like this one.
    Search(String),
    /// What changed in this job.
    JobDiff(usize),
    /// What changed where this family began.
    FamilyDiff(usize),
    /// The brief on this job, for its part in this family if one is given.
    Brief(usize, Option<usize>),
}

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

    /// Answers a question about the report that is being shown.
    fn answer(&self, _report: &Report, _question: &Question) -> Result<Sheet, HostError> {
        Err("this program answers no questions about a report".into())
    }
}
