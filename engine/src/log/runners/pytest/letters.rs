//! Rows of progress letters, which other output can interrupt at any point.

use super::syntax::letter;

/// What a dying process writes straight after the last letter.
pub const LAST_WORDS: [&str; 4] = ["Fatal Python error", "Windows fatal exception", "+++", "bash: line"];

#[derive(Debug, PartialEq)]
pub struct Row<'a> {
    /// The test file, if the row is its first.
    pub file: Option<&'a str>,
    pub letters: &'a str,
    /// Whether other output follows the letters.
    pub is_interrupted: bool,
}

impl<'a> Row<'a> {
    /// Reads a line, less its percentage, if it is surely progress and not words that look like it.
    pub fn parse(text: &'a str, has_percent: bool) -> Option<Self> {
        let (first, after) = text.split_once(' ').unwrap_or((text, ""));
        let is_path = first.contains(['.', '/']) && !first.chars().all(is_letter);
        let (file, rest) = if first.ends_with(".py") || has_percent && is_path {
            (Some(first), after)
        } else {
            (None, text)
        };
        let run = rest.find(|it| !is_letter(it)).unwrap_or(rest.len());
        let death = (0..=run).find(|&at| {
            rest.get(at..).is_some_and(|words| LAST_WORDS.iter().any(|last| words.starts_with(last)))
        });
        let letters = death.map_or_else(|| without_word_start(rest, run), |at| &rest[..at]);
        let is_interrupted = letters.len() < rest.len();
        let could_be_a_word =
            file.is_none() && letters.contains(['e', 'u', 'y']) && !letters.contains(['.', '·', 'F', 'E']);
        let is_sure = has_percent
            || letters.starts_with(if file.is_some() { "." } else { ".." })
            || (death.is_some() || !is_interrupted) && !could_be_a_word;
        (is_sure && (file.is_some() || !letters.is_empty())).then_some(Self { file, letters, is_interrupted })
    }
}

fn is_letter(character: char) -> bool {
    letter(character).is_some()
}

/// The first `run` bytes of `text`, less any that begin a word, like the `Ex` of `..Exception`.
fn without_word_start(text: &str, run: usize) -> &str {
    if !text[run..].starts_with(char::is_alphanumeric) {
        return &text[..run];
    }
    let letters = text[..run].trim_end_matches(|it: char| it.is_ascii_lowercase());
    let has_capital = letters.len() < run || !text[run..].starts_with(char::is_uppercase);
    letters.strip_suffix(|it: char| has_capital && it.is_ascii_uppercase()).unwrap_or(letters)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn letters(text: &str) -> Option<&str> {
        Row::parse(text, false).map(|row| row.letters)
    }

    #[test]
    fn a_row_keeps_its_letters_when_something_interrupts_it() {
        assert_eq!(letters("t.py FFFFatal Python error: Aborted"), Some("FFF"));
        assert_eq!(letters("Fx.FWindows fatal exception: access violation"), Some("Fx.F"));
        assert_eq!(letters("sFbash: line 1: 7 Killed pytest"), Some("sF"));
        assert_eq!(letters("t.py .F.Exception in thread"), Some(".F."));
        assert_eq!(letters("x"), Some("x"));
    }

    #[test]
    fn words_are_not_letters() {
        let words = ["yes", "Fatal Python error: Aborted", "ERROR: no", "setup.py exists", ". done", ""];
        assert_eq!(words.map(letters), [None; 6]);
    }
}
