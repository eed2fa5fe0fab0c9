//! What a child process tells its parent, one JSON line at a time, so that a crash loses nothing.

use std::{
    cell::{Cell, RefCell},
    io::{self, Write},
};

use serde::{Deserialize, Serialize};

use crate::sys;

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

/// Sends each driver call to the parent.
#[derive(Debug, Default)]
pub(crate) struct Journal {
    in_bulk: Cell<bool>,
    /// In bulk, the run of equal calls that has not been sent yet.
    pending: RefCell<Option<Step>>,
    /// Address space that was reserved only to make the rest scarce.
    pub(crate) ballast: Cell<u64>,
}

impl Journal {
    /// The virtual size, without any ballast.
    pub(crate) fn address_space(&self) -> Result<u64, Stop> {
        let size = sys::address_space().map(|size| size.saturating_sub(self.ballast.get()));
        size.ok_or_else(|| Stop::Unavailable("this system does not tell a process's virtual size".into()))
    }

    pub(crate) fn begin(&self, call: &str) {
        if self.pending.borrow().as_ref().is_none_or(|run| run.call != call) {
            self.flush();
            Message::<()>::Calling(call.into()).send();
        }
    }

    pub(crate) fn end(&self, call: &str, bytes: Option<u64>, result: &str, free: Option<u64>) {
        let run = self.pending.borrow_mut().take_if(|run| run.bytes == bytes && run.result == result);
        self.flush();
        let (times, address_space) = (run.map_or(1, |run| run.times + 1), self.address_space().ok());
        let step = Step { call: call.into(), bytes, result: result.into(), times, free, address_space };
        self.pending.replace(Some(step));
        if !self.in_bulk.get() {
            self.flush();
        }
    }

    /// Journals each run of equal calls within `work` as one step.
    pub(crate) fn in_bulk<T>(&self, work: impl FnOnce() -> T) -> T {
        self.in_bulk.set(true);
        let result = work();
        self.in_bulk.set(false);
        self.flush();
        result
    }

    fn flush(&self) {
        if let Some(step) = self.pending.take() {
            Message::<()>::Step(step).send();
        }
    }
}
