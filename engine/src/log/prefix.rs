//! Learns the prefixes that launchers put before their children's lines.
//!
//! Some lines are known to begin at the margin, such as a test runner's first. Whatever stands before one is
//! a prefix, if the next lines have it too. So no launcher needs to be known by name.

use super::{
    line::{Ahead, Searched},
    process::{header_length, is_level, varies},
    runners::{self, opens_session},
};
use crate::rules::{Cue, Hit};

const LONGEST_PREFIX: usize = 160;
/// The prefixes kept of a step. All the ranks of a launcher share one.
const MOST_PREFIXES: usize = 32;
/// How many of the next lines must have a prefix too.
const WITNESSES: usize = 2;
/// The same for a prefix that stands alone on its line, which a heading does too.
const WITNESSES_OF_BLANK: usize = 8;
const PADDING: [char; 2] = [' ', '\t'];
/// Lines other than a session's first that begin at the margin.
const AT_MARGIN: [&str; 4] =
    ["Traceback (most recent call last)", "Fatal Python error: ", "| NVIDIA-SMI ", "{\"Time\":"];

/// The prefixes of a step, longest first.
#[derive(Default)]
pub struct Prefixes(Vec<Prefix>);

/// The form of a prefix, in which numbers, padding and words such as log levels may differ.
#[derive(PartialEq)]
struct Prefix {
    parts: Vec<Part>,
    /// The spaces that end it. Any more are the line's own indent.
    closing_spaces: usize,
}

#[derive(PartialEq)]
enum Part {
    Number,
    VaryingWord,
    Text(Box<str>),
}

impl Prefixes {
    /// Where each of the prefixes that a line has ends, longest first.
    pub fn ends_in(&self, text: &str) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(move |prefix| prefix.end_in(text))
    }

    /// Whether a line has one of them.
    #[inline(always)]
    pub fn any_in(&self, text: &str) -> bool {
        !self.0.is_empty() && self.has_one_in(text)
    }

    #[inline(never)]
    fn has_one_in(&self, text: &str) -> bool {
        self.ends_in(text).next().is_some()
    }

    /// Whether a line could show a prefix: by what follows it, or by standing alone.
    #[inline(always)]
    pub fn may_be_shown_by(text: &str, hits: &[Hit]) -> bool {
        may_have_opening(text, hits) || matches!(text.as_bytes(), [.., b':' | b'|' | b'>'])
    }

    /// Learns a prefix that ends after `known`, if the line shows one.
    ///
    /// Trying each place in a line is slow. So that is done only for a line with an opening, and at every space
    /// only if it has a marker too.
    pub fn learn(&mut self, line: &Searched<'_>, known: usize) -> Option<usize> {
        let Searched { text, hits, ahead, .. } = *line;
        let has_marker = line.has_marker();
        let may_have_prefix = || {
            text.bytes().next() == ahead.first_byte()
                || text.starts_with(|first: char| first.is_ascii_digit())
                || header_length(text) > 0
        };
        if !(has_marker || Self::may_be_shown_by(text, hits) && may_have_prefix())
            || self.0.len() == MOST_PREFIXES
        {
            return None;
        }
        let shortest = if may_have_opening(text, hits) { 0 } else { text.len() };
        let ends = (shortest.max(known + 1)..=text.len().min(LONGEST_PREFIX)).rev();
        let ends = ends.filter(|&end| is_boundary(text.as_bytes(), end, has_marker));
        let (end, prefix) = ends.into_iter().find_map(|end| Some((end, steady_prefix(text, end, ahead)?)))?;
        if !self.0.contains(&prefix) {
            let at = self.0.partition_point(|longer| longer.parts.len() > prefix.parts.len());
            self.0.insert(at, prefix);
        }
        Some(end)
    }
}

/// The words by which a line that begins at the margin is found behind a prefix.
pub fn openings() -> impl Iterator<Item = &'static str> {
    runners::openings().chain(AT_MARGIN)
}

#[inline]
fn may_have_opening(text: &str, hits: &[Hit]) -> bool {
    // pytest's progress has no word that is long enough to search for.
    Cue::Opening.is_among(hits) || text.ends_with("%]")
}

