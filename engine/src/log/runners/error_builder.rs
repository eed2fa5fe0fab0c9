//! Builds a test's error from the many lines of its report.

use std::{collections::VecDeque, mem};

use firstfault_report::{Kind, Operation, Quote};

use super::recorder::Recorder;
use crate::{
    log::{
        facts::{Error, Frame},
        limits::{FRAMES, excerpt},
        stack::is_mock,
    },
    rules::Evidence,
};

/// The best error so far for a failing test.
///
/// The first line that a rule knows wins, because wrappers and clean-up errors bury the real one.
/// Failing that, the latest headline does, unless it is only a wrapper of an earlier one.
#[derive(Default)]
pub(crate) struct ErrorBuilder {
    error: Option<Error>,
    /// The innermost frames, outermost first.
    frames: VecDeque<KeptFrame>,
    /// Those of the exception before, which come back if this one only wraps it.
    earlier_frames: VecDeque<KeptFrame>,
    /// The line of source that raised.
    source: Option<Quote>,
    /// Whether the frames are those of a known error, and a later exception's must not replace them.
    settled: bool,
}

/// Thousands of tracebacks can be open at once, so a frame's line is kept only if it may be quoted.
struct KeptFrame {
    frame: Frame,
    /// The request to the driver that its function stands for, and the line that shows it.
    call: Option<Box<(Operation, Quote)>>,
}

impl ErrorBuilder {
    /// Offers the line that states an error.
    pub fn headline(&mut self, line: u64, text: &str, recorder: &mut Recorder<'_>) {
        if self.is_known() || text.trim().is_empty() {
            return;
        }
        let error = recorder.error(line, text);
        let says_nothing = |it: &Error| it.evidence.is_secondhand() && it.kind == Kind::Failure;
        if error.evidence != Evidence::Wrapper || self.error.as_ref().is_none_or(says_nothing) {
            self.error = Some(error);
        } else if !self.earlier_frames.is_empty() {
            (self.frames, self.settled) = (mem::take(&mut self.earlier_frames), true);
        }
    }

    /// Offers a GPU library's own line, which beats the test's later account of it.
    pub fn library_error(&mut self, line: u64, text: &str, recorder: &mut Recorder<'_>) {
        self.error.take_if(|error| error.line > line);
        self.headline(line, text, recorder);
    }

    /// Offers a line that states an error by quoting the test's source, so that no rule applies to it.
    pub fn plain_headline(&mut self, line: u64, text: &str, recorder: &mut Recorder<'_>) {
        self.error.get_or_insert_with(|| recorder.error_by(None, line, text));
    }

    /// Offers a further line of an error's message, which counts only if a rule knows it.
    pub fn detail(&mut self, line: u64, text: &str, recorder: &mut Recorder<'_>) {
        if !self.is_known()
            && let Some(rule) = recorder.rule_for(text)
            && (!rule.knock_on || self.error.as_ref().is_none_or(|error| !error.knock_on))
            && !rule.evidence().is_secondhand()
        {
            self.error = Some(recorder.error_by(Some(rule), line, text));
        }
    }

    /// Offers a frame, further in than those before it.
    pub fn frame(&mut self, frame: Frame, line: u64, text: &str, recorder: &Recorder<'_>) {
        if self.settled {
            return;
        }
        if self.frames.len() == FRAMES {
            self.frames.pop_front();
        }
        // A test's own name says what it is about, not what it called.
        let operation = recorder.operation(&frame.function).filter(|_| !frame.function.starts_with("test"));
        let call = operation.map(|it| Box::new((it, Quote { line, text: excerpt(text).to_owned() })));
        self.frames.reserve_exact(FRAMES - self.frames.len());
        self.frames.push_back(KeptFrame { frame, call });
    }

    /// Offers the line of source that raised.
    pub fn source(&mut self, line: u64, text: &str) {
        if !self.is_known() {
            self.source = Some(Quote { line, text: excerpt(text).to_owned() });
        }
    }

    /// Says that the next exception of a chain follows.
    pub fn next_exception(&mut self) {
        self.settled = self.is_known();
        if !self.settled {
            self.earlier_frames = mem::take(&mut self.frames);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.error.is_none()
    }

    pub fn finish(self, recorder: &mut Recorder<'_>) -> Option<Error> {
        let mut error = self.error?;
        if self.frames.back().is_some_and(|kept| is_mock(&kept.frame.file)) {
            error = Error { mocked: true, ..recorder.error_by(None, error.line, &error.text) };
        }
        error.frames = recorder.intern_stack(self.frames.iter().rev().map(|kept| &kept.frame));
        if error.kind == Kind::Oom && error.call.is_none() {
            let in_source = self.source.and_then(|it| Some(Box::new((recorder.operation(&it.text)?, it))));
            error.call = in_source.or_else(|| self.frames.into_iter().rev().find_map(|kept| kept.call));
            recorder
                .has_room_for(error.call.as_ref().map_or(0, |call| size_of::<Quote>() + call.1.text.len()));
        }
        Some(error)
    }

    fn is_known(&self) -> bool {
        self.error
            .as_ref()
            .is_some_and(|error| error.rule.is_some() && !error.knock_on && !error.evidence.is_secondhand())
    }
}
