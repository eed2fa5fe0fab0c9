//! Output whose reader may leave early, as `head` does.

use std::io::{self, Write};

/// Drops what nobody is left to read, so that the command runs to its end and its exit status stays its own.
pub(super) struct Lenient<W>(pub(super) W);

/// Stdout, which is no error to write to once its reader has gone. Colours reach Windows' old console as its own calls.
pub(in crate::cli) fn stdout() -> impl Write {
    Lenient(anstream::AutoStream::always(io::stdout()))
}

impl<W: Write> Write for Lenient<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}

fn unless_closed<T>(result: io::Result<T>, done: T) -> io::Result<T> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(done) } else { Err(error) })
}
