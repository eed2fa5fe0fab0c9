//! Turns a log's bytes into UTF-8.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// The text of a stream, which is UTF-16 if a byte order mark says so. Other bytes pass as they are, and
/// whoever parses them replaces those that are not UTF-8.
///
/// NULs are dropped, as two processes that write to one log leave runs of them. That also makes the ASCII in
/// unmarked UTF-16 readable.
pub fn decode(source: impl Read) -> impl Read {
    WithoutNuls(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source))
}

struct WithoutNuls<R>(R);

impl<R: Read> Read for WithoutNuls<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.0.read(buffer)?;
            let Some(first) = memchr::memchr(0, &buffer[..length]) else { return Ok(length) };
            let mut kept = first;
            for at in first..length {
                buffer[kept] = buffer[at];
                kept += usize::from(buffer[at] != 0);
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
