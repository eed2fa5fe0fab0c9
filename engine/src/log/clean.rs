//! Takes timestamps, escape sequences, byte-order marks, NULs and no-break spaces out of a line.
//!
//! Nearly every line is a timestamp and printable ASCII. One pass copies that, and finds where the line ends.

use anstyle_parse::state::{State, state_change};
use fearless_simd::{Level, dispatch, i8x32, prelude::*, u8x32};

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
/// The bytes that are looked at together.
const CHUNK: usize = 32;
/// The least and the most that each byte of a chunk can be, if it begins with GitHub's timestamp.
const STAMPED: [&[u8; CHUNK]; 2] =
    [b"2000-00-00T00:00:00.0000000Z \0\0\0", b"2999-99-99T99:99:99.9999999Z \xff\xff\xff"];
const STAMP_BYTES: usize = "2000-00-00T00:00:00.0000000Z ".len();

/// Appends a line to `clean` as the reader sees it: with no timestamp, escape sequence, NUL or no-break space.
///
/// ```
/// let mut clean = Vec::new();
/// firstfault_engine::log::push_clean(b"2026-01-05T10:00:00.0000000Z \x1b[31mFAILED\x1b[0m", &mut clean);
/// assert_eq!(clean, b"FAILED");
/// ```
pub fn push_clean(raw: &[u8], clean: &mut Vec<u8>) {
    dispatch!(Level::new(), simd => {
        let mut rest = push_line(simd, raw, clean);
        while let [line_end, after @ ..] = rest {
            clean.push(*line_end);
            rest = push_text(simd, after, clean);
        }
    });
}

/// Appends the first line of `raw`. Gives the rest, from the line feed or carriage return that ends it.
#[inline(always)]
pub fn push_line<'a>(simd: impl Simd, raw: &'a [u8], clean: &mut Vec<u8>) -> &'a [u8] {
    match push_plain(simd, without_stamps(simd, raw), clean) {
        rest @ [b'\n', ..] => rest,
        rest => push_text(simd, rest, clean),
    }
}

/// The same for text that has no timestamp.
#[inline(always)]
fn push_text<'a>(simd: impl Simd, mut raw: &'a [u8], clean: &mut Vec<u8>) -> &'a [u8] {
    loop {
        raw = match raw {
            [] | [b'\n' | b'\r', ..] => return raw,
            [ESCAPE, sequence @ ..] => after_colour(sequence).unwrap_or_else(|| after_sequence(sequence)),
            // Only colours and erasures count, as `^[[` also begins regular expressions.
            [b'^', b'[', sequence @ ..] if let Some(rest) = after_colour(sequence) => rest,
            [0, rest @ ..] => rest,
            // Text that is copied from a web page has no-break spaces.
            [0xc2, 0xa0, rest @ ..] => {
                clean.push(b' ');
                rest
            }
            [byte, rest @ ..] if !is_plain(*byte) => {
                clean.push(*byte);
                rest
            }
            _ => push_plain(simd, raw, clean),
        };
    }
}

/// Whether a byte is printable ASCII, and cannot begin an escape as `gh` and `cat -v` spell it.
fn is_plain(byte: u8) -> bool {
    byte.cast_signed() >= b' '.cast_signed() && byte != b'^'
}

/// How many of a chunk's first bytes [are plain](is_plain).
#[inline(always)]
fn plain_length<S: Simd>(simd: S, chunk: &[u8; CHUNK]) -> usize {
    let bytes: i8x32<S> = u8x32::from_slice(simd, chunk).bitcast();
    let others = bytes.simd_lt(b' '.cast_signed()) | bytes.simd_eq(b'^'.cast_signed());
    (others.to_bitmask() as u32).trailing_zeros() as usize
}

/// Appends the plain bytes that `raw` begins with, and gives the rest.
#[inline(always)]
fn push_plain<'a>(simd: impl Simd, mut raw: &'a [u8], clean: &mut Vec<u8>) -> &'a [u8] {
    while let Some((chunk, rest)) = raw.split_first_chunk() {
        // A copy of a known length is a few instructions, so it is quicker to take the excess back.
        let (start, plain) = (clean.len(), plain_length(simd, chunk));
        clean.extend_from_slice(chunk);
        if plain < CHUNK {
            clean.truncate(start + plain);
            return &raw[plain..];
        }
        raw = rest;
    }
    let (plain, rest) = raw.split_at(raw.iter().take_while(|&&byte| is_plain(byte)).count());
    clean.extend_from_slice(plain);
    rest
}

/// `raw` can go on past the line's end.
#[inline(always)]
fn without_stamps(simd: impl Simd, raw: &[u8]) -> &[u8] {
    // Nearly every line has GitHub's timestamp and no other, which is worth a short cut.
    let (least, most) = (u8x32::from_slice(simd, STAMPED[0]), u8x32::from_slice(simd, STAMPED[1]));
    let may_have_another =
        |text: &[u8]| matches!(text, [0xef, ..] | [b'#', b'0'..=b'9', ..] | [_, _, b':', ..]);
    if let Some(chunk) = raw.first_chunk::<CHUNK>()
        && (u8x32::from_slice(simd, chunk) - least).simd_le(most - least).all_true()
        && !may_have_another(&chunk[STAMP_BYTES..])
    {
        return &raw[STAMP_BYTES..];
    }
    without_any_stamps(raw)
}

fn without_any_stamps(raw: &[u8]) -> &[u8] {
    if !matches!(raw, [b'0'..=b'9' | b'[' | b'#' | ESCAPE | 0xef, ..]) {
        return raw;
    }
    let line = &raw[..memchr::memchr2(b'\n', b'\r', raw).unwrap_or(raw.len())];
    let text = without_clock(without_bom(without_timestamp(without_colour(without_bom(line)))));
    &raw[line.len() - text.len()..]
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

/// What follows an escape's sequence if it sets a colour or erases the line, as nearly all do.
#[inline]
fn after_colour(sequence: &[u8]) -> Option<&[u8]> {
    let mut rest = sequence.strip_prefix(b"[")?;
    while let [b'0'..=b'9' | b';', after @ ..] = rest {
        rest = after;
    }
    if let [b'm' | b'K', text @ ..] = rest { Some(text) } else { None }
}

/// What follows an escape's sequence, which ends where a terminal would go back to printing, or with the line.
///
/// anstream's ready-made stripper steps through the text between sequences too, at four times the cost. It would
/// also lose the line after each of Buildkite's timestamps, which end in a bell where the standard has none.
fn after_sequence(mut bytes: &[u8]) -> &[u8] {
    let mut state = State::Escape;
    while let [byte, rest @ ..] = bytes
        && !matches!(byte, b'\n' | b'\r')
    {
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
