//! Finds a test's error in what it printed, whatever language it is in.

use firstfault_report::{Kind, Quote};

use super::{error_builder::ErrorBuilder, recorder::Recorder};
use crate::log::{
    facts::{Error, Frame},
    limits::{FRAMES, excerpt},
    line::Line,
};

/// The output of one test, so far.
#[derive(Default)]
pub(super) struct TestOutput {
    builder: ErrorBuilder,
    expecting: Expecting,
    /// Frames of a stack that is printed innermost first.
    frames: Vec<(Frame, Quote)>,
    /// The best line that is not marked as the error. Its buffer is reused, as most tests go on to pass.
    remark: Quote,
    remark_strength: Strength,
}

/// How sure it is that a line is the test's error.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) enum Strength {
    #[default]
    None,
    /// It is the last thing that the test logged.
    Last,
    /// It reads like a complaint.
    Worded,
    /// A rule knows it.
    Known,
    /// The test framework gives it as the error.
    Stated,
    /// A GPU library reported it. The assertion that follows usually sees only a status code.
    Gpu,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Expecting {
    #[default]
    Anything,
    Headline,
    /// What the test streamed into googletest's `FAIL()`, if the next line has anything.
    Streamed,
    /// More of the error's message, up to a blank line.
    Message,
    /// A Python traceback whose heading has this indent.
    Traceback(usize),
}

/// What stands for the function in the frame of a failed check, which gives only its place.
const ASSERTION: &str = "assertion";
const COMPLAINTS: [&str; 9] = ["error", "Error", "ERROR", "fail", "FAIL", "want", "xpected", "ssert", "got "];

impl TestOutput {
    /// Output whose first line of text is the error.
    pub fn of_report() -> Self {
        Self { expecting: Expecting::Headline, ..Self::default() }
    }

    /// Takes a line of the test's output.
    pub fn read(&mut self, line: &Line<'_>, recorder: &mut Recorder<'_>) {
        let words = line.text.trim_ascii();
        let indent = line.text.len() - line.text.trim_ascii_start().len();
        let expecting = self.expecting;
        match expecting {
            Expecting::Message | Expecting::Streamed if words.is_empty() => {
                self.expecting = Expecting::Anything
            }
            _ if words.is_empty() => {}
            Expecting::Traceback(outer) if indent > outer => match Frame::python(words) {
                Some(frame) => self.builder.frame(frame, line.number, words, recorder),
                None if words.contains(char::is_alphabetic) => self.builder.source(line.number, words),
                None => {}
            },
            Expecting::Traceback(_) if is_quotation(words) => self.state(line.number, words, recorder),
            Expecting::Traceback(_) => {
                self.builder.headline(line.number, words, recorder);
                self.expecting = Expecting::Message;
            }
            // A wrapper's message goes on with the child's stack, and ends in the child's exception.
            Expecting::Message if indent >= 2 && Frame::python(words).is_some() => {
                self.expecting = Expecting::Traceback(indent - 2);
                self.read(line, recorder);
            }
            _ if self.read_mark(words, indent, line, recorder) => {}
            // googletest's XML gives the place alone.
            Expecting::Headline if is_place(words) => self.frame(Frame::at(ASSERTION, words), line),
            Expecting::Headline if words == "Failed" => {
                self.suggest(line.number, words);
                self.expecting = Expecting::Streamed;
            }
            Expecting::Headline | Expecting::Streamed => self.state(line.number, words, recorder),
            _ if !line.flagged || is_quotation(words) => {}
            Expecting::Message if is_operand(words, indent) => {}
            Expecting::Message => self.builder.detail(line.number, words, recorder),
            Expecting::Anything => self.weigh(line.number, words, recorder),
        }
    }

    /// Reads the lines with which Python, Rust, googletest, Node and the JVM mark an error or its stack.
    fn read_mark(
        &mut self,
        words: &str,
        indent: usize,
        line: &Line<'_>,
        recorder: &mut Recorder<'_>,
    ) -> bool {
        if words == "Traceback (most recent call last):" {
            self.builder.next_exception();
            self.expecting = Expecting::Traceback(indent);
        } else if let Some((_, rest)) = panic(words).filter(|(_, rest)| !rest.ends_with(':')) {
            self.state(line.number, rest, recorder);
        } else if let Some(place) = panic(words).map(|(_, place)| place).or_else(|| assertion_place(words)) {
            self.frame(Frame::at(ASSERTION, place), line);
            self.expecting = Expecting::Headline;
        } else if let Some(frame) = words.strip_prefix("at ").filter(|_| indent > 0) {
            // Rust's backtrace gives the panic machinery first, and a place on a line of its own.
            if self.frames.first().is_none_or(|(frame, _)| frame.function != ASSERTION) {
                self.frame(Frame::in_brackets(frame), line);
            }
        } else if words.starts_with("Caused by: ") && !self.builder.is_empty() {
            self.builder.detail(line.number, words, recorder);
        } else {
            return false;
        }
        true
    }

    /// Offers a line that the test framework gives as an error. The first one stands, unless a rule knows a later one.
    pub fn state(&mut self, line: u64, text: &str, recorder: &mut Recorder<'_>) {
        match (self.builder.is_empty(), is_quotation(text)) {
            (true, true) => self.builder.plain_headline(line, text, recorder),
            (true, false) => self.builder.headline(line, text, recorder),
            (false, true) => {}
            (false, false) => self.builder.detail(line, text, recorder),
        }
        self.expecting = Expecting::Message;
    }

