//! Reads a log into [`Facts`], in one pass and in bounded memory.
//!
//! [`read`] takes plain text. For a file, which may be packed or hold several logs, use [`input::read`](crate::input::read).

mod clean;
mod collection_errors;
mod deaths;
mod facts;
mod false_alarms;
mod framing;
mod gpu_readings;
mod junit_merge;
mod late_faults;
mod limits;
mod line;
mod prefix;
mod process;
mod reader;
mod retry;
mod runners;
mod shape;
mod signals;
mod splitter;
pub(crate) mod stack;
mod streams;
mod tail;
mod test_order;
mod traceback;
mod truncation;
mod versions;

#[doc(hidden)]
pub use self::clean::push_clean;
pub use self::{
    facts::{
        Death, Error, Facts, Frame, Instrument, Purpose, Reading, Session, Signal, Step, Stop, TestResult,
    },
    reader::{PARSER_VERSION, read},
    test_order::{Order, Reached, Turnout},
};
pub(crate) use self::{
    framing::{POST_STEP, exit_code_in, stop_in},
    process::are_related,
    reader::{cues, read_after},
    runners::{Case, Child, Junit, outside_brackets},
    shape::{first_format_shape, shape},
    truncation::Truncation,
};
