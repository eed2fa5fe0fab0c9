//! What keeps memory bounded, however large the log. `docs/inputs.md` states these.

/// The bytes of a line that are read.
pub const LINE_BYTES: usize = 64 << 10;
/// The bytes of a line that are quoted.
pub const QUOTE_BYTES: usize = 1500;
/// The frames kept of an error's stack.
pub const FRAMES: usize = 6;
/// The memory for a log's failures, with their names and errors.
pub const RESULT_BYTES: usize = 48 << 20;
/// The memory for the names of all its tests, in order.
pub const ORDER_BYTES: usize = 16 << 20;
/// The steps, and the sessions, kept of a log.
pub const SECTIONS: usize = 100_000;
/// The processes that are followed at once.
pub const STREAMS: usize = 20_000;
/// The fatal signals, and the GPU measurements, kept of a log.
pub const REPORTS: usize = 1000;
/// The candidates for the cause that are kept of a step. Past this, the lighter half goes.
pub const STEP_SIGNALS: usize = 1000;
/// The same, of a log. Past this, the last step's replace those of the steps just before it.
pub const SIGNALS: usize = 5000;
/// The errors of linters and compilers that are kept of a log's failed steps.
pub const FINDINGS: usize = 5000;
/// The packages whose versions are kept of a log.
pub const VERSIONS: usize = 5000;
/// The shapes kept of a log, by which a green one shows what is normal.
pub const SHAPES: usize = 50_000;

/// A line as it is quoted: trimmed, and cut to [`QUOTE_BYTES`].
pub fn excerpt(text: &str) -> &str {
    let text = text.trim();
    &text[..text.floor_char_boundary(QUOTE_BYTES)]
}

/// An allowance of memory.
#[derive(Debug)]
pub struct Budget(usize);

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self(bytes)
    }

    /// Takes `bytes`, and says whether they were there.
    pub fn spend(&mut self, bytes: usize) -> bool {
        self.0 = self.0.saturating_sub(bytes);
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.0 == 0
    }
}
