//! Searches for words within one line, where setting up `str::find` costs more than the search.

/// `str::find`, for words that are seldom there. Only `str::contains` needs no setting up.
pub fn find(text: &str, words: &str) -> Option<usize> {
    text.contains(words).then(|| text.find(words))?
}

/// `str::split_once`, likewise.
pub fn split_once<'t>(text: &'t str, words: &str) -> Option<(&'t str, &'t str)> {
    find(text, words).map(|at| (&text[..at], &text[at + words.len()..]))
}

/// `str::split_once` for an ASCII character, with SIMD.
pub fn split_at_byte(text: &str, byte: u8) -> Option<(&str, &str)> {
    memchr::memchr(byte, text.as_bytes()).map(|at| (&text[..at], &text[at + 1..]))
}
