//! Error spellings, and the search for them.

mod calls;
mod evidence;
mod hit;
mod keywords;
mod pattern;
mod rule;
mod search;
mod set;

#[cfg(test)]
pub(crate) use self::keywords::FULL_SPEED;
pub(crate) use self::{
    calls::Call,
    hit::{Cue, Hit, Listener},
    pattern::regex_fault,
};
pub use self::{
    evidence::Evidence,
    rule::{Rule, RuleError, Scope},
    set::Rules,
};
