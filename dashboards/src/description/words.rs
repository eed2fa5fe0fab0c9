//! The report's vocabulary, for people.

use firstfault_report::{Category, Kind, Mechanism, Rate, Verdict};

use crate::phrase::{Phrase, Tone, code, dim, join, plain, toned};

pub(crate) fn category(category: Category) -> &'static str {
    match category {
        Category::GpuOom => "GPU OOM",
        Category::HostOom => "host OOM",
        Category::GpuFault => "GPU fault",
        Category::DiskFull => "disk full",
        Category::RunnerLost => "runner lost",
        Category::TestFailure => "test failure",
        other => other.as_str(),
    }
}

pub(crate) fn kind(kind: Kind) -> &'static str {
    match kind {
        Kind::Oom => "OOM",
        Kind::GpuFault => "GPU fault",
        Kind::ClosedResource => "closed resource",
        other => other.as_str(),
    }
}

pub(crate) fn mechanism(mechanism: Mechanism) -> String {
    match mechanism {
        Mechanism::CoTenant => "co-tenant".to_owned(),
        other => other.as_str().replace('_', " "),
    }
}

/// The mechanism, hedged if the log does not settle it.
pub(crate) fn verdict(verdict: &Verdict) -> String {
    let is_hedged = verdict.would_settle.is_some() && verdict.mechanism != Mechanism::Undetermined;
    format!("{}{}", if is_hedged { "likely " } else { "" }, mechanism(verdict.mechanism))
}

pub(crate) fn rate(rate: Rate) -> String {
    format!("{} of {}", rate.hits, rate.of)
}

/// A bar for each slice of the history: the lowest for no hits, `·` where no job could have shown it.
pub(crate) fn trend(trend: &[Rate]) -> Phrase {
    const BARS: [&str; 7] = ["▂", "▃", "▄", "▅", "▆", "▇", "█"];
    const WIDEST: usize = 12;
    let sum = |(hits, of), rate: &Rate| (hits + rate.hits as usize, of + rate.of as usize);
    let bar = |rates: &[Rate]| match rates.iter().fold((0, 0), sum) {
        (_, 0) => dim("·"),
        (0, _) => dim("▁"),
        (hits, of) => toned(Tone::Warning, BARS[(hits * BARS.len()).div_ceil(of).min(BARS.len()) - 1]),
    };
    trend.chunks(trend.len().div_ceil(WIDEST).max(1)).map(bar).collect()
}

pub(crate) fn minutes(minutes: f64) -> String {
    match minutes {
        ..0.05 => "0 min".to_owned(),
        ..10.0 => format!("{minutes:.1} min"),
        ..600.0 => format!("{minutes:.0} min"),
        _ => format!("{:.0} h", minutes / 60.0),
    }
}

/// `line 412: text`. The number comes first, so that it survives when the text is cut.
pub(crate) fn quote(line: Option<u64>, text: &str) -> Phrase {
    at_line(line) + code(text.trim())
}

pub(crate) fn at_line(line: Option<u64>) -> Phrase {
    line.map(|line| dim(format!("line {line}: "))).unwrap_or_default()
}

/// `a, b and 3 more`.
pub(crate) fn some_of<'a>(names: impl IntoIterator<Item = &'a str>, most: usize) -> Phrase {
    let mut names = names.into_iter();
    let shown = join(names.by_ref().take(most).map(code), ", ");
    shown + Some(names.count()).filter(|&rest| rest > 0).map(|rest| plain(format!(" and {rest} more")))
}

/// A test's name without its folders: `test_pool.py::test_grow[a/b]`.
pub(crate) fn short_test(test: &str) -> &str {
    if test.contains("::") { without_folders(test, "::") } else { test }
}

/// Drops the folders of the path that comes before `separator`.
pub(crate) fn without_folders<'a>(text: &'a str, separator: &str) -> &'a str {
    let path = text.split_once(separator).map_or(text, |(path, _)| path);
    &text[path.rfind(['/', '\\']).map_or(0, |slash| slash + 1)..]
}

/// A test's name in `width` columns. Its file goes first, and then `cut` shortens the rest.
pub(crate) fn fitted_test(test: &str, width: usize, cut: fn(Phrase, usize) -> Phrase) -> Phrase {
    let whole = code(short_test(test));
    let name = test.split_once("::").filter(|_| whole.width() > width).map_or(whole, |(_, name)| code(name));
    cut(name, width)
}

pub(crate) fn day(time: jiff::Timestamp) -> String {
    time.strftime("%F").to_string()
}
