//! Works the dashboard without a terminal.

use firstfault_dashboards::tui::{Dashboard, Host};
use firstfault_report::Report;
use ratatui::{
    buffer::Buffer,
    crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind},
    layout::Rect,
};

use crate::sample;

pub struct Driver {
    dashboard: Dashboard,
    pub size: (u16, u16),
}

impl Driver {
    pub fn new(report: Report) -> Self {
        Self::with_host(report, sample::Logs(600))
    }

    pub fn sample() -> Self {
        Self::new(sample::history(6, 12))
    }

    pub fn with_host(report: Report, host: impl Host) -> Self {
        Self { dashboard: Dashboard::new(report, host), size: (80, 24) }
    }

    /// Presses each key, with `\n` for Enter and `\x1b` for Esc, and gives the screen after the last.
    pub fn press(&mut self, keys: &str) -> String {
        for key in keys.chars() {
            self.send(&Event::Key(match key {
                '\n' => KeyCode::Enter.into(),
                '\x1b' => KeyCode::Esc.into(),
                key => KeyCode::Char(key).into(),
            }));
        }
        self.screen()
    }

    /// Clicks on the first place that shows this text.
    pub fn click(&mut self, text: &str) -> String {
        let screen = self.screen();
        let place = |(line, row): (&str, u16)| Some((line[..line.find(text)?].chars().count() as u16, row));
        let (column, row) = screen.lines().zip(0..).find_map(place).unwrap();
        let kind = MouseEventKind::Down(MouseButton::Left);
        self.send(&Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
        self.screen()
    }

    fn send(&mut self, event: &Event) {
        self.screen();
        self.dashboard.handle(event);
        self.dashboard.finish_work();
    }

    fn screen(&mut self) -> String {
        let mut buffer = Buffer::empty(Rect::new(0, 0, self.size.0, self.size.1));
        self.dashboard.draw(&mut buffer);
        let line =
            |cells: &[ratatui::buffer::Cell]| cells.iter().map(|cell| cell.symbol()).collect::<String>();
        let lines = buffer.content.chunks(self.size.0.max(1).into()).map(line);
        lines.map(|line| line.trim_end().to_owned() + "\n").collect()
    }
}

#[track_caller]
pub fn assert_shows(screen: &str, texts: &[&str]) {
    for text in texts {
        assert!(screen.contains(text), "{text:?} is not in:\n{screen}");
    }
}
