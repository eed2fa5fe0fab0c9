//! Lines that have an error's words, and are not that error.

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

/// Whether a line is an assertion about an error, and not the error itself.
pub fn merely_mentions_errors(text: &str) -> bool {
    let text = text.trim_start();
    let claim = text.strip_prefix("AssertionError: ").unwrap_or(text);
    match claim.strip_prefix("assert ") {
        // The driver's bindings return their errors, so `assert result == SUCCESS` is how those surface.
        Some(condition) => !condition
            .rsplit_once(" == ")
            .is_some_and(|(_, wanted)| wanted.to_ascii_lowercase().contains("success")),
        None => {
            ["Regex pattern", "Failed: DID NOT ", "expected call not found", "Calls not found", "Expected '"]
                .iter()
                .any(|opening| claim.starts_with(opening))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_s_level_is_its_first() {
        assert!(is_aside("WARNING: Retrying after error: connection reset"));
        assert!(!is_aside("error: unused import, denied by -D warnings"));
        assert!(!is_aside("build/debug/pool.cc:3:1: error: expected ';'"));
    }
}
