//! What becomes of the logs that a walk finds: they are parsed, or one of them is copied out.

use std::io::{self, Read, Write};

use super::{error::Error, xml};
use crate::{
    log::{self, Facts, Truncation},
    rules::Rules,
};

/// One log of an input.
#[derive(Debug)]
pub struct Log {
    /// Which one: an archive's entry, or a job in `gh` output. Nested ones are joined by `!`.
    pub entry: Option<String>,
    /// The job's name, if the container gives one. A run's zip gives it without `/` and `:`.
    pub name: Option<String>,
    /// What it says, or why it could not be read.
    pub facts: Result<Facts, Error>,
}

/// Where a log is in its input.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub entry: Option<String>,
    pub job: Option<String>,
    /// How many layers have been unpacked to get here.
    pub depth: usize,
}

impl Place {
    pub fn inside(&self, entry: &str, job: Option<&str>) -> Self {
        let entry = self.entry.as_ref().map_or_else(|| entry.to_owned(), |outer| format!("{outer}!{entry}"));
        Self { entry: Some(entry), job: job.map(str::to_owned), depth: self.depth }
    }
}

/// A log's UTF-8 text.
pub struct Text<'a> {
    pub reader: &'a mut dyn Read,
    /// How many lines of the decoded file are other logs' and come before it.
    pub lines_before: u64,
    pub is_junit: bool,
}

pub trait Sink {
    /// Whether anything at or inside this place is of interest.
    fn wants(&self, place: &Place) -> bool;
    fn log(&mut self, place: &Place, text: Text) -> Result<(), Error>;
    fn unreadable(&mut self, place: &Place, error: Error);
    /// The data broke off in or after the last log.
    fn cut_short(&mut self, format: &str);
}

pub struct Parser<'a> {
    rules: &'a Rules,
    pub logs: Vec<Log>,
}

impl<'a> Parser<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self { rules, logs: Vec::new() }
    }

    fn push(&mut self, place: &Place, facts: Result<Facts, Error>) {
        self.logs.push(Log { entry: place.entry.clone(), name: place.job.clone(), facts });
    }
}

impl Sink for Parser<'_> {
    fn wants(&self, _: &Place) -> bool {
        true
    }

    fn log(&mut self, place: &Place, text: Text) -> Result<(), Error> {
        let facts = if text.is_junit {
            xml::read(text.reader, self.rules)?
        } else {
            log::read_after(text.lines_before, text.reader, self.rules)?
        };
        self.push(place, Ok(facts));
        Ok(())
    }

    fn unreadable(&mut self, place: &Place, error: Error) {
        self.push(place, Err(error));
    }

    fn cut_short(&mut self, format: &str) {
        if let Some(Log { facts: Ok(facts), .. }) = self.logs.last_mut() {
            facts.truncations.push(Truncation::DamagedData(format).to_string());
        }
    }
}

pub struct Copier<'a> {
    entry: Option<&'a str>,
    out: &'a mut dyn Write,
    result: Option<Result<(), Error>>,
}

impl<'a> Copier<'a> {
    pub fn new(entry: Option<&'a str>, out: &'a mut dyn Write) -> Self {
        Self { entry, out, result: None }
    }

    pub fn finish(self) -> Result<(), Error> {
        self.result.unwrap_or(Err(Error::NoSuchEntry))
    }
}

impl Sink for Copier<'_> {
    fn wants(&self, place: &Place) -> bool {
        let leads_there = |here| {
            let rest = self.entry.and_then(|entry| entry.strip_prefix(here));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('!'))
        };
        self.result.is_none() && place.entry.as_deref().is_none_or(leads_there)
    }

    fn log(&mut self, place: &Place, text: Text) -> Result<(), Error> {
        if self.result.is_none() && place.entry.as_deref() == self.entry {
            // Blank lines stand in for the other logs'.
            io::copy(&mut io::repeat(b'\n').take(text.lines_before).chain(text.reader), self.out)?;
            self.result = Some(Ok(()));
        }
        Ok(())
    }

    fn unreadable(&mut self, place: &Place, error: Error) {
        if self.wants(place) {
            self.result = Some(Err(error));
        }
    }

    fn cut_short(&mut self, _: &str) {}
}
