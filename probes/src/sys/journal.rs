//! Tells the parent process of each driver call, and of the state that it left.

use std::cell::{Cell, RefCell};

use super::os;
use crate::record::{Message, Step, Stop};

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
        let size = os::address_space().map(|size| size.saturating_sub(self.ballast.get()));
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
