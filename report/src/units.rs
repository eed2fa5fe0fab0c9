//! Figures in words, spelt the same way in every sentence and drawing.

/// A size in binary units: `139.8 GiB`.
pub fn size(bytes: u64) -> String {
    const UNITS: [&str; 5] = ["KiB", "MiB", "GiB", "TiB", "PiB"];
    let mut value = bytes as f64;
    let mut unit = None;
    for larger in UNITS {
        if value >= 1024.0 {
            value /= 1024.0;
            unit = Some(larger);
        }
    }
    match unit {
        Some(unit) => format!("{} {unit}", format!("{value:.1}").trim_end_matches(".0")),
        None => plural(bytes, "byte"),
    }
}

/// Reads a size as a user types it: `500M`, `1.5 TiB` or a number of bytes. Every unit is binary.
pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit);
    let bytes =
        number.trim().parse::<f64>().ok().zip(power).map(|(n, power)| n * 1024_f64.powi(power as i32));
    let bytes = bytes.filter(|bytes| (0.0..u64::MAX as f64).contains(bytes));
    bytes.map(|bytes| bytes as u64).ok_or("expected a size such as 500M or 2GiB")
}

/// A count with its noun: `1 job`, `2 jobs`, `3 families`, `4 crashes`.
pub fn plural(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| noun.ends_with(ending));
    match noun.strip_suffix('y') {
        _ if count == "1" => format!("1 {noun}"),
        Some(stem) if !ends_in(&["ay", "ey", "oy"]) => format!("{count} {stem}ies"),
        _ if ends_in(&["s", "sh", "ch", "x"]) => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}

/// The seven characters by which a commit is usually named.
pub fn short_sha(sha: &str) -> &str {
    sha.get(..7).unwrap_or(sha)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_use_the_largest_unit_that_fits() {
        assert_eq!(
            [1, 1023, 2 << 20, 150_109_880_320].map(size),
            ["1 byte", "1023 bytes", "2 MiB", "139.8 GiB"]
        );
    }

    #[test]
    fn typed_sizes_are_binary_however_they_are_spelt() {
        for text in ["1536GiB", "1.5 TiB", "1.5t", "1536GB", "1649267441664"] {
            assert_eq!(parse_size(text), Ok(1536 << 30), "{text}");
        }
        for text in ["", "GiB", "-1GiB", "3 parsecs", "1e30", "99999999999TiB", "nan"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn nouns_agree_with_their_count() {
        assert_eq!(plural(1, "family"), "1 family");
        assert_eq!(
            ["family", "crash", "day", "job"].map(|noun| plural(2, noun)).join(", "),
            "2 families, 2 crashes, 2 days, 2 jobs"
        );
    }
}
