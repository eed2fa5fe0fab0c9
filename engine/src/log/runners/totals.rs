//! Figures in a runner's closing lines.

/// The number before a word in `3 passed; 1 failed`, or 0.
pub(super) fn before(text: &str, word: &str) -> u32 {
    let number =
        |(at, _)| text[..at].strip_suffix(' ')?.rsplit(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
    text.match_indices(word).find_map(number).unwrap_or(0)
}

/// The number after a label in `Failures: 2, Errors: 0` or `(failures=2, errors=1)`, or 0.
pub(super) fn after(text: &str, label: &str) -> u32 {
    text.split_once(label).and_then(|(_, rest)| leading(rest)).unwrap_or(0)
}

/// The number with which a text begins.
pub(super) fn leading(text: &str) -> Option<u32> {
    text.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
}
