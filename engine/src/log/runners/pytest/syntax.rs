//! The small grammars of pytest's terminal output.

use firstfault_report::{Counts, Status};

pub const HEADER: &str = "test session starts";

/// What a status word or a progress letter says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Passed,
    Skipped,
    /// A subtest that did not fail, which is no result of its own.
    SubtestFine,
    SubtestFailed,
    /// pytest-run-parallel's failure, which pytest counts as an error.
    ParallelFailed,
    Other(Status),
}

impl Word {
    /// The status of the event that it makes.
    pub fn status(self) -> Option<Status> {
        match self {
            Self::Passed | Self::Skipped | Self::SubtestFine => None,
            Self::SubtestFailed => Some(Status::Failed),
            Self::ParallelFailed => Some(Status::Error),
            Self::Other(status) => Some(status),
        }
    }
}

/// Where one word begins another, the longer comes first.
const WORDS: [(&str, Word); 18] = [
    ("PASSED", Word::Passed),
    ("PARALLEL PASSED", Word::Passed),
    ("SKIPPED", Word::Skipped),
    ("PARALLEL FAILED", Word::ParallelFailed),
    ("SUBFAILED", Word::SubtestFailed),
    ("FAILED", Word::Other(Status::Failed)),
    ("ERROR", Word::Other(Status::Error)),
    ("SUBXFAIL", Word::SubtestFine),
    ("XFAIL", Word::Other(Status::Xfailed)),
    // Before pytest 4.
    ("xfail", Word::Other(Status::Xfailed)),
    ("XPASS", Word::Other(Status::Xpassed)),
    ("RERUN", Word::Other(Status::Rerun)),
    ("('RERUN', {'yellow': True})", Word::Other(Status::Rerun)),
    ("SUBPASSED", Word::SubtestFine),
    ("SUBSKIPPED", Word::SubtestFine),
    ("SUBPASS", Word::SubtestFine),
    ("SUBSKIP", Word::SubtestFine),
    ("SUBFAIL", Word::SubtestFailed),
];

/// The status word that `text` starts with, and what follows it.
pub fn leading_word(text: &str) -> Option<(Word, &str)> {
    fn word(text: &str) -> Option<(Word, &str)> {
        let mut possible =
            WORDS.iter().filter(|(spelling, _)| spelling.bytes().next() == text.bytes().next());
        possible.find_map(|&(spelling, word)| Some((word, text.strip_prefix(spelling)?)))
    }
    // The pytest-subtests plugin puts a subtest's description before its word.
    word(text).or_else(|| text.starts_with(['[', '(']).then(|| word(&text[text.find(" SUB")? + 1..]))?)
}

/// The status word that `text` ends with, as when a test's unfinished line of output runs into it.
pub fn trailing_word(text: &str) -> Option<Word> {
    text.bytes().next_back().filter(|last| last.is_ascii_uppercase() || *last == b')')?;
    let fits = WORDS.iter().filter(|(spelling, _)| text.ends_with(spelling));
    fits.max_by_key(|(spelling, _)| spelling.len()).map(|&(_, word)| word)
}

pub fn letter(letter: char) -> Option<Word> {
    Some(match letter {
        '.' | '·' => Word::Passed,
        's' => Word::Skipped,
        'F' => Word::Other(Status::Failed),
        'E' => Word::Other(Status::Error),
        'e' => Word::ParallelFailed,
        'x' => Word::Other(Status::Xfailed),
        'X' => Word::Other(Status::Xpassed),
        'R' => Word::Other(Status::Rerun),
        // These do not say whether the subtest failed, but its parent's letter will.
        'u' | ',' | 'y' => Word::SubtestFine,
        _ => return None,
    })
}

