//! The screens. Each draws itself, acts on its own keys and lists them for the key bar.

mod answer;
mod entry;
mod families;
mod job;
mod jobs;
mod log;
mod matrix;
mod pager;
mod question;
mod screen;
mod session;
mod subject;
mod xfails;

use std::sync::Arc;

pub(super) use self::{
    answer::AnswerScreen,
    pager::{details, help},
    screen::{Effect, Hint, Screen},
    subject::{Focus, Subject},
};
use super::model::Model;

pub(super) fn tabs(model: &Arc<Model>) -> [Box<dyn Screen>; 5] {
    [
        Box::new(families::Families::new(model)),
        Box::new(matrix::Matrix::new(model)),
        Box::new(jobs::Jobs::new(model)),
        Box::new(xfails::Xfails::new(model)),
        Box::new(AnswerScreen::health(model)),
    ]
}
