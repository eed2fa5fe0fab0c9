//! Follows each process's Python traceback to its exception.

use std::sync::{Arc, LazyLock};

use memchr::memmem::Finder;
use rustc_hash::FxHashMap;

use super::{limits::STREAMS, process::Output, stack::is_mock};

/// The words without which a line neither opens a traceback nor is a frame.
pub const MARKERS: &[&str] = &[OPENING, FRAME, IGNORED];

const OPENING: &str = "Traceback (most recent call last)";
/// How a frame begins. The end of a server's log is often quoted from the middle of a traceback.
const FRAME: &str = "  File \"";
/// What Python says before the traceback of an error that it swallows, as it does at shutdown.
const IGNORED: &str = "Exception ignored";
/// From an exception to the next traceback of its chain.
const CHAIN_LINES: u64 = 4;
/// A frame in one of these shows that a traceback is not the main thread's.
const BACKGROUND_FRAMES: [&str; 4] = ["in _bootstrap", "in _feed", "in _worker", "in _handle_tasks"];

static OPENING_FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(OPENING));
static FRAME_FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(FRAME));

/// What a traceback says about its exception.
#[derive(Clone, Default)]
pub struct Traceback {
    pub process: Option<Arc<str>>,
    pub clock: Option<u32>,
    pub in_background: bool,
    /// Whether the program went on: the exception was logged as a warning, or swallowed.
    pub was_survived: bool,
    /// Whether a mock raised it.
    pub is_mocked: bool,
    /// Where its exception will start, after any indent.
    column: usize,
}

/// A line's part in a traceback.
pub enum Part {
    None,
    /// Its first line, a frame, or the source that one quotes.
    Stack,
    Exception(Traceback),
}

#[derive(Default)]
pub struct Tracebacks {
    /// By the process that their lines name.
    open: FxHashMap<Option<Arc<str>>, Traceback>,
    /// The last line that opened one, and its process. A logger puts its header on that line alone.
    latest: Option<(u64, Option<Arc<str>>)>,
    ignored_on: Option<u64>,
    /// The last one that ended, and on which line.
    ended: Option<(u64, Traceback)>,
}

impl Tracebacks {
    /// Takes a line, which is flagged if it has one of the [`MARKERS`].
    #[inline(always)]
    pub fn read(&mut self, output: &Output<'_>) -> Part {
        if self.open.is_empty() && !output.line.flagged { Part::None } else { self.follow(output) }
    }

    #[inline(never)]
    fn follow(&mut self, output: &Output<'_>) -> Part {
        let (line, process) = (output.message(), output.process());
        let frame = line.flagged.then(|| find_frame(line.text)).flatten();
        if let Some((_, opener)) = self.latest.take().filter(|(number, _)| number + 1 == line.number)
            && frame.is_some()
            && !self.open.contains_key(&process)
            && let Some(traceback) = self.open.remove(&opener)
        {
            self.open.insert(process.clone(), traceback);
        }
        let is_opening = line.flagged && OPENING_FINDER.find(line.text.as_bytes()).is_some();
        let is_lone_frame =
            frame.is_some() && line.text.contains(", in ") && !self.open.contains_key(&process);
        if (is_opening || is_lone_frame) && self.open.len() < STREAMS {
            let is_ignored = self.ignored_on.take().is_some_and(|number| number + 2 >= line.number);
            let traceback = Traceback {
                process: process.clone(),
                clock: output.clock(),
                was_survived: is_ignored || output.is_minor(),
                ..Traceback::default()
            };
            // The rest of a chain of exceptions is in the same record as its first.
            let is_chained =
                |(number, _): &(u64, _)| number + CHAIN_LINES == line.number && output.label().is_empty();
            let first = self.ended.take().filter(is_chained).map(|(_, first)| Traceback {
                column: 0,
                is_mocked: false,
                ..first
            });
            self.open.insert(process.clone(), first.unwrap_or(traceback));
            self.latest = is_opening.then(|| (line.number, process.clone()));
        } else if line.text.starts_with(IGNORED) {
            self.ignored_on = Some(line.number);
        }
        let Some(traceback) = self.open.get_mut(&process) else { return Part::None };
        if let Some(column) = frame {
            traceback.column = column;
            traceback.in_background |= BACKGROUND_FRAMES.iter().any(|frame| line.text.contains(frame));
            traceback.is_mocked = line.text[column + FRAME.len()..].split('"').next().is_some_and(is_mock);
        }
        let words = line.text.get(traceback.column..).unwrap_or_default();
        if is_opening || frame.is_some() || words.is_empty() || words.starts_with([' ', '\t']) {
            Part::Stack
        } else if is_exception(words) {
            self.ended = Some((line.number, traceback.clone()));
            self.open.remove(&process).map_or(Part::None, Part::Exception)
        } else {
            // Another thread's record can land in the middle.
            if output.label().is_empty() {
                self.open.remove(&process);
            }
            Part::None
        }
    }
}

fn find_frame(text: &str) -> Option<usize> {
    FRAME_FINDER.find(text.as_bytes()).filter(|&at| text[at..].contains("\", line "))
}

/// Whether a line begins with the name of a class, as the last of a traceback does.
fn is_exception(text: &str) -> bool {
    let name = text.split([':', '(']).next().unwrap_or(text);
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._<>".contains(&byte))
        && name.contains(char::is_lowercase)
        && name.contains(|it: char| it.is_uppercase() || it == '.')
}
