//! Bounds a log by leaving out its middle: the set-up is at the start, and the failure at the end.

use std::collections::VecDeque;

use firstfault_report::size;

use super::{Result, environment};
use crate::store::{self, LogWriter};

/// How much of a log is kept and read, in bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct LogLimits {
    head: u64,
    tail: u64,
    /// A download that reaches this is taken to have no end.
    download: u64,
}

impl LogLimits {
    pub(super) fn from_env() -> Result<Self> {
        let kept = u64::from(environment::number("FIRSTFAULT_MAX_LOG_MIB", 256)?) << 20;
        // The tail waits in memory, for each download in flight.
        let tail = kept / 16;
        Ok(Self { head: kept - tail, tail, download: kept * 8 })
    }
}

/// Writes a log's head as it arrives, and its tail at the end.
pub(super) struct Clip<'a> {
    log: LogWriter<'a>,
    limits: LogLimits,
    tail: VecDeque<u8>,
    dropped_bytes: u64,
    dropped_lines: usize,
}

impl<'a> Clip<'a> {
    pub(super) fn new(log: LogWriter<'a>, limits: LogLimits) -> Self {
        Self { log, limits, tail: VecDeque::new(), dropped_bytes: 0, dropped_lines: 0 }
    }

    pub(super) fn wants_more(&self) -> bool {
        self.limits.head + self.limits.tail + self.dropped_bytes < self.limits.download
    }

    pub(super) fn append(&mut self, text: &[u8]) -> store::Result<()> {
        let room = (self.limits.head - self.log.length()).min(text.len() as u64);
        let (head, rest) = text.split_at(room as usize);
        self.log.append(head)?;
        self.tail.extend(rest);
        self.drop_from_tail(self.tail.len().saturating_sub(self.limits.tail as usize));
        Ok(())
    }

    /// The lines that were left out stay as empty ones, so that the later ones keep GitHub's numbers.
    pub(super) fn finish(mut self) -> store::Result<LogWriter<'a>> {
        if self.dropped_bytes > 0 {
            let rest_of_line = self.tail.iter().position(|&byte| byte == b'\n');
            self.drop_from_tail(rest_of_line.unwrap_or(0));
            self.log.mark_clipped();
            self.log
                .append(format!(" [firstfault left out {} here]", size(self.dropped_bytes)).as_bytes())?;
            let empty_lines = [b'\n'; 4096];
            for written in (0..self.dropped_lines).step_by(empty_lines.len()) {
                self.log.append(&empty_lines[..empty_lines.len().min(self.dropped_lines - written)])?;
            }
        }
        self.log.append(self.tail.make_contiguous())?;
        Ok(self.log)
    }

    fn drop_from_tail(&mut self, bytes: usize) {
        let (front, back) = self.tail.as_slices();
        let in_front = bytes.min(front.len());
        for dropped in [&front[..in_front], &back[..bytes - in_front]] {
            self.dropped_lines += memchr::memchr_iter(b'\n', dropped).count();
        }
        self.tail.drain(..bytes);
        self.dropped_bytes += bytes as u64;
    }
}
