//! How long a key press takes to reach the terminal, on a report of 100,000 jobs and on a log of 100 MB.
//!
//! Run it with `cargo bench -p firstfault-dashboards`. Each time covers handling the key, drawing, comparing
//! the frames and encoding the difference, at 160x50. The ratio is to the same keys on a small report and log.

#![allow(clippy::unwrap_used, reason = "a benchmark may panic")]

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/drawings/sample.rs"]
mod sample;

use std::{
    io,
    time::{Duration, Instant},
};

use firstfault_dashboards::tui::Dashboard;
use ratatui::{
    Terminal, TerminalOptions, Viewport,
    backend::CrosstermBackend,
    crossterm::event::{Event, KeyCode},
    layout::Rect,
};

/// A name, the keys that get there, and the keys to time.
const SCENES: [(&str, &str, &str); 9] = [
    ("families", "1", "jjjkkk"),
    ("open a job", "1", "\n\x1b"),
    ("job", "1\n", "jjkklh"),
    ("matrix", "2", "jGglh0$Nn"),
    ("matrix: group", "2", "a"),
    ("jobs and xfails", "3", "jGg4jGg3"),
    ("jobs: filter", "3", "/oom win\x1b"),
    ("log", "1\n\n", "jkGg][cw"),
    ("log: search", "1\n\n/no such text\n", "nN"),
];
const PRESSES: usize = 200;

fn main() {
    let large = sample::history(65, 1320);
    println!("{} jobs, {} rows, {} runs", large.jobs.len(), large.rows.len(), large.runs.len());
    let mut large = Dashboard::new(large, sample::Logs(1_300_000));
    let mut small = Dashboard::new(sample::history(65, 12), sample::Logs(600));
    println!("{:<16} {:>10} {:>10} {:>10} {:>9}", "", "median", "99th", "small", "ratio");
    for (name, approach, keys) in SCENES {
        let [large, small] = [&mut large, &mut small].map(|dashboard| times(dashboard, approach, keys));
        let (median, worst, base) = (large[PRESSES / 2], large[PRESSES * 99 / 100 - 1], small[PRESSES / 2]);
        println!(
            "{name:<16} {median:>10.2?} {worst:>10.2?} {base:>10.2?} {:>8.1}x",
            median.div_duration_f64(base)
        );
    }
}

/// The time of each press, shortest first.
fn times(dashboard: &mut Dashboard, approach: &str, keys: &str) -> Vec<Duration> {
    let options = TerminalOptions { viewport: Viewport::Fixed(Rect::new(0, 0, 160, 50)) };
    let mut terminal = Terminal::with_options(CrosstermBackend::new(io::sink()), options).unwrap();
    let mut press = |key: char| {
        let start = Instant::now();
        dashboard.handle(&Event::Key(match key {
            '\n' => KeyCode::Enter.into(),
            '\x1b' => KeyCode::Esc.into(),
            key => KeyCode::Char(key).into(),
        }));
        terminal.draw(|frame| dashboard.draw(frame.buffer_mut())).unwrap();
        let time = start.elapsed();
        dashboard.finish_work();
        time
    };
    for key in format!("\x1b\x1b{approach}").chars() {
        press(key);
    }
    let mut times: Vec<_> = keys.chars().cycle().take(PRESSES).map(press).collect();
    times.sort();
    times
}
