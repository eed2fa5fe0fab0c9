//! Reads text whose lines end in carriage returns alone, so that its lines can be numbered.

use std::io::{self, Read};

/// Turns carriage returns into line feeds, up to the first real line feed. One of those shows that the
/// returns only redrew a progress bar, and the rest is left as it is.
pub struct LineFeeds<R> {
    source: R,
    has_line_feeds: bool,
}

impl<R> LineFeeds<R> {
    pub fn new(source: R) -> Self {
        Self { source, has_line_feeds: false }
    }
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        for byte in &mut buffer[..length] {
            self.has_line_feeds |= *byte == b'\n';
            if *byte == b'\r' && !self.has_line_feeds {
                *byte = b'\n';
            }
        }
        Ok(length)
    }
}
