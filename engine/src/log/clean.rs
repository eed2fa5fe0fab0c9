//! Takes timestamps, escape sequences, byte-order marks and NULs out of a line.

use anstyle_parse::state::{State, state_change};

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
/// An escape as `gh` and `cat -v` save it.
const SPELT_ESCAPE: &[u8] = b"^[";

/// Appends a line to `clean` as the reader sees it: with no timestamp, escape sequence or NUL.
///
/// ```
/// let mut clean = Vec::new();
/// firstfault_engine::log::push_clean(b"2026-01-05T10:00:00.0000000Z \x1b[31mFAILED\x1b[0m", &mut clean);
/// assert_eq!(clean, b"FAILED");
/// ```
pub fn push_clean(raw: &[u8], clean: &mut Vec<u8>) {
    let mut rest = without_stamps(raw);
    // Escapes often come several in a row.
    while let Some(at) = if rest.first() == Some(&ESCAPE) { Some(0) } else { find_control(rest) } {
        clean.extend_from_slice(&rest[..at]);
        rest = match rest[at] {
            ESCAPE => after_sequence(&rest[at + 1..]),
            0 => &rest[at + 1..],
            _ => after_sequence(&rest[at + SPELT_ESCAPE.len()..]),
        };
    }
    clean.extend_from_slice(rest);
}

/// The next escape, spelt escape or NUL. A line with none needs only [`without_stamps`].
#[inline]
pub fn find_control(bytes: &[u8]) -> Option<usize> {
    memchr::memchr3_iter(ESCAPE, 0, b'^', bytes)
        .find(|&at| bytes[at] != b'^' || is_spelt_escape(&bytes[at..]))
}

#[inline(always)]
pub fn without_stamps(raw: &[u8]) -> &[u8] {
    // Nearly every line has GitHub's timestamp and no other, which is worth a short cut.
    match raw.split_first_chunk::<29>() {
        Some(([b'2', _, _, _, b'-', _, _, _, _, _, b'T', _, _, b':', .., b'Z', b' '], text))
            if !matches!(text, [b'0'..=b'2' | b'#' | 0xef, ..]) =>
        {
            text
        }
        _ => without_any_stamps(raw),
    }
}

fn without_any_stamps(raw: &[u8]) -> &[u8] {
    without_clock(without_bom(without_timestamp(without_colour(without_bom(raw)))))
}

fn without_bom(raw: &[u8]) -> &[u8] {
    if let [0xef, 0xbb, 0xbf, rest @ ..] = raw { rest } else { raw }
}

/// A line can be coloured as a whole, timestamp and all.
fn without_colour(mut raw: &[u8]) -> &[u8] {
    while let [ESCAPE, sequence @ ..] = raw {
        raw = after_sequence(sequence);
    }
    raw
}

/// Drops a leading `2025-04-07T12:57:33.2904078Z `, or the same in brackets as Jenkins writes it.
fn without_timestamp(raw: &[u8]) -> &[u8] {
    let stamp = if let [b'[', rest @ ..] = raw { rest } else { raw };
    let [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', _, _, b':', _, _, fraction @ ..] =
        stamp
    else {
        return raw;
    };
    // GitHub's own form has no stream after it.
    if let [b'.', _, _, _, _, _, _, b'0'..=b'9', b'Z', b' ', text @ ..] = fraction {
        return text;
    }
    let digits = fraction.iter().take_while(|byte| matches!(byte, b'.' | b'0'..=b'9')).count();
    match &fraction[digits..] {
        // GitLab adds the stream.
        [b'Z', b' ', b'0', b'0'..=b'9', b'O' | b'E', b' ' | b'+', text @ ..] => text,
        [b'Z', b' ', text @ ..] | [b'Z', b']', b' ', text @ ..] => text,
        // A no-break space.
        [b'Z', 0xc2, 0xa0, text @ ..] => text,
        [b'Z'] | [b'Z', b']'] => &[],
        _ => raw,
    }
}

/// Drops the `12:57:33  ` of Jenkins's console page, or the `#12 3.456 ` of a Docker build.
fn without_clock(raw: &[u8]) -> &[u8] {
    fn after_number(bytes: &[u8], end: u8) -> Option<&[u8]> {
        let digits = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        bytes[digits..].strip_prefix(&[end]).filter(|_| digits > 0)
    }
    match raw {
        [b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', _, b':', b'0'..=b'5', _, b' ', text @ ..] => {
            text.strip_prefix(b" ").unwrap_or(text)
        }
        [b'#', rest @ ..] => [b' ', b'.', b' '].into_iter().try_fold(rest, after_number).unwrap_or(raw),
        _ => raw,
    }
}

/// Only colours and erasures count, as `^[[` also begins regular expressions.
fn is_spelt_escape(bytes: &[u8]) -> bool {
    let command = |rest: &[u8]| rest.iter().copied().find(|byte| !matches!(byte, b'0'..=b'9' | b';'));
    matches!(bytes.strip_prefix(b"^[[").and_then(command), Some(b'm' | b'K'))
}

/// What follows an escape's sequence, which ends where a terminal would go back to printing.
///
/// anstream's ready-made stripper steps through the text between sequences too, at four times the cost. It would
/// also lose the line after each of Buildkite's timestamps, which end in a bell where the standard has none.
fn after_sequence(mut bytes: &[u8]) -> &[u8] {
    let mut state = State::Escape;
    while let [byte, rest @ ..] = bytes {
        bytes = rest;
        match state_change(state, *byte).0 {
            State::Ground => break,
            _ if *byte == BELL => break,
            State::Anywhere => {}
            next => state = next,
        }
    }
    bytes
}
