//! Words what the rest of `classify` has found. Nothing here decides anything.

mod advice;
mod explanation;
mod note;
mod verdict;

pub(super) use self::{explanation::explanation, note::note, verdict::verdict};
