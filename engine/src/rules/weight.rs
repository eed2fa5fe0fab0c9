//! The scale on which rules, and the lines that need no rule, are weighed. `docs/causes.md` describes it.

use std::ops::Range;

/// From here up, an error that programs seldom survive.
pub const SPECIFIC: u8 = 76;
/// A report that a process was struck down. What it printed about the reason weighs more.
pub const DEATH: u8 = 78;
/// An exit code that stands for a signal.
pub const FATAL_EXIT: u8 = 68;
/// The last line of a traceback.
pub const EXCEPTION: u8 = 62;
/// From here up, an error of a known sort, where below it is only worded like one.
pub const TELLING: u8 = 60;
/// A line that the CI service marks as an error.
pub const MARKED: u8 = 58;
/// A tool's closing summary, which says that something failed but not what.
pub const SUMMARY: Range<u8> = 40..50;
/// One of the last lines of a failing step, whatever it says.
pub const LAST_WORDS: u8 = 15;
/// Any other exit code.
pub const EXIT: u8 = 1;
