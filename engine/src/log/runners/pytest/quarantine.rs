//! The section in which the quarantine plugin names its entries, and shows each failure that it excused.

use firstfault_report::Status;

use super::{
    syntax,
    traceback::{Traceback, TracebackReader},
};
use crate::log::{
    line::Line,
    runners::{recorder::Recorder, runner::Claim},
};

pub const TITLE: &str = "firstfault quarantine";

#[derive(Default)]
pub struct Excused {
    tracebacks: Vec<Traceback>,
    reader: Option<Box<TracebackReader>>,
}

impl Excused {
    pub fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) -> Claim {
        if let Some(title) = syntax::title(line.text, '_').filter(|title| !title.starts_with("_ _")) {
            self.end_traceback(recorder);
            self.reader = Some(Box::new(TracebackReader::new(Status::Xfailed, title, line.number)));
        } else if let Some(reader) = &mut self.reader {
            reader.read(line, recorder);
        } else if let Some(ids) = line.text.strip_prefix("In force: ")
            && recorder.has_room_for(size_of::<String>() * ids.len())
        {
            recorder.session.quarantined.extend(ids.split_whitespace().map(str::to_owned));
        }
        Claim::Mine
    }

    pub fn finish(mut self, recorder: &mut Recorder<'_>) -> Vec<Traceback> {
        self.end_traceback(recorder);
        self.tracebacks
    }

    fn end_traceback(&mut self, recorder: &mut Recorder<'_>) {
        let traceback = self.reader.take().map(|reader| reader.finish(recorder));
        let fits = |it: &Traceback| recorder.has_room_for(it.heading.len() + size_of::<Traceback>());
        self.tracebacks.extend(traceback.filter(fits));
    }
}
