//! Keeps untrusted text from acting on a terminal, on GitHub or in a browser.
//!
//! Each function also masks credentials and returns a single line.

mod report;

use std::borrow::Cow;

pub use self::report::mask;

/// The text, with `***` for whatever looks like a credential.
pub fn masked(text: &str) -> Cow<'_, str> {
    firstfault_report::safe::masked(text)
}

/// Text for a terminal or a CI log: no escape sequence, line break or workflow command survives.
///
/// ```
/// use firstfault_dashboards::safe;
///
/// assert_eq!(safe::line("\x1b[2Ja\n##[error]b"), r"␛[2Ja ##\[error]b");
/// assert_eq!(safe::line("::add-mask::e"), r"\::add-mask::e");
/// ```
pub fn line(text: &str) -> String {
    without_commands(&visible(text))
}

/// A Markdown code span, in which GitHub expands no mention, link or tag.
///
/// ```
/// assert_eq!(firstfault_dashboards::safe::code("a `b` @c"), "``a `b` @c``");
/// ```
pub fn code(text: &str) -> String {
    let text = visible(text).replace("##[", r"##\[");
    let text = text.trim();
    if text.is_empty() {
        return String::new();
    }
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let pad = if text.starts_with('`') || text.ends_with('`') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A sentence for Markdown. Each word that could be markup becomes a code span, because GitHub finds
/// mentions and links even behind a backslash.
///
/// ```
/// assert_eq!(firstfault_dashboards::safe::prose("ask @all, see #1."), "ask `@all`, see `#1`.");
/// ```
pub fn prose(text: &str) -> String {
    let word = |(index, word): (usize, &str)| {
        let stem = word.trim_end_matches([',', '.', ';', ':']);
        if index == 0 && opens_block(word) {
            code(word)
        } else if is_inert(stem) {
            word.to_owned()
        } else {
            code(stem) + &word[stem.len()..]
        }
    };
    let text = visible(text);
    let words = text.trim_start_matches(' ');
    let indent = if words.len() < text.len() { " " } else { "" };
    indent.to_owned() + &words.split(' ').enumerate().map(word).collect::<Vec<_>>().join(" ")
}

/// Fits Markdown made by [`code`] or [`prose`] into a table's cell, where a bar ends even a code span.
pub fn cell(markdown: &str) -> String {
    markdown.replace('|', r"\|")
}

/// A Markdown link, or only its label if the address is not a web page's. The label is already Markdown.
pub fn link(label: &str, address: &str) -> String {
    web_address(address).map_or_else(|| label.to_owned(), |address| format!("[{label}]({address})"))
}

/// Text for an HTML element or a quoted attribute.
pub fn html(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in visible(text).chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\'' => escaped.push_str("&#39;"),
            '[' if escaped.ends_with("##") => escaped.push_str("&#91;"),
            ':' if escaped.trim_start() == ":" => escaped.push_str("&#58;"),
            c => escaped.push(c),
        }
    }
    escaped
}

/// The address, percent-encoded where it could end a link, if it is an HTTP one.
pub fn web_address(address: &str) -> Option<String> {
    let encode = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"-._~:/?#@&=+,%".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    let is_web = address.starts_with("https://") || address.starts_with("http://");
    is_web.then(|| masked(address).bytes().map(encode).collect())
}

/// Replaces each character that would move the cursor or reorder the text with one that can be seen.
pub fn visible(text: &str) -> Cow<'_, str> {
    let text = masked(text);
    if text.chars().all(|c| stand_in(c) == c) { text } else { text.chars().map(stand_in).collect() }
}

fn stand_in(c: char) -> char {
    const CONTROL_PICTURES: u32 = 0x2400;
    match c {
        '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => ' ',
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + u32::from(c)).unwrap_or(' '),
        '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        c => c,
    }
}

/// The Actions runner obeys `##[` anywhere in a line, and `::` after any indent.
pub(crate) fn without_commands(line: &str) -> String {
    let mut line = line.replace("##[", r"##\[");
    if line.trim_start().starts_with("::") {
        line.insert(line.len() - line.trim_start().len(), '\\');
    }
    line
}

fn is_inert(word: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || !c.is_ascii() || "(),.;'\"%/-+=?!".contains(c);
    let lower = word.to_ascii_lowercase();
    word.chars().all(is_plain) && !lower.contains("www.") && !lower.contains("gh-")
}

/// Whether a line that starts with this word would be a list, a rule or a workflow command.
fn opens_block(word: &str) -> bool {
    let is_number = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    word.starts_with(['-', '+', '='])
        || word.starts_with("::")
        || word.strip_suffix(['.', ')']).is_some_and(is_number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_prose_becomes_code() {
        for word in
            ["<b>", "[a](b)", "*a*", "a_b_", "@team", "#12", "GH-12", "www.a.test", ":+1", "$x$", "&lt"]
        {
            assert_eq!(prose(&format!("a {word} b")), format!("a `{word}` b"));
        }
        assert_eq!(prose("3 of 4 jobs (75%): it's flaky."), "3 of 4 jobs (75%): it's flaky.");
    }

    #[test]
    fn prose_cannot_open_a_block() {
        assert_eq!(["- a", "1. a", "    # a", ":: a"].map(prose), ["`-` a", "`1.` a", " `#` a", "`::` a"]);
    }

    #[test]
    fn a_code_span_outlasts_its_backticks() {
        assert_eq!(code("`` @a `"), "``` `` @a ` ```");
        assert_eq!(cell(&code("a|b")), r"`a\|b`");
    }

    #[test]
    fn only_web_pages_are_linked() {
        assert_eq!(link("a", "javascript:alert(1)"), "a");
        assert_eq!(link("a", "https://a.test/b) \"c"), "[a](https://a.test/b%29%20%22c)");
    }

    #[test]
    fn html_has_no_markup_and_no_command() {
        assert_eq!(html("::<a b='\"'>&##["), ":&#58;&lt;a b=&#39;&quot;&#39;&gt;&amp;##&#91;");
    }

    #[test]
    fn eight_bit_controls_and_overrides_are_replaced() {
        assert_eq!(line("a\u{9b}2J\u{202e}\x07"), "a�2J�␇");
    }
}
