//! What an exit code stands for.

use firstfault_report::Category;

const SIGNALS: [(i64, &str, Category); 6] = [
    (4, "SIGILL", Category::Crash),
    (6, "SIGABRT", Category::Crash),
    (7, "SIGBUS", Category::Crash),
    (8, "SIGFPE", Category::Crash),
    (9, "SIGKILL", Category::HostOom),
    (11, "SIGSEGV", Category::Crash),
];

/// The signal behind an exit code, and the category that it suggests.
pub(super) fn decode(code: i64) -> Option<(&'static str, Category)> {
    let signal = if code < 0 { -code } else { code - 128 };
    SIGNALS.iter().find(|(number, ..)| *number == signal).map(|&(_, name, category)| (name, category))
}
