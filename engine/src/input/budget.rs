//! Readers that hold an input to its limits.

use std::{
    cell::Cell,
    io::{self, Read, Seek, SeekFrom},
};

use super::{
    error::Error,
    limits::{FREE_EXPANSION, FREE_LINES, MAX_ENTRIES, MAX_EXPANSION, MAX_HELD, MAX_UNPACKED},
};

/// What an input has used so far, over all of its layers.
#[derive(Default)]
pub struct Budget {
    packed: Cell<u64>,
    unpacked: Cell<u64>,
    lines: Cell<usize>,
    entries: Cell<usize>,
}

impl Budget {
    fn add_packed(&self, bytes: u64) {
        self.packed.update(|packed| packed + bytes);
    }

    fn add_unpacked(&self, bytes: &[u8]) -> Result<(), Error> {
        self.unpacked.update(|unpacked| unpacked + bytes.len() as u64);
        if self.lines.get() <= FREE_LINES {
            let [feeds, returns] = [b'\n', b'\r'].map(|end| memchr::memchr_iter(end, bytes).count());
            self.lines.update(|lines| lines + feeds.max(returns));
        }
        let is_free = self.unpacked.get() <= FREE_EXPANSION && self.lines.get() <= FREE_LINES;
        let allowed = self.packed.get().saturating_mul(MAX_EXPANSION).min(MAX_UNPACKED);
        if is_free || self.unpacked.get() <= allowed { Ok(()) } else { Err(Error::Bomb) }
    }

    pub fn add_entries(&self, count: usize) -> Result<(), Error> {
        self.entries.update(|entries| entries + count);
        if self.entries.get() > MAX_ENTRIES { Err(Error::TooManyEntries) } else { Ok(()) }
    }
}

/// The input itself, which earns its budget as it is read.
pub struct Packed<'a, R>(pub R, pub &'a Budget);

impl<R: Read> Read for Packed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.add_packed(count as u64))
    }
}

/// A zip file, which earns its budget likewise, but no more than its length however often its bytes are read.
pub struct PackedFile<'a, R> {
    pub file: R,
    pub length: u64,
    pub budget: &'a Budget,
}

impl<R: Read> Read for PackedFile<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let unearned = self.length.saturating_sub(self.budget.packed.get());
        self.file.read(buffer).inspect(|&count| self.budget.add_packed(unearned.min(count as u64)))
    }
}

impl<R: Seek> Seek for PackedFile<'_, R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

/// A reader that ends when an allowance, which its owner can renew, runs out.
pub struct Rationed<'a, R>(pub R, pub &'a Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0)
            .take(self.1.get())
            .read(buffer)
            .inspect(|&count| self.1.update(|left| left - count as u64))
    }
}

/// A decoder's output. It spends the budget, and it ends where the data is damaged, as what came before is
/// still worth reading.
pub struct Unpacked<'a, R> {
    decoder: R,
    budget: &'a Budget,
    /// Why it ended early, if it did.
    pub damage: Option<io::Error>,
}

impl<'a, R> Unpacked<'a, R> {
    pub fn new(decoder: R, budget: &'a Budget) -> Self {
        Self { decoder, budget, damage: None }
    }
}

impl<R: Read> Read for Unpacked<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.damage.is_some() {
            return Ok(0);
        }
        match self.decoder.read(buffer) {
            Ok(count) => self.budget.add_unpacked(&buffer[..count]).map(|()| count).map_err(io::Error::other),
            Err(error) if is_damage(&error) => {
                self.damage = Some(error);
                Ok(0)
            }
            Err(error) => Err(error),
        }
    }
}

/// Whether a decoder raised this error, and did not just pass it on from the system or from a limit.
pub fn is_damage(error: &io::Error) -> bool {
    error.raw_os_error().is_none()
        && error.kind() != io::ErrorKind::Interrupted
        && !error.get_ref().is_some_and(|inner| inner.is::<Error>())
}

/// Appends all of `source` to `held`.
pub fn hold(source: impl Read, held: &mut Vec<u8>) -> Result<(), Error> {
    source.take((MAX_HELD + 1).saturating_sub(held.len() as u64)).read_to_end(held)?;
    if held.len() as u64 > MAX_HELD { Err(Error::TooLarge) } else { Ok(()) }
}
