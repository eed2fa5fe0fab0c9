//! What the search for keywords finds.

/// Why a word is searched for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cue {
    /// The rule at this index may match.
    Rule(usize),
    /// This part of the reader may have a use for the line.
    Marker(Listener),
    /// The line may be one that begins at the margin, so that whatever stands before it is a prefix.
    Opening,
}

/// The parts of the reader that have markers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Listener {
    Framing,
    Versions,
    Sessions,
    Readings,
    Deaths,
    Tracebacks,
}

impl Cue {
    #[inline(always)]
    pub fn is_among(self, hits: &[Hit]) -> bool {
        hits.iter().any(|hit| hit.cue == self)
    }
}

/// A word that the search has found, and its bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub start: usize,
    pub end: usize,
    pub cue: Cue,
}

impl Hit {
    #[inline(always)]
    pub fn is_marker(&self) -> bool {
        matches!(self.cue, Cue::Marker(_))
    }

    /// Whether a test runner should take a closer look at its line.
    #[inline(always)]
    pub fn flags(&self) -> bool {
        self.cue != Cue::Opening
    }

    /// The hits of a line that has lost its first bytes.
    pub fn after(bytes: usize, hits: &[Self]) -> Vec<Self> {
        let moved =
            |hit: &Self| Some(Self { start: hit.start.checked_sub(bytes)?, end: hit.end - bytes, ..*hit });
        hits.iter().filter_map(moved).collect()
    }
}
