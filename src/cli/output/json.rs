//! JSON that is safe to print in a terminal or a CI log.

use std::io::{self, BufWriter, Write};

use firstfault_dashboards::safe;
use serde_json::Value;

/// Writes a value as JSON, with its credentials masked and no workflow command in it.
pub(in crate::cli) fn json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    fn mask(value: &mut Value) {
        match value {
            Value::String(text) => *text = safe::masked(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(mask),
            Value::Object(fields) => fields.values_mut().for_each(mask),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(value)?;
    mask(&mut value);
    masked_json(out, &value)
}

/// Streams a value that is masked already, since a report's JSON can be 100 MB.
pub(super) fn masked_json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, InertJson { out, hashes: 0, held: false });
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

/// Escapes what JSON allows in a string but others obey: `##[` for the Actions runner, and the C1 controls
/// for a terminal. Neither can occur outside a string.
struct InertJson<W> {
    out: W,
    /// How many `#` came last.
    hashes: usize,
    /// Whether the last byte, not yet written, was the first of a C1 control's two.
    held: bool,
}

impl<W: Write> Write for InertJson<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const C1_LEAD: u8 = 0xc2;
        let Some(&first) = bytes.first() else { return Ok(0) };
        let hashes = std::mem::take(&mut self.hashes);
        match (std::mem::take(&mut self.held), first) {
            (true, ..=0x9f) => write!(self.out, "\\u{first:04x}")?,
            (true, _) => self.out.write_all(&[C1_LEAD, first])?,
            (_, C1_LEAD) => self.held = true,
            (_, b'[') if hashes >= 2 => self.out.write_all(br"\u005b")?,
            (_, b'#') => {
                self.hashes = hashes + 1;
                self.out.write_all(b"#")?;
            }
            _ => {
                let ordinary = memchr::memchr2(b'#', C1_LEAD, bytes).unwrap_or(bytes.len());
                return self.out.write(&bytes[..ordinary]);
            }
        }
        Ok(1)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_has_no_command_and_reads_back_the_same() {
        let texts = vec!["a###[error]b #[ok] \u{9b}2J µs".to_owned(); 9000];
        let mut out = Vec::new();
        json(&mut out, &texts).unwrap();
        let out = String::from_utf8(out).unwrap();
        assert_eq!(out.matches(r"a###\u005berror]b #[ok] \u009b2J µs").count(), texts.len());
        assert_eq!(serde_json::from_str::<Vec<String>>(&out).unwrap(), texts);
    }
}
