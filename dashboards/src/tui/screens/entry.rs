//! The lines of a job's log that its report cites.

use firstfault_report::{Event, Job};

use crate::{
    phrase::{Phrase, dim, plain, toned},
    strip::Mark,
};

/// A line of the log that is worth opening.
pub(super) struct Entry {
    /// What it is: `▼ onset`, `evidence`.
    pub label: Phrase,
    /// The line with its text.
    pub line: u64,
    /// The line with its status, where that is another.
    pub status_line: u64,
    pub text: String,
    /// An index into the job's events.
    pub event: Option<usize>,
}

/// The cause, the evidence, the notes and then the events. An ordinary xfail is there only if on `wanted`.
pub(super) fn entries(job: &Job, wanted: Option<u64>) -> Vec<Entry> {
    let of_event = |(index, event): (usize, &Event)| {
        let label = match Mark::of(event) {
            Some(mark) => mark.drawn() + toned(mark.tone(), format!(" {}", mark.name())),
            None => Some(dim(format!("  {}", event.status))).filter(|_| Some(event.line) == wanted)?,
        };
        let message = event.message.as_ref();
        let line = message.and_then(|message| message.line).unwrap_or(event.line);
        let text = message.map(|message| message.text.to_string()).unwrap_or_default();
        Some(Entry { label, line, status_line: event.line, text, event: Some(index) })
    };
    let events: Vec<_> = job.events.iter().enumerate().filter_map(of_event).collect();
    let cause = job.cause.iter().filter_map(|cause| Some(("cause", cause.line?, &cause.text)));
    let cause = cause.filter(|&(_, line, _)| !events.iter().any(|entry| entry.is_at(line)));
    let evidence =
        job.verdict.iter().flat_map(|it| &it.evidence).map(|quote| ("evidence", quote.line, &quote.text));
    let notes = job.notes.iter().filter_map(|note| Some(("note", note.line?, &note.text)));
    let quote = |(label, line, text): (&str, u64, &String)| Entry {
        label: plain(format!("» {label}")),
        line,
        status_line: line,
        text: text.clone(),
        event: None,
    };
    let quotes: Vec<_> = cause.chain(evidence).chain(notes).map(quote).collect();
    quotes.into_iter().chain(events).collect()
}

impl Entry {
    pub fn is_at(&self, line: u64) -> bool {
        self.line == line || self.status_line == line
    }
}
