//! What the wording of a line says about its worth as evidence.

use crate::scan;

/// How far into a line its level can be.
const OPENING_BYTES: usize = 160;

/// How traced commands, diffs, source code, stack frames and passing tests begin.
const QUOTING: &[&str] = &[
    "+ ",
    "++ ",
    "+\t",
    "-\t",
    "-  ",
    "$ ",
    "[command]",
    "echo ",
    "raise ",
    "throw ",
    "except ",
    "def ",
    "if ",
    "//",
    "at ",
    "File \"",
    "from /",
    "✓",
    "✔",
    "√",
    "ok ",
    "PASS",
    "[PASS",
    "[ RUN ",
    "[       OK",
    "=== RUN",
    "--- PASS",
];

const ASIDES: &[&str] = &[
    "warn",
    "retrying",
    "will retry",
    "trying again",
    "ignor",
    "non-fatal",
    "debug",
    "[info",
    "info:",
    "note:",
];

/// Whether a line repeats a command, a name or source code. An error's words in it are not that error.
pub fn is_quotation(text: &str) -> bool {
    let text = text.trim_ascii();
    let after_number = text.trim_start_matches(['>', ' ']).trim_start_matches(|it: char| it.is_ascii_digit());
    let is_listing = after_number.len() < text.len() && after_number.starts_with(" |");
    is_listing && !after_number.starts_with(" | ERROR")
        || text.ends_with("... ok")
        || text.ends_with(" PASSED")
        || QUOTING
            .iter()
            .any(|opening| opening.bytes().next() == text.bytes().next() && text.starts_with(opening))
}

/// Whether a line is a warning, a piece of logging, or about a try that will be repeated.
pub fn is_aside(text: &str) -> bool {
    let mut buffer = [0; OPENING_BYTES];
    let opening = &mut buffer[..text.floor_char_boundary(OPENING_BYTES)];
    opening.copy_from_slice(&text.as_bytes()[..opening.len()]);
    opening.make_ascii_lowercase();
    let opening = str::from_utf8(opening).unwrap_or_default();
    // Whichever comes first is the line's level: `error: unused import [-D warnings]` is an error.
    let level = scan::find(opening, "error").map_or(opening, |at| &opening[..at]);
    let is_word = |word: &str| {
        level.match_indices(word).any(|(at, _)| {
            !level[..at].ends_with(['/', '\\', '-', '_', '.'])
                && !level[at + word.len()..].starts_with(['/', '\\', '_', '.', 'g'])
        })
    };
    ASIDES.iter().any(|word| level.contains(word) && is_word(word))
        || text.ends_with("(ignored)")
        || text.contains(". Retrying")
}

/// Whether a byte is a letter that is no hexadecimal digit.
static IN_SHAPE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8 | 0x20, b'g'..=b'z' | 0x80..);
        byte += 1;
    }
    table
};

/// A hash of a line's letters in order, without those that occur in numbers and hashes, which differ from run to run.
pub fn shape(text: &str) -> u32 {
    let mix = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x9e37_79b1).rotate_left(15);
    // Each step of the hash waits for the one before, so the letters are picked out first, without a branch.
    let mut letters = [0; 256];
    text.as_bytes().chunks(u8::MAX.into()).fold(0, |hash, chunk| {
        let mut count = 0_u8;
        for &byte in chunk {
            letters[usize::from(count)] = byte;
            count += u8::from(IN_SHAPE[usize::from(byte)]);
        }
        letters[..count.into()].iter().fold(hash, mix)
    })
}

/// The shape as the first parser gave it, in no order. A pruned log's facts cannot be made anew.
pub fn first_format_shape(text: &str) -> u32 {
    let hash = |byte: u8| {
        let mixed = u32::from(byte).wrapping_mul(0x9e37_79b1);
        if IN_SHAPE[usize::from(byte)] { (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) } else { 0 }
    };
    text.bytes().map(hash).fold(0, u32::wrapping_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_ignores_numbers_and_hashes_but_not_words() {
        assert_eq!(shape("cache 3fa9c1 missed after 12 ms"), shape("  cache 77b0e2 missed after 340 ms"));
        assert_ne!(shape("cache 3fa9c1 missed"), shape("cache 3fa9c1 found"));
        assert_ne!(shape("copy from host to gpu"), shape("copy from gpu to host"));
    }

    #[test]
    fn a_line_s_level_is_its_first() {
        assert!(is_aside("WARNING: Retrying after error: connection reset"));
        assert!(!is_aside("error: unused import, denied by -D warnings"));
        assert!(!is_aside("build/debug/pool.cc:3:1: error: expected ';'"));
    }
}