    /// Offers a line that may be the error, for runners that do not tell errors from logging.
    pub fn suggest(&mut self, line: u64, text: &str) {
        if self.remark_strength < Strength::Worded && !text.trim_ascii().is_empty() {
            let complains = COMPLAINTS.iter().any(|word| text.contains(word));
            self.remark(line, text, if complains { Strength::Worded } else { Strength::Last });
        }
    }

    /// Offers a frame, further out than those before it.
    pub fn frame(&mut self, frame: Frame, line: &Line<'_>) {
        let is_harness =
            ["org.junit.", "org.opentest4j.", "java.base/"].iter().any(|it| frame.function.starts_with(it));
        let is_second_place = frame.function == ASSERTION && !self.frames.is_empty();
        if self.frames.len() < FRAMES && !is_harness && !is_second_place && !frame.file.is_empty() {
            self.frames.push((frame, line.quote()));
        }
    }

    fn weigh(&mut self, line: u64, text: &str, recorder: &Recorder<'_>) {
        let strength = match recorder.rule_for(text) {
            Some(rule) if is_gpu(rule.kind()) && !rule.knock_on => Strength::Gpu,
            Some(_) => Strength::Known,
            None => return,
        };
        if strength > self.remark_strength {
            self.remark(line, text, strength);
        }
    }

    fn remark(&mut self, line: u64, text: &str, strength: Strength) {
        self.remark.text.replace_range(.., excerpt(text));
        (self.remark.line, self.remark_strength) = (line, strength);
    }

    pub fn finish(mut self, recorder: &mut Recorder<'_>) -> Option<(Strength, Error)> {
        let strength = if self.builder.is_empty() { self.remark_strength } else { Strength::Stated };
        if self.remark_strength == Strength::Gpu {
            self.builder.library_error(self.remark.line, &self.remark.text, recorder);
        } else if self.builder.is_empty() {
            self.builder.headline(self.remark.line, &self.remark.text, recorder);
        }
        for (frame, Quote { line, text }) in self.frames.into_iter().rev() {
            self.builder.frame(frame, line, &text, recorder);
        }
        let error = self.builder.finish(recorder)?;
        Some((if is_gpu(error.kind) { Strength::Gpu } else { strength }, error))
    }

    pub fn into_error(self, recorder: &mut Recorder<'_>) -> Option<Error> {
        self.finish(recorder).map(|(_, error)| error)
    }
}

pub(super) fn is_gpu(kind: Kind) -> bool {
    matches!(kind, Kind::Oom | Kind::GpuFault)
}

/// The thread of a Rust panic, and what follows `panicked at`: its place, or before Rust 1.73 its message.
pub(super) fn panic(words: &str) -> Option<(&str, &str)> {
    let (thread, rest) = words.strip_prefix("thread '")?.split_once('\'')?;
    Some((thread, rest.split_once("panicked at ")?.1))
}

/// The place in googletest's `pool.cc:12: Failure`.
pub(super) fn assertion_place(words: &str) -> Option<&str> {
    words
        .strip_suffix(": Failure")
        .filter(|place| place.rsplit(' ').next().is_some_and(is_place) || is_place(place))
}

fn is_place(words: &str) -> bool {
    let is_numbered =
        |(file, line): (&str, &str)| file.contains('.') && !file.contains(' ') && line.parse::<u32>().is_ok();
    words == "unknown file" || words.rsplit_once(':').is_some_and(is_numbered)
}

/// Whether a line quotes source, or what the test hoped for. An error's name in it is not that error.
fn is_quotation(words: &str) -> bool {
    const OPENINGS: [&str; 7] =
        ["Expected", "expected:", "expected substring:", "Value of: ", "right:", "assertion failed: ", "- "];
    const UNMET_HOPES: [&str; 3] = [" not raised", "\" does not match \"", "' not found in "];
    let after_number =
        words.trim_start_matches(['>', ' ']).trim_start_matches(|it: char| it.is_ascii_digit());
    let is_listing = after_number.len() < words.len() && after_number.trim_ascii_start().starts_with('|');
    is_listing
        || OPENINGS.iter().any(|opening| words.starts_with(opening))
        || words.starts_with("AssertionError: ") && UNMET_HOPES.iter().any(|hope| words.contains(hope))
}

/// Whether a line is an operand of googletest's `EXPECT_EQ`, as written in the source.
fn is_operand(words: &str, indent: usize) -> bool {
    indent == 2 && !words.contains(": ")
}

impl Frame {
    /// A frame at `file:line`, `file:line:column` or `file`.
    pub(super) fn at(function: &str, place: &str) -> Self {
        let (mut file, mut line) = (place.trim_end_matches(':'), None);
        while let Some((rest, number)) = file.rsplit_once(':')
            && let Ok(number) = number.parse()
        {
            (file, line) = (rest, Some(number));
        }
        Self {
            function: excerpt(function).to_owned(),
            file: line.map_or("", |_| excerpt(file)).to_owned(),
            line,
        }
    }

    /// Node's `function (file:1:2)` or `file:1:2`, and the JVM's `a.B.function(B.java:1)`.
    fn in_brackets(text: &str) -> Self {
        let (function, place) =
            text.strip_suffix(')').and_then(|it| it.rsplit_once('(')).unwrap_or(("", text));
        Self::at(function, place)
    }
}
