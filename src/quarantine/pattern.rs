//! Texts in which `*` stands for any text: how they match, and the narrowest one that fits some errors.

use std::sync::LazyLock;

use regex::Regex;

/// With fewer letters and digits, an error's pattern would excuse a test by its name alone.
const TELLING_CHARACTERS: usize = 4;

/// Whether a pattern fits the whole of a text.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (normal(pattern), normal(text));
    let mut parts = pattern.split('*');
    let Some(rest) = text.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    let after = parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1));
    after.is_some_and(|rest| rest.ends_with(last))
}

pub(super) fn is_telling(pattern: &str) -> bool {
    pattern.chars().filter(|it| it.is_alphanumeric()).count() >= TELLING_CHARACTERS
}

/// Keeps what all the errors share. An address varies even if it was seen once, and `...` ends a cut error.
pub(super) fn fitting<'a>(errors: impl IntoIterator<Item = &'a str>) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| regex(r"0x[0-9a-fA-F]{6,}|\.\.\.$"));
    static STARS: LazyLock<Regex> = LazyLock::new(|| regex(r"\*[ *]*\*"));
    let errors = errors.into_iter().map(|error| VARYING.replace_all(&normal(error), "*").into_owned());
    let widen = |pattern: String, error: String| match matches(&pattern, &error) {
        true => pattern,
        false => shared(&pattern, &error),
    };
    STARS.replace_all(&errors.reduce(widen).unwrap_or_default(), "*").into_owned()
}

/// The longest sequence of words and signs that both texts have, with a `*` wherever either has more.
fn shared(one: &str, other: &str) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| regex(r"[0-9]+(?:\.[0-9]+)+(?:e[+-]?[0-9]+)?|\w+|."));
    let [one, other] = [one, other].map(|text| Vec::from_iter(TOKEN.find_iter(text).map(|it| it.as_str())));
    let mut longest = vec![vec![0_u32; other.len() + 1]; one.len() + 1];
    for (a, b) in (0..one.len()).rev().flat_map(|a| (0..other.len()).rev().map(move |b| (a, b))) {
        longest[a][b] = match one[a] == other[b] {
            true => longest[a + 1][b + 1] + 1,
            false => longest[a + 1][b].max(longest[a][b + 1]),
        };
    }
    let (mut pattern, mut a, mut b) = (String::new(), 0, 0);
    while a < one.len() || b < other.len() {
        if one.get(a) == other.get(b) {
            pattern.push_str(one[a]);
            (a, b) = (a + 1, b + 1);
        } else {
            pattern.push('*');
            let skips_one = b == other.len() || a < one.len() && longest[a + 1][b] >= longest[a][b + 1];
            *if skips_one { &mut a } else { &mut b } += 1;
        }
    }
    pattern
}

/// pytest names an assertion's type in some places and not in others, and runners pad their columns.
fn normal(text: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    text.strip_prefix("AssertionError: ")
        .filter(|rest| rest.starts_with("assert "))
        .unwrap_or(&text)
        .to_owned()
}

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_must_fit_the_whole_text() {
        assert!(matches("OSError: port * is [busy]", "OSError:  port 80 is [busy]"));
        assert!(matches("assert * == 4", "AssertionError: assert 3 == 4"));
        assert!(!matches("OSError: port *0", "OSError: port 80 is busy"));
        assert!(!matches("OSError", "OSError: port 80 is busy"));
        assert!(!matches("ab*ba", "aba"));
    }

    #[test]
    fn only_what_varied_is_left_open() {
        for (errors, pattern) in [
            (&["assert 3 == 4"][..], "assert 3 == 4"),
            (&["assert 0.51 < 0.5", "AssertionError: assert 0.73 < 0.5"], "assert * < 0.5"),
            (&["OSError: bad block at 0x7f3a10"], "OSError: bad block at *"),
            (
                &[
                    "KeyError: no slot 12 in ring",
                    "KeyError: no slot 13 in ring",
                    "KeyError: no slot 7 in ring",
                ],
                "KeyError: no slot * in ring",
            ),
            (&["ValueError: shape (3,) é", "ValueError: shape (2, 40, 5) é"], "ValueError: shape (*,*) é"),
            (&["OSError: the disk is...", "OSError: the disk is gone"], "OSError: the disk is*"),
        ] {
            assert_eq!(fitting(errors.iter().copied()), pattern);
            assert!(errors.iter().all(|error| matches(pattern, error)), "{pattern}");
        }
    }
}
