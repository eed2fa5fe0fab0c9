//! Recognises a file by its content, and reads each log in it.
//!
//! [`read`] and [`open`] take the same walk through a file's layers (compression, archives, encoding, the
//! prefixes of `gh run view --log`), so they agree on what its logs are and on how their lines are numbered.

mod budget;
mod error;
mod form;
mod gh;
mod limits;
mod line_feeds;
mod run_zip;
mod sink;
#[cfg(test)]
mod tests;
mod text;
mod walk;
mod xml;

use std::io::{Read, Seek, Write};

use self::sink::{Copier, Parser};
pub use self::{error::Error, run_zip::repeats, sink::Log};
use crate::rules::Rules;

/// Reads each log in a file. There is always at least one item: a file with no log gives an error.
///
/// A source that turns out not to seek, such as a named pipe, is read as a stream.
pub fn read(source: impl Read + Seek, rules: &Rules) -> Vec<Log> {
    let mut parser = Parser::new(rules);
    walk::file(source, &mut parser);
    parser.logs
}

/// Reads each log in a stream, such as standard input. A zip is held in memory, as its index comes last.
pub fn read_stream(source: impl Read, rules: &Rules) -> Vec<Log> {
    let mut parser = Parser::new(rules);
    walk::stream(source, &mut parser);
    parser.logs
}

/// Writes out the text of the log that has this [`Log::entry`], with the line numbers of its facts.
pub fn open(source: impl Read + Seek, entry: Option<&str>, text: &mut dyn Write) -> Result<(), Error> {
    let mut copier = Copier::new(entry, text);
    walk::file(source, &mut copier);
    copier.finish()
}
