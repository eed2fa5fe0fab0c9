//! Reports that a process was struck down: faulthandler's dumps, pytest-timeout's, and the shell's word.

use std::sync::Arc;

use firstfault_report::Category;

use super::{
    facts::{Death, Frame},
    limits::{REPORTS, excerpt},
    line::Line,
    process::{Output, are_related},
    tail::Tail,
};
use crate::scan;

/// The words without which a line begins no report.
pub fn markers() -> impl Iterator<Item = &'static str> {
    let dumps = ["fatal python error", "windows fatal exception", "+ timeout +", "timeout ("];
    dumps.into_iter().chain(SHELL_WORDS.map(|(word, _)| word))
}

/// A second report this few lines after the first is about the same death.
const SAME_DEATH_LINES: u64 = 4;
const DEEPEST_STACK: usize = 256;
/// How far above the shell's `Killed` a script says that it is doing the killing.
const KILL_LINES: u64 = 6;
const KILL_WORDS: [&str; 9] = [
    "kill -",
    "pkill ",
    "killall ",
    "killing ",
    "shutting down",
    "stopping ",
    "terminating ",
    "cleaning up",
    "tearing down",
];

const SHELL_WORDS: [(&str, Category); 6] = [
    ("Segmentation fault", Category::Crash),
    ("Aborted", Category::Crash),
    ("Bus error", Category::Crash),
    ("Illegal instruction", Category::Crash),
    ("Floating point exception", Category::Crash),
    ("Killed", Category::HostOom),
];

/// Follows a report from its first line to the end of its stacks.
#[derive(Default)]
pub struct DeathReader {
    dump: Option<Dump>,
    /// The last line of the latest report.
    last_line: u64,
}

#[derive(Default)]
struct Dump {
    process: Option<Arc<str>>,
    /// pytest-timeout prints the outermost frame first, and any text between its two rules.
    is_timeout: bool,
    /// Whether the stack being listed is the one to keep.
    keeping: bool,
    /// Whether the struck thread has been listed, so that no other should replace it.
    has_struck_thread: bool,
}

impl DeathReader {
    pub fn is_in_dump(&self) -> bool {
        self.dump.is_some()
    }

    /// Takes a line, and says whether it is part of a report. `tail` is the lines before it.
    #[inline]
    pub fn read(&mut self, output: &Output<'_>, tail: &Tail, deaths: &mut Vec<Death>) -> bool {
        let line = &output.message();
        let is_dumping = self.dump.as_ref().is_some_and(|dump| dump.process == output.process());
        let taken = is_dumping && self.continue_dump(line, deaths)
            || line.flagged && self.begin(output, tail, deaths);
        if taken {
            self.last_line = line.number;
        }
        taken
    }

    fn begin(&mut self, output: &Output<'_>, tail: &Tail, deaths: &mut Vec<Death>) -> bool {
        let line = output.message();
        let Some((start, category, dump)) = opening(line.text) else { return false };
        let process = output.process();
        let is_same_death = self.last_line > 0
            && line.number <= self.last_line + SAME_DEATH_LINES
            && deaths.last().is_some_and(|last| are_related(last.process.as_deref(), process.as_deref()));
        if !is_same_death {
            // The last report is the fatal one.
            deaths.truncate(REPORTS - 1);
            deaths.push(Death {
                line: line.number,
                text: excerpt(&line.text[start..]).into(),
                category: Some(category),
                frames: Vec::new(),
                process: process.clone(),
                announced: category == Category::HostOom && announces_kill(tail, line.number),
            });
        }
        let has_stack = deaths.last().is_some_and(|death| !death.frames.is_empty());
        self.dump = dump.map(|dump| Dump { process, has_struck_thread: has_stack, ..dump });
        true
    }

    fn continue_dump(&mut self, line: &Line<'_>, deaths: &mut [Death]) -> bool {
        let (Some(dump), Some(death)) = (&mut self.dump, deaths.last_mut()) else { return false };
        let text = line.text;
        if let Some(is_struck) = thread_heading(text) {
            dump.keeping = !dump.has_struck_thread;
            dump.has_struck_thread |= is_struck;
            if dump.keeping {
                death.frames.clear();
            }
        } else if let Some(frame) = Frame::python(text) {
            if dump.keeping && death.frames.len() < DEEPEST_STACK {
                death.frames.insert(if dump.is_timeout { 0 } else { death.frames.len() }, frame);
            }
        } else if dump.is_timeout && text.starts_with("+++") {
            self.dump = None;
        } else if !is_dump_filler(text) {
            // What pytest-timeout captured is the test's own output, and may hold the reason for the hang.
            self.dump.take_if(|dump| !dump.is_timeout);
            return false;
        }
        true
    }
}

fn announces_kill(tail: &Tail, killed_on: u64) -> bool {
    let before = tail.lines().rev().take_while(|line| line.number + KILL_LINES >= killed_on);
    before
        .map(|line| line.text.to_ascii_lowercase())
        .any(|text| KILL_WORDS.iter().any(|it| text.contains(it)))
}

/// Where a report starts in a line, which can begin with a test's name, and the dump that follows.
fn opening(text: &str) -> Option<(usize, Category, Option<Dump>)> {
    let unquoted =
        |marker: &str| scan::find(text, marker).filter(|&at| !text[..at].ends_with(['"', '\'', '`']));
    if let Some(at) = unquoted("Fatal Python error: ").or_else(|| unquoted("Windows fatal exception: ")) {
        return Some((at, Category::Crash, Some(Dump::default())));
    }
    if let Some(at) = scan::find(text, "+ Timeout +") {
        let start = text[..at].trim_end_matches('+').len();
        return Some((start, Category::Timeout, Some(Dump { is_timeout: true, ..Dump::default() })));
    }
    if let Some(at) = text.strip_suffix(")!").and_then(|text| text.rfind("Timeout (")) {
        return Some((at, Category::Timeout, Some(Dump::default())));
    }
    shell_report(text).map(|(at, category)| (at, category, None))
}

/// `run.sh: line 3:  636 Segmentation fault  (core dumped) pytest`, or dash's bare `Killed`.
fn shell_report(text: &str) -> Option<(usize, Category)> {
    let (start, word) = match scan::find(text, ": line ") {
        Some(at) => {
            let after_line = text[at + 7..].split_once(": ")?.1.trim_start();
            let (pid, word) = after_line.split_once(' ')?;
            pid.parse::<u32>().ok()?;
            (text[..at].rfind(' ').map_or(0, |space| space + 1), word)
        }
        None => (0, text.trim_end().trim_end_matches(" (core dumped)")),
    };
    let fits = |known: &str| {
        word.strip_prefix(known)
            .is_some_and(|rest| rest.is_empty() || word.len() < text.len() && rest.starts_with([' ', ':']))
    };
    SHELL_WORDS.iter().find(|(known, _)| fits(known)).map(|&(_, category)| (start, category))
}

/// Whether a line begins a thread's stack, and if so whether that thread is the one that was struck.
fn thread_heading(text: &str) -> Option<bool> {
    if text.starts_with('~') {
        return text.contains(" Stack of ").then(|| text.contains(" MainThread "));
    }
    let is_heading = text.ends_with("(most recent call first):") && !text.contains("C stack");
    is_heading.then(|| !text.starts_with("Thread "))
}

fn is_dump_filler(text: &str) -> bool {
    let openings =
        [" ", "Extension modules:", "Python runtime state:", "Current thread's C stack", "<Cannot show"];
    text.is_empty() || openings.iter().any(|opening| text.starts_with(opening))
}