/// Takes `[ 52%]` or `[ 13/25]` off the end of a line.
pub fn split_percent(text: &str) -> (&str, Option<u8>) {
    fn split(text: &str) -> Option<(&str, u8)> {
        let inner = text.strip_suffix(']')?;
        let open = inner.bytes().rposition(|byte| !matches!(byte, b'0'..=b'9' | b' ' | b'%' | b'/'))?;
        let before = inner.get(..open).filter(|before| {
            inner.as_bytes()[open] == b'[' && (before.is_empty() || before.ends_with(' '))
        })?;
        Some((before.trim_ascii_end(), percent(&inner[open + 1..])?))
    }
    let Some((before, percent)) = split(text.trim_end()) else { return (text.trim_end(), None) };
    // pytest-pretty prints it twice after a failure.
    (split(before).map_or(before, |(before, _)| before), Some(percent))
}

/// Reads ` 52%` or ` 13/25`.
pub fn percent(text: &str) -> Option<u8> {
    let number = |text: &str| text.trim_ascii().parse::<u32>().ok().map(u64::from);
    let percent = match text.strip_suffix('%') {
        Some(percent) => number(percent),
        None => text.split_once('/').and_then(|(done, all)| (number(done)? * 100).checked_div(number(all)?)),
    };
    percent.map(|percent| percent.min(100) as u8)
}

/// Splits a line that starts with a node id. `ends_id` says whether a text could follow one, since
/// parameters can hold any text, brackets included.
pub fn split_node_id(text: &str, ends_id: impl Fn(&str) -> bool) -> Option<(&str, &str)> {
    let first_space = memchr::memchr(b' ', text.as_bytes()).unwrap_or(text.len());
    let head = &text[..first_space];
    let colon = memchr::memchr_iter(b':', head.as_bytes()).find(|&at| head[at..].starts_with("::"))?;
    let path = &head[..colon];
    let is_code =
        path.bytes().fold(false, |any, byte| any | matches!(byte, b'(' | b'"' | b'\'' | b'<' | b'='));
    if !path.bytes().rev().any(|byte| byte == b'.') || is_code || path.starts_with('[') {
        return None;
    }
    let rest = |end: usize| text[end..].trim_ascii_start();
    let end = if memchr::memchr3(b'[', b'{', b'(', &head.as_bytes()[colon..]).is_some() {
        let is_gap = |&end: &usize| end >= first_space && (end == text.len() || text[end..].starts_with(' '));
        let closings = || memchr::memchr_iter(b']', text.as_bytes()).map(|at| at + 1).filter(is_gap);
        let balanced = outside_brackets(text).map(|(at, _)| at).chain([text.len()]).find(is_gap);
        let balanced = balanced.filter(|&end| end < text.len() || is_balanced(text));
        let before_word = |&end: &usize| end < text.len() && ends_id(rest(end));
        (balanced.filter(before_word).or_else(|| closings().find(before_word)))
            .or(balanced)
            .or_else(|| closings().next())
            .unwrap_or(first_space)
    } else {
        first_space
    };
    Some((&text[..end], rest(end)))
}

