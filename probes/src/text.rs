//! Small helpers for the text output.

use std::{
    fmt,
    io::{self, Write},
};

use firstfault_report::{Platform, safe::masked};

/// Writes rows as indented columns. Control characters are escaped, since test names are users' text.
pub(crate) fn table<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    rows: impl IntoIterator<Item = [String; N]>,
) -> fmt::Result {
    let rows: Vec<[String; N]> = rows.into_iter().map(|row| row.map(|cell| printable(&cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("  {cell:width$}")).collect();
        writeln!(f, "{}", line.trim_end())
    })
}

/// Users' text, with no credential, and nothing that a terminal or the Actions runner would obey.
pub(crate) fn printable(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    masked(text).chars().map(escape).collect::<String>().replace("##[", r"##\[")
}

/// Writes a line to stderr. `eprintln!` would panic if that is closed.
pub(crate) fn note(message: impl fmt::Display) {
    writeln!(io::stderr(), "{message}").ok();
}

pub(crate) fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole as f64)
}

/// `NVIDIA L4, windows, MCDM, driver 581.15`.
pub(crate) fn platform(platform: &Platform) -> String {
    let driver = platform.driver.as_ref().map(|version| format!("driver {version}"));
    let parts = [&platform.gpu, &platform.os, &platform.driver_mode, &driver];
    parts.into_iter().flatten().map(|part| printable(part)).collect::<Vec<_>>().join(", ")
}
