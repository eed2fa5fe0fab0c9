//! Sizes as allocators print them.

use memchr::memmem;

use crate::scan;

/// The size that `text` starts with: `13.98 GiB`, `349.50GiB`, `2.53G`, `805,306,368 bytes`.
pub fn leading_size(text: &str) -> Option<u64> {
    let text = text.trim_start();
    let digits = text.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',')).count();
    let number: f64 = text[..digits].replace(',', "").parse().ok()?;
    let unit = text[digits..].trim_start().split(|letter: char| !letter.is_ascii_alphabetic()).next()?;
    // Allocators that say `GB` count in powers of two as well.
    let power = match unit.trim_end_matches(['B', 'i']) {
        "bytes" | "byte" => 0,
        "" if !unit.is_empty() => 0,
        "K" => 1,
        "M" => 2,
        "G" => 3,
        "T" => 4,
        "P" => 5,
        "E" => 6,
        _ => return None,
    };
    Some((number * 1024_f64.powi(power)) as u64)
}

/// The size that follows `label`.
pub fn size_after(text: &str, label: &str) -> Option<u64> {
    // Cheaper than setting up a search, and nearly always the answer.
    text.contains(label).then_some(())?;
    memmem::find_iter(text.as_bytes(), label).find_map(|at| leading_size(&text[at + label.len()..]))
}

/// The size, of a number and a unit, that comes just before `label`.
pub fn size_before(text: &str, label: &str) -> Option<u64> {
    let before = &text[..scan::find(text, label)?];
    let (number, _unit) = before.trim_end().rsplit_once(' ')?;
    leading_size(&before[number.rfind([' ', '(']).map_or(0, |at| at + 1)..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_size_is_read() {
        let sizes = ["1.50 GiB.", "1.5GiB with", "1.5G (", "1,610,612,736 bytes", "1536MiB", "1.5 GB,"];
        assert_eq!(sizes.map(leading_size), [Some(3 << 29); 6]);
        assert_eq!(["7 apples", "GiB", "12"].map(leading_size), [None; 3]);
        assert_eq!(size_before("(GPU 0; 2 KiB total capacity; 1 KiB free)", " total capacity"), Some(2048));
    }
}