/// The characters that are inside no bracket, brace or parenthesis, with their places. Openings count as outside.
pub fn outside_brackets(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0_usize;
    text.char_indices().filter(move |&(_, character)| {
        let is_outside = depth == 0;
        match character {
            '[' | '{' | '(' => depth += 1,
            ']' | '}' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_outside
    })
}

/// A test's name as a node id has it, where a heading has dots: `C.t[0.5]` is `C::t[0.5]`.
pub fn with_colons(name: &str) -> String {
    let (dots, mut name): (Vec<_>, _) =
        (outside_brackets(name).filter(|&(_, it)| it == '.').collect(), name.to_owned());
    dots.iter().rev().for_each(|&(at, _)| name.replace_range(at..=at, "::"));
    name
}

fn is_balanced(text: &str) -> bool {
    text.matches(['[', '{', '(']).count() == text.matches([']', '}', ')']).count()
}

/// Skips what plugins put between a status word and a node id: a duration, a subtest, a reason.
pub fn from_node_id(text: &str) -> &str {
    let text = text.trim_start();
    let after_phase = text.strip_prefix("at ").and_then(|rest| rest.split_once(" of "));
    let text = after_phase.map_or(text, |(_, rest)| rest);
    if !text.starts_with(['[', '(']) {
        return text;
    }
    let in_id = text.find("::").unwrap_or(text.len());
    text[..in_id].rfind(' ').map_or(text, |space| &text[space + 1..])
}

/// The title between two runs of `rail`, as in `==== FAILURES ====`.
#[inline]
pub fn title(text: &str, rail: char) -> Option<&str> {
    let inner = text.strip_prefix(rail)?.trim_end().strip_suffix(rail)?.trim_matches(rail);
    inner.strip_prefix(' ')?.strip_suffix(' ').filter(|title| !title.is_empty())
}

/// Reads `1 failed, 2 passed in 0.12s`, with or without rails.
#[inline]
pub fn totals(text: &str) -> Option<Counts> {
    let start = text.bytes().position(|byte| byte != b'=' && byte != b' ')?;
    let may_count = matches!(text.as_bytes()[start..], [b'0'..=b'9', ..] | [b'n', b'o', b' ', ..]);
    may_count.then(|| counts(&text[start..]))?
}

fn counts(text: &str) -> Option<Counts> {
    let (items, time) = text.rsplit_once(" in ")?;
    let unit = time
        .strip_prefix(|first: char| first.is_ascii_digit())?
        .trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
    if !(unit.starts_with('s') || unit.starts_with(" seconds")) {
        return None;
    }
    let (mut counts, mut known) = (Counts::default(), items == "no tests ran");
    for item in items.split(", ").filter(|_| items != "no tests ran") {
        let (number, word) = item.split_once(' ')?;
        let number = number.parse().ok()?;
        let count = count_of(word, &mut counts);
        known |= count.is_some() || word == "deselected";
        count.into_iter().for_each(|count| *count = number);
    }
    known.then_some(counts)
}

/// The count that a word of the totals stands for.
pub fn count_of<'c>(word: &str, counts: &'c mut Counts) -> Option<&'c mut u32> {
    Some(match word {
        "passed" => &mut counts.passed,
        "failed" => &mut counts.failed,
        "error" | "errors" => &mut counts.errors,
        "skipped" => &mut counts.skipped,
        "xfailed" => &mut counts.xfailed,
        "xpassed" => &mut counts.xpassed,
        "rerun" => &mut counts.rerun,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_may_hold_spaces_brackets_and_status_words() {
        let split = |text| split_node_id(text, |rest| leading_word(rest).is_some());
        assert_eq!(split("a.py::t[x [1] FAIL: y] PASSED"), Some(("a.py::t[x [1] FAIL: y]", "PASSED")));
        assert_eq!(split("a.py::t[a b] printed [1]"), Some(("a.py::t[a b]", "printed [1]")));
        let generated = "a.py::C_4_{shapes=((5, 5), 2), axes=[0, 1]}::t";
        assert_eq!(split_node_id(generated, |_| false), Some((generated, "")));
        assert_eq!(
            split("a.py::C_{a=1, b=2}::t[x y] PASSED"),
            Some(("a.py::C_{a=1, b=2}::t[x y]", "PASSED"))
        );
        assert_eq!(split("a.py::t[x) y] PASSED"), Some(("a.py::t[x) y]", "PASSED")));
        assert_eq!(split("a.py::C::t"), Some(("a.py::C::t", "")));
        assert_eq!(split("std::vector<int> x"), None);
    }

    #[test]
    fn progress_is_told_from_parameters() {
        assert_eq!(split_percent("..F [ 52%]"), ("..F", Some(52)));
        assert_eq!(split_percent("a.py::t PASSED [ 1/4]"), ("a.py::t PASSED", Some(25)));
        assert_eq!(split_percent("a.py::t[50%]"), ("a.py::t[50%]", None));
    }

    #[test]
    fn totals_are_read_in_old_and_new_forms() {
        let counts = Counts { passed: 2, errors: 1, ..Counts::default() };
        assert_eq!(totals("== 2 passed, 9 warnings, 1 error in 61.02s (0:01:01) =="), Some(counts));
        assert_eq!(totals("2 passed, 1 error in 0.12 seconds"), Some(counts));
        assert_eq!(totals("12 packages in 3s"), None);
    }
}
