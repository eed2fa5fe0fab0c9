//! Which key does what.

use ratatui::{
    crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind},
    layout::Position,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// Down by this many lines, or up if negative.
    Lines(isize),
    Pages(isize),
    /// Right by this many steps, or left if negative.
    Sideways(isize),
    Open,
    Back,
    Details,
    Match(isize),
    Event(isize),
    Cause,
    Wrap,
    Group,
    Click(Position),
    Tab(usize),
    NextTab(isize),
    Query,
    Help,
    Browse,
    Ask(Topic),
    CopyBrief,
    Copy,
    Refresh,
    Probe,
    Suspend,
    Quit,
}

/// What is asked about the selected failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Topic {
    Test,
    Diff,
    Search,
    Brief,
}

/// Further than any list is long.
const END: isize = isize::MAX / 1024;

pub(super) const HELP: &[(&str, &str)] = &[
    ("↑ ↓  k j", "move; PgUp PgDn or ctrl-u ctrl-d by a page; g G to the ends"),
    ("← →  h l", "other run, other job, or scroll the log; H L by ten; 0 $ to the ends"),
    ("enter", "open the job, and then its log at the selected line"),
    ("esc", "go back, or clear the filter"),
    ("1-5  tab", "families, matrix, jobs, xfails, health"),
    ("space", "everything about the selected family or job"),
    ("t d s", "its test's record; what changed; search all logs for its error"),
    ("b y Y", "show its brief; copy that; copy only the family, as Markdown"),
    ("/", "filter the list, or search the log"),
    ("n N", "next and previous match in the log, or failure in the matrix's row"),
    ("] [", "next and previous event in the log; c returns to where it opened"),
    ("w", "wrap the log's long lines, or not"),
    ("a", "group the matrix by the next axis, or show all of an answer"),
    ("o", "open the job in the browser"),
    ("r", "refresh in the background"),
    ("p", "run `probe confirm` on the family, if this machine has a GPU"),
    ("q  ctrl-c", "quit"),
    ("mouse", "click to select, again to open; the wheel scrolls; shift selects text"),
];

pub(super) fn of_key(key: KeyEvent) -> Option<Action> {
    use Action::*;
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        return match key.code {
            KeyCode::Char('c') => Some(Quit),
            KeyCode::Char('z') => Some(Suspend),
            KeyCode::Char('d' | 'f') => Some(Pages(1)),
            KeyCode::Char('u' | 'b') => Some(Pages(-1)),
            _ => None,
        };
    }
    Some(match key.code {
        KeyCode::Down | KeyCode::Char('j') => Lines(1),
        KeyCode::Up | KeyCode::Char('k') => Lines(-1),
        KeyCode::End | KeyCode::Char('G') => Lines(END),
        KeyCode::Home | KeyCode::Char('g') => Lines(-END),
        KeyCode::PageDown => Pages(1),
        KeyCode::PageUp => Pages(-1),
        KeyCode::Right | KeyCode::Char('l') => Sideways(1),
        KeyCode::Left | KeyCode::Char('h') => Sideways(-1),
        KeyCode::Char('L') => Sideways(10),
        KeyCode::Char('H') => Sideways(-10),
        KeyCode::Char('$') => Sideways(END),
        KeyCode::Char('0') => Sideways(-END),
        KeyCode::Enter => Open,
        KeyCode::Esc | KeyCode::Backspace => Back,
        KeyCode::Tab => NextTab(1),
        KeyCode::BackTab => NextTab(-1),
        KeyCode::Char(digit @ '1'..='5') => Tab(digit as usize - '1' as usize),
        KeyCode::Char(' ') => Details,
        KeyCode::Char('n') => Match(1),
        KeyCode::Char('N') => Match(-1),
        KeyCode::Char(']') => Event(1),
        KeyCode::Char('[') => Event(-1),
        KeyCode::Char('c') => Cause,
        KeyCode::Char('w') => Wrap,
        KeyCode::Char('a') => Group,
        KeyCode::Char('/') => Query,
        KeyCode::Char('?') | KeyCode::F(1) => Help,
        KeyCode::Char('o') => Browse,
        KeyCode::Char('t') => Ask(Topic::Test),
        KeyCode::Char('d') => Ask(Topic::Diff),
        KeyCode::Char('s') => Ask(Topic::Search),
        KeyCode::Char('b') => Ask(Topic::Brief),
        KeyCode::Char('y') => CopyBrief,
        KeyCode::Char('Y') => Copy,
        KeyCode::Char('r') => Refresh,
        KeyCode::Char('p') => Probe,
        KeyCode::Char('q') => Quit,
        _ => return None,
    })
}

pub(super) fn of_mouse(mouse: MouseEvent) -> Option<Action> {
    Some(match mouse.kind {
        MouseEventKind::Down(MouseButton::Left) => Action::Click(Position::new(mouse.column, mouse.row)),
        MouseEventKind::Down(MouseButton::Right) => Action::Back,
        MouseEventKind::ScrollDown => Action::Lines(1),
        MouseEventKind::ScrollUp => Action::Lines(-1),
        MouseEventKind::ScrollRight => Action::Sideways(1),
        MouseEventKind::ScrollLeft => Action::Sideways(-1),
        _ => return None,
    })
}