/// Whether a prefix could end here: after punctuation or a clock, or with `at_any_space` after any word.
fn is_boundary(text: &[u8], end: usize, at_any_space: bool) -> bool {
    match text[..end] {
        // A rail is part of a heading.
        [.., b'-', b'-', b' '] | [.., b'=', b'=', b' '] => false,
        [.., b':' | b'|' | b'>' | b']' | b')' | b'-' | b'0'..=b'9', b' '] | [.., b'\t'] => true,
        [.., b']' | b'>', b':'] => true,
        [.., b':' | b'|' | b'>'] if end == text.len() => true,
        [.., b' ' | b':' | b']'] => at_any_space,
        _ => false,
    }
}

fn steady_prefix(text: &str, end: usize, ahead: Ahead<'_>) -> Option<Prefix> {
    let (label, rest) = text.split_at(end);
    let needed = if rest.is_empty() {
        let name = label.trim_matches([' ', ':', '|', '>']);
        (name.len() > 2 && !name.contains(' ') && !is_level(name)).then_some(WITNESSES_OF_BLANK)?
    } else {
        let is_at_margin = AT_MARGIN.iter().any(|opening| rest.trim_start_matches('.').starts_with(opening))
            || opens_session(rest);
        // Maven's levels are part of what its runner reads.
        let last_tag = label.trim_end().strip_suffix(']').and_then(|it| it.rsplit('[').next());
        let is_runner_s_own = || last_tag.is_some_and(is_level) && !rest.starts_with('=');
        (is_at_margin && label.contains(char::is_alphanumeric) && !is_runner_s_own()).then_some(WITNESSES)?
    };
    let mut prefix = Prefix::like(label);
    // A blank line has lost its closing space.
    prefix.closing_spaces += usize::from(rest.is_empty());
    let witnesses = || ahead.lines().filter_map(|line| prefix.after_parts(line));
    // Spaces that another line does without are this line's indent.
    let takes_indent = || {
        witnesses().any(|rest| {
            !rest.is_empty() && !rest.starts_with('[') && prefix.spaces_in(rest) < prefix.closing_spaces
        })
    };
    (witnesses().nth(needed - 1).is_some() && !takes_indent()).then_some(prefix)
}

impl Prefix {
    fn like(label: &str) -> Self {
        let mut rest = label.trim_end_matches(PADDING);
        let mut prefix = Self { parts: Vec::new(), closing_spaces: label.len() - rest.len() };
        while let Some((token, after)) = split_token(rest) {
            prefix.parts.push(match token {
                _ if token.starts_with(|first: char| first.is_ascii_digit()) => Part::Number,
                _ if varies(token) => Part::VaryingWord,
                _ => Part::Text(token.into()),
            });
            rest = after;
        }
        prefix
    }

    fn end_in(&self, text: &str) -> Option<usize> {
        let rest = self.after_parts(text)?;
        let spaces = self.spaces_in(rest);
        // `0: ` is no prefix of `12:30`, but a launcher may leave the space out before a bracket.
        let is_closed = spaces > 0 || self.closing_spaces == 0 || rest.is_empty() || rest.starts_with('[');
        is_closed.then_some(text.len() - rest.len() + spaces)
    }

    fn spaces_in(&self, rest: &str) -> usize {
        rest.chars().take(self.closing_spaces).take_while(|it| PADDING.contains(it)).count()
    }

    fn after_parts<'t>(&self, text: &'t str) -> Option<&'t str> {
        let mut rest = text;
        for part in &self.parts {
            rest = rest.trim_ascii_start();
            let first = rest.bytes().next()?;
            let may_fit = match part {
                Part::Number => first.is_ascii_digit(),
                Part::VaryingWord => first.is_ascii_alphabetic(),
                Part::Text(own) => own.as_bytes()[0] == first,
            };
            let (token, after) = may_fit.then(|| split_token(rest))??;
            let fits = match part {
                Part::Number => true,
                Part::VaryingWord => varies(token),
                Part::Text(own) => own.bytes().eq(token.bytes()),
            };
            rest = fits.then_some(after)?;
        }
        Some(rest)
    }
}

/// The number, word or other character that follows any padding, and the text after it.
#[inline(always)]
fn split_token(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_ascii_start();
    let first = text.chars().next()?;
    let run = |belongs: fn(&u8) -> bool| text.bytes().take_while(belongs).count();
    Some(text.split_at(match first {
        '0'..='9' => run(u8::is_ascii_digit),
        'a'..='z' | 'A'..='Z' => run(u8::is_ascii_alphabetic),
        _ => first.len_utf8(),
    }))
}
