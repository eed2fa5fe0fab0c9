//! The short test summary, which has whole node ids and whole xfail reasons.

use std::sync::Arc;

use firstfault_report::Status;

use super::syntax::{self, Word};
use crate::log::{
    facts::Error,
    false_alarms::merely_mentions_errors,
    line::Line,
    runners::{error_builder::ErrorBuilder, recorder::Recorder},
};

pub struct Entry {
    pub status: Status,
    pub test: Arc<str>,
    pub is_subtest: bool,
    /// pytest-run-parallel gives such a failure the letter of an xfail.
    pub is_thread_unsafe: bool,
    pub line: u64,
    pub error: Option<Error>,
}

#[derive(Default)]
pub struct Summary {
    entries: Vec<Entry>,
    /// The last entry's message, which on CI goes on over the following lines.
    builder: Option<Box<ErrorBuilder>>,
    /// Whether those lines only explain an assertion.
    explaining: bool,
}

impl Summary {
    pub fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        let entry = syntax::leading_word(line.text)
            .and_then(|(word, rest)| Some((word, rest, split_entry(word, rest)?)));
        let Some((word, rest, (test, message))) = entry else {
            if let Some(builder) = self
                .builder
                .as_mut()
                .filter(|_| line.flagged && !self.explaining && !line.text.starts_with(' '))
            {
                builder.detail(line.number, line.text, recorder);
            }
            return;
        };
        self.end_entry(recorder);
        let Some(status) = word.status().filter(|_| recorder.has_room_for(size_of::<Entry>())) else {
            return;
        };
        self.entries.push(Entry {
            status,
            test: recorder.intern(test),
            is_subtest: word == Word::SubtestFailed,
            is_thread_unsafe: rest.starts_with(" ([thread-unsafe]"),
            line: line.number,
            error: None,
        });
        self.explaining = merely_mentions_errors(message);
        self.builder.insert(Box::default()).headline(line.number, message, recorder);
    }

    pub fn finish(mut self, recorder: &mut Recorder<'_>) -> Vec<Entry> {
        self.end_entry(recorder);
        self.entries
    }

    fn end_entry(&mut self, recorder: &mut Recorder<'_>) {
        if let (Some(builder), Some(entry)) = (self.builder.take(), self.entries.last_mut()) {
            entry.error =
                builder.finish(recorder).map(|error| Error { cut: error.text.ends_with("..."), ..error });
        }
    }
}

/// The node id and the message that follow a status word, if the line is an entry at all.
fn split_entry(word: Word, rest: &str) -> Option<(&str, &str)> {
    if word == Word::Skipped {
        return Some(("", ""));
    }
    let rest =
        syntax::from_node_id(rest.strip_prefix(' ').or((word == Word::SubtestFailed).then_some(rest))?);
    let (test, message) = syntax::split_node_id(rest, |after| after.starts_with("- ")).or_else(|| {
        // A file that could not be collected.
        let (file, message) = rest.split_once(" - ").unwrap_or((rest.trim_end(), ""));
        (file.contains(['.', '/']) && !file.contains([' ', ':'])).then_some((file, message))
    })?;
    // A failure's message follows a dash, so other words are more of its name.
    let is_failure = matches!(word, Word::Other(Status::Failed | Status::Error)) && test.contains("::");
    if is_failure && !message.starts_with(['-', '[', '(']) {
        return Some(rest.split_once(" - ").unwrap_or((rest, "")));
    }
    Some((test, message.strip_prefix("- ").unwrap_or(message)))
}
