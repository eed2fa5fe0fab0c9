//! What the dashboard asks of every screen.

use std::sync::Arc;

use ratatui::layout::Rect;

use super::subject::{Focus, Subject};
use crate::{
    description::overview,
    phrase::{Phrase, plain},
    tui::{canvas::Canvas, keys::Action, model::Model, work::Workers},
};

/// A key, and what it does.
pub(in crate::tui) type Hint = (&'static str, &'static str);

pub(in crate::tui) trait Screen {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect);

    fn act(&mut self, action: Action) -> Option<Effect>;

    /// Its keys, the most useful first.
    fn hints(&self) -> &'static [Hint];

    /// What is selected.
    fn subject(&self) -> Option<Subject>;

    /// The test and the error that are selected, on a screen that has several of one job's.
    fn focus(&self) -> Option<Focus> {
        None
    }

    /// Starts whatever slow work it needs, once it has been opened.
    fn start(&self, _workers: &mut Workers) {}

    /// Follows what is typed after `/`.
    fn set_query(&mut self, _query: &str) {}

    /// Moves a tab to a newer report, keeping the selection where it can.
    fn reload(&mut self, _model: &Arc<Model>, _query: &str) {}

    /// Whether its query is something to find, and not a filter.
    fn searches(&self) -> bool {
        false
    }

    /// Whether it is only text to read, which the key that opened it also closes.
    fn is_pager(&self) -> bool {
        false
    }
}

/// What a screen asks for in answer to a key.
pub(in crate::tui) enum Effect {
    Open(Box<dyn Screen>),
    Say(String),
}

/// Why a list is empty: there is no data, the filter hides it all, or else `otherwise`.
pub(super) fn why_empty(model: &Model, has_unfiltered: bool, otherwise: &str) -> Phrase {
    plain(match () {
        () if model.report.jobs.is_empty() => overview::nothing_found(&model.report),
        () if has_unfiltered => "Nothing matches the filter. Press esc to clear it.",
        () => otherwise,
    })
}
