//! Builds a test's error from the many lines of its report.

use std::{collections::VecDeque, mem};

use firstfault_report::{Kind, Quote};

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
    /// The innermost frames, outermost first, each with the line that shows it.
    frames: VecDeque<(Frame, Quote)>,
    /// Those of the exception before, which come back if this one only wraps it.
    earlier_frames: VecDeque<(Frame, Quote)>,
    /// The line of source that raised.
    source: Option<Quote>,
    /// Whether the frames are those of a known error, and a later exception's must not replace them.
    settled: bool,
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
    pub fn frame(&mut self, frame: Frame, line: u64, text: &str) {
        if !self.settled {
            if self.frames.len() == FRAMES {
                self.frames.pop_front();
            }
            self.frames.push_back((frame, Quote { line, text: excerpt(text).to_owned() }));
        }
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
        if self.frames.back().is_some_and(|(frame, _)| is_mock(&frame.file)) {
            error = Error { mocked: true, ..recorder.error_by(None, error.line, &error.text) };
        }
        error.frames = recorder.intern_stack(self.frames.iter().rev().map(|(frame, _)| frame));
        if error.kind == Kind::Oom && error.call.is_none() {
            // A test's own name says what it is about, not what it called.
            let frames = self.frames.iter().rev().filter(|(frame, _)| !frame.function.starts_with("test"));
            let source = self.source.iter().map(|quote| (&quote.text, quote));
            error.call = (source.chain(frames.map(|(frame, quote)| (&frame.function, quote))))
                .find_map(|(words, quote)| Some(Box::new((recorder.operation(words)?, quote.clone()))));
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
