//! What a child process tells its parent, one JSON line at a time, so that a crash loses nothing.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

const OUT_OF_MEMORY: &str = "CUDA_ERROR_OUT_OF_MEMORY";
const NOT_SUPPORTED: &str = "CUDA_ERROR_NOT_SUPPORTED";

/// A driver call, and the state that it left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) call: String,
    /// The size asked for, or a pool's cap.
    pub(crate) bytes: Option<u64>,
    pub(crate) result: String,
    /// More than 1 where equal calls were made in bulk. The figures are those after the last.
    pub(crate) times: u64,
    pub(crate) free: Option<u64>,
    /// The virtual size, without any ballast.
    pub(crate) address_space: Option<u64>,
}

/// How a child process ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending<T> {
    Finished(T),
    Unavailable(String),
    /// A call that had to succeed did not.
    Failed(String),
    Crashed(String),
    Hung(String),
}

impl<T> Ending<T> {
    /// The result, or why there is none.
    pub(crate) fn result(&self) -> Result<&T, &str> {
        match self {
            Self::Finished(value) => Ok(value),
            Self::Unavailable(why) | Self::Failed(why) | Self::Crashed(why) | Self::Hung(why) => Err(why),
        }
    }
}

impl<T> From<Stop> for Ending<T> {
    fn from(stop: Stop) -> Self {
        match &stop {
            Stop::Unavailable(_) => Self::Unavailable(stop.to_string()),
            _ if stop.is_unsupported() => Self::Unavailable(stop.to_string()),
            Stop::Refused { .. } | Stop::Other(_) => Self::Failed(stop.to_string()),
        }
    }
}

/// All that one child process did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record<T> {
    pub(crate) ending: Ending<T>,
    pub(crate) seconds: f64,
    pub(crate) steps: Vec<Step>,
}

/// One line from a child.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Message<T> {
    /// Sent before a call, so that the parent can name the one that never returns.
    Calling(String),
    Step(Step),
    End(Ending<T>),
}

impl<T: Serialize> Message<T> {
    pub(crate) fn send(&self) {
        if let Ok(line) = serde_json::to_string(self) {
            // If the parent has gone, the end of stdin stops this process.
            writeln!(io::stdout(), "{line}").ok();
        }
    }
}

/// Why a child cannot go on.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Stop {
    #[error("{0}")]
    Unavailable(String),
    #[error("{call} returned {error}")]
    Refused { call: String, error: String },
    #[error("{0}")]
    Other(String),
}

impl Stop {
    pub(crate) fn is_unsupported(&self) -> bool {
        matches!(self, Self::Refused { error, .. } if error == NOT_SUPPORTED)
    }
}

/// For calls whose refusal is a finding.
pub(crate) trait Granted<T> {
    /// `None` if the driver said that it is out of memory. Any other error stays one.
    fn granted(self) -> Result<Option<T>, Stop>;

    fn was_granted(self) -> Result<bool, Stop>
    where
        Self: Sized,
    {
        Ok(self.granted()?.is_some())
    }
}

impl<T> Granted<T> for Result<T, Stop> {
    fn granted(self) -> Result<Option<T>, Stop> {
        match self {
            Err(Stop::Refused { error, .. }) if error == OUT_OF_MEMORY => Ok(None),
            other => other.map(Some),
        }
    }
}
