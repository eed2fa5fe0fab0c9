//! Every number that goes into a line's score, besides its rule's weight. `docs/causes.md` repeats the table.

/// A report that a process was struck down. What it printed about the reason weighs more.
pub const DEATH: u8 = 78;
/// An exit code that stands for a signal.
pub const FATAL_EXIT: u8 = 68;
/// One that may.
pub const AMBIGUOUS_EXIT: u8 = 60;
/// Any other.
pub const EXIT: u8 = 1;
/// For each doubling of a line's distance.
pub const DISTANCE: f32 = -4.5;
/// The same for a fault, which stays the likely cause for longer.
pub const FAULT_DISTANCE: f32 = -3.0;

/// Errors no more than this many lines apart are one burst.
pub const BURST_GAP: u64 = 30;

/// Something about a line that raises or lowers its score.
#[derive(Clone, Copy)]
pub enum Factor {
    InGreenLog,
    Survived,
    TestsPassedAfter,
    Routine,
    Summary,
    AfterSummary,
    Terse,
    Uncaught,
    SummaryAgrees,
}

pub const FACTORS: [(Factor, f32); 9] = [
    (Factor::InGreenLog, -45.0),
    (Factor::Survived, -25.0),
    (Factor::TestsPassedAfter, -20.0),
    (Factor::Routine, -15.0),
    (Factor::Summary, -12.0),
    (Factor::AfterSummary, -10.0),
    (Factor::Terse, -3.0),
    (Factor::Uncaught, 6.0),
    (Factor::SummaryAgrees, 8.0),
];

impl Factor {
    /// Whether it shows that the job can live with the line, which then explains no other.
    pub fn shows_harmless(self) -> bool {
        matches!(self, Self::InGreenLog | Self::Survived | Self::TestsPassedAfter | Self::Routine)
    }
}
