//! JSON that is safe to print in a terminal or a CI log.

use std::io::{self, BufWriter, Write};

use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::ser::{CharEscape, Formatter, PrettyFormatter, Serializer};

use super::masked;

/// Writes a value as JSON, with its credentials masked and no workflow command in it.
///
/// Every string is masked as it is written, keys too, so no field has to be listed anywhere.
///
/// ```
/// let mut out = Vec::new();
/// firstfault_report::safe::write_json(&mut out, &"login --password hunter2")?;
/// assert_eq!(out, b"\"login --password ***\"\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    value.serialize(&mut Serializer::with_formatter(&mut out, Masking::default()))?;
    writeln!(out)?;
    out.flush()
}

/// Holds each string back until it is whole, since serde hands it over in pieces.
#[derive(Default)]
struct Masking {
    layout: PrettyFormatter<'static>,
    text: String,
    /// Some strings that are written as they are. Keys, errors and frames come again and again.
    harmless: FxHashSet<Box<str>>,
}

/// How many of those are remembered.
const MOST_HARMLESS: usize = 1 << 14;

/// Leaves these methods to the pretty formatter.
macro_rules! laid_out {
    ($($method:ident($($first:ident)?)),+) => {$(
        fn $method<W: ?Sized + Write>(&mut self, out: &mut W $(, $first: bool)?) -> io::Result<()> {
            self.layout.$method(out $(, $first)?)
        }
    )+};
}

impl Formatter for Masking {
    laid_out!(begin_array(), end_array(), begin_array_value(first), end_array_value());
    laid_out!(begin_object(), end_object(), begin_object_key(first));
    laid_out!(begin_object_value(), end_object_value());

    fn begin_string<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        // Not held back: a key that is a number is written straight after it.
        out.write_all(b"\"")
    }

    fn write_string_fragment<W: ?Sized + Write>(&mut self, _: &mut W, fragment: &str) -> io::Result<()> {
        self.text.push_str(fragment);
        Ok(())
    }

    fn write_char_escape<W: ?Sized + Write>(&mut self, _: &mut W, escape: CharEscape) -> io::Result<()> {
        self.text.push(match escape {
            CharEscape::Quote => '"',
            CharEscape::ReverseSolidus => '\\',
            CharEscape::Solidus => '/',
            CharEscape::Backspace => '\x08',
            CharEscape::FormFeed => '\x0c',
            CharEscape::LineFeed => '\n',
            CharEscape::CarriageReturn => '\r',
            CharEscape::Tab => '\t',
            CharEscape::AsciiControl(byte) => byte.into(),
        });
        Ok(())
    }

    fn end_string<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        if self.harmless.contains(&*self.text) {
            out.write_all(self.text.as_bytes())?;
        } else {
            let text = masked(&self.text);
            let has_escapes = write_escaped(out, &text)?;
            if !has_escapes && text == self.text && self.harmless.len() < MOST_HARMLESS {
                self.harmless.insert(text.into());
            }
        }
        self.text.clear();
        out.write_all(b"\"")
    }
}

/// Also escapes what JSON allows but others obey: `##[` for the Actions runner, and the C1 controls for a
/// terminal. Says whether it has escaped anything.
fn write_escaped(out: &mut (impl ?Sized + Write), text: &str) -> io::Result<bool> {
    // Without an early exit this is vectorised, and most strings need no more.
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\' | b'#');
    if text.bytes().fold(true, |all, byte| all & is_plain(byte)) {
        return out.write_all(text.as_bytes()).map(|()| false);
    }
    let mut written = 0;
    for (at, c) in text.char_indices() {
        if c.is_control() || c == '"' || c == '\\' || c == '[' && text[..at].ends_with("##") {
            out.write_all(&text.as_bytes()[written..at])?;
            written = at + c.len_utf8();
            match c {
                '"' | '\\' | '\n' | '\r' | '\t' => write!(out, "{}", c.escape_default())?,
                _ => write!(out, "\\u{:04x}", u32::from(c))?,
            }
        }
    }
    out.write_all(&text.as_bytes()[written..]).map(|()| written > 0)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;

    use super::*;

    fn written(value: &impl Serialize) -> String {
        let mut out = Vec::new();
        write_json(&mut out, value).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn json_has_no_command_and_reads_back_the_same() {
        let text = "a###[error]b #[ok] \u{9b}2J µs";
        assert_eq!(written(&text), "\"a###\\u005berror]b #[ok] \\u009b2J µs\"\n");
        let text: String = ('\0'..'\u{200}').chain(text.chars()).collect();
        assert_eq!(serde_json::from_str::<String>(&written(&text)).unwrap(), text);
    }

    #[test]
    fn harmless_values_are_laid_out_as_serde_does() {
        let value = (json!({"a": [1, null, {}], "b\n": {"c": [], "d": "\"é\\"}}), BTreeMap::from([(7, 1.5)]));
        assert_eq!(written(&value), serde_json::to_string_pretty(&value).unwrap() + "\n");
    }

    #[test]
    fn a_string_is_written_alike_each_time() {
        for text in ["an ordinary line", "login --password hunter2", "##[error]a \"quoted\" word"] {
            let once = written(&text);
            assert_eq!(written(&[text, text]).matches(once.trim_end()).count(), 2, "{text}");
        }
    }

    #[test]
    fn a_field_that_nobody_listed_is_masked_even_across_escapes() {
        let value =
            |secret| json!({"new": [{format!("DB_PASS={secret}"): format!("password=\"{secret}\"\n")}]});
        assert_eq!(written(&value("hunter2")), serde_json::to_string_pretty(&value("***")).unwrap() + "\n");
    }
}
