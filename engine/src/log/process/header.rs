//! The forms of a header: clocks, bracketed tags and `name |`, in any number and order.

use std::sync::LazyLock;

use regex_automata::{Anchored, Input, meta::Regex, util::syntax};

use super::name::{is_level, is_month};

const LONGEST_TAG: usize = 100;
const LONGEST_NAME: usize = 48;
const MOST_FIELDS: usize = 8;
/// What test runners and firstfault's own plugin put in brackets, besides log levels.
const NOT_TAGS: [&str; 10] =
    ["ok", "pass", "passed", "fail", "failed", "skip", "skipped", "err", "doctest", "firstfault"];

/// A time of day, with the date and the level that loggers put around it. A level with a colon is left to
/// the message, where the rules expect it.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let level = "(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|FATAL)";
    let date = r"(?:(?:\d{4}[-/])?\d\d[-/]\d\d[T_ ]|[IWEF]\d{4} )";
    let time = r"\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d| UTC)?";
    let after = format!(r"(?: +\d+ \S+:\d+\]|[ \t|-]+{level}(?: +[|-])?)?");
    // syslog and `ts` name the month, and give no level.
    let syslog = format!(r"[A-Z][a-z]{{2}} +\d\d? {time}");
    Regex::builder()
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .build(&format!(r"(?:{syslog}|(?:{level} +)?{date}?{time}{after})(?::? |\t|$)"))
        .expect("a test uses it")
});

/// How many of a line's bytes are its header.
#[inline(always)]
pub fn length(text: &str) -> usize {
    // Most lines are ruled out by their first two bytes, and by having no bar.
    let may_have_field = match text.as_bytes() {
        [b'[' | b'(' | b'0'..=b'9', ..] | [b'A'..=b'Z', b'0'..=b'9' | b'A'..=b'Z', ..] => true,
        [b'A'..=b'Z', _, _, b' ', ..] => true,
        [b'A'..=b'Z' | b'a'..=b'z', ..] => may_have_bar(text.as_bytes()),
        _ => false,
    };
    if may_have_field { length_of_fields(text) } else { 0 }
}

/// With a known length and no early exit, this is a few SIMD instructions.
#[inline(always)]
fn may_have_bar(bytes: &[u8]) -> bool {
    match bytes.first_chunk::<LONGEST_NAME>() {
        Some(start) => start.iter().fold(false, |any, &byte| any | (byte == b'|')),
        None => memchr::memchr(b'|', bytes).is_some(),
    }
}

fn length_of_fields(text: &str) -> usize {
    let mut rest = text;
    for _ in 0..MOST_FIELDS {
        let is_first = rest.len() == text.len();
        // Spaces are the message's indent, unless another field follows them.
        let start = if is_first { rest } else { rest.trim_ascii_start() };
        let is_bare_bar = rest.starts_with("  |") && text[..text.len() - rest.len()].ends_with("] ");
        let after = if is_bare_bar && !is_first { Some(after_space(&rest[3..])) } else { None };
        match after.or_else(|| after_tag(start).or_else(|| after_clock(start)).or_else(|| after_bar(rest))) {
            Some(after) => rest = after,
            None => break,
        }
    }
    text.len() - rest.len()
}

fn after_space(text: &str) -> &str {
    text.strip_prefix(' ').unwrap_or(text)
}

/// `[rank1]: `, `[1,0]<stdout>:` or `(worker pid=7) `.
fn after_tag(text: &str) -> Option<&str> {
    let closing = match text.as_bytes().first()? {
        b'[' => b']',
        b'(' => b')',
        _ => return None,
    };
    let end = memchr::memchr(closing, &text.as_bytes()[..text.len().min(LONGEST_TAG)])?;
    let (tag, rest) = (&text[1..end], &text[end + 1..]);
    if !(if closing == b')' { tag.contains("pid=") } else { can_name_process(tag) }) {
        return None;
    }
    if let Some(rest) = ["<stdout>:", "<stderr>:"].iter().find_map(|stream| rest.strip_prefix(stream)) {
        return Some(rest);
    }
    let is_closed = rest.is_empty() || rest.starts_with([' ', ':', '[']);
    is_closed.then(|| after_space(rest.strip_prefix(':').unwrap_or(rest)))
}

fn can_name_process(tag: &str) -> bool {
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    // A build's progress, an HTTP status, or an xdist worker, whose lines are pytest's own.
    let is_count = || {
        tag.split_once('/').is_some_and(|(done, all)| is_number(done) && is_number(all))
            || tag.len() == 3 && is_number(tag) && tag >= "200"
            || tag.strip_prefix("gw").is_some_and(is_number)
    };
    tag.starts_with(|first: char| first.is_ascii_alphanumeric())
        && !is_level(tag)
        && !tag.ends_with(' ')
        && !tag.bytes().any(|byte| matches!(byte, b'%' | b'\'' | b'"' | b'['))
        && !is_count()
        && !NOT_TAGS.iter().any(|word| word.eq_ignore_ascii_case(tag))
}

fn after_clock(text: &str) -> Option<&str> {
    let may_be_clock = match text.as_bytes() {
        [b'0'..=b'9' | b'I' | b'W' | b'E' | b'F', b'0'..=b'9', ..] => true,
        [b'A'..=b'Z', b'A'..=b'Z', ..] => {
            is_level(&text[..text.bytes().take_while(u8::is_ascii_alphabetic).count()])
        }
        [b'A'..=b'Z', _, _, b' ', ..] => is_month(&text[..3]),
        _ => false,
    };
    let clock = may_be_clock.then(|| CLOCK.search_half(&Input::new(text).anchored(Anchored::Yes)))??;
    text.get(clock.offset()..)
}

/// `tests-1  | `.
fn after_bar(text: &str) -> Option<&str> {
    let start = &text.as_bytes()[..text.len().min(LONGEST_NAME)];
    let bar = start.first().is_some_and(u8::is_ascii_alphabetic).then(|| memchr::memchr(b'|', start))??;
    let (name, rest) = (text[..bar].strip_suffix(' ')?.trim_ascii_end(), &text[bar + 1..]);
    let is_name = name.len() > 1
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte))
        && !is_level(name);
    (is_name && (rest.is_empty() || rest.starts_with(' '))).then(|| after_space(rest))
}
