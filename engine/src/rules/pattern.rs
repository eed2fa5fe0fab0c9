//! A rule's regular expression.
//!
//! A pattern sees few lines, so compiling it costs more than running it. It is therefore compiled on first use,
//! and to a lazy DFA alone: the regex crate would build several engines, and a reversed automaton.

use std::{fmt::Display, sync::OnceLock};

use regex_automata::{
    Input,
    hybrid::dfa::{Cache, DFA},
    nfa::thompson::{NFA, WhichCaptures, pikevm::PikeVM},
    util::{pool::Pool, syntax},
};
use serde::Deserialize;

/// The regex crate's limit.
const NFA_BYTES: usize = 10 << 20;

#[derive(Debug, Deserialize)]
#[serde(from = "Alternatives")]
pub(super) struct Pattern {
    pub source: String,
    compiled: OnceLock<Result<Box<Compiled>, String>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a regular expression, or a list of them")]
enum Alternatives {
    One(String),
    Any(Vec<String>),
}

impl From<Alternatives> for Pattern {
    fn from(alternatives: Alternatives) -> Self {
        let source = match alternatives {
            Alternatives::One(source) => source,
            Alternatives::Any(all) => {
                all.iter().map(|one| format!("(?:{one})")).collect::<Vec<_>>().join("|")
            }
        };
        Self { source, compiled: OnceLock::new() }
    }
}

impl Pattern {
    /// What is wrong with it, if it does not compile.
    pub fn fault(&self) -> Option<&String> {
        self.compiled().as_ref().err()
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.compiled().as_ref().is_ok_and(|compiled| compiled.is_match(text))
    }

    fn compiled(&self) -> &Result<Box<Compiled>, String> {
        // Unicode's `\w` and `\b` take ten times as long to compile, so only patterns that need them get them.
        let compile = |unicode| Compiled::new(&self.source, unicode).map(Box::new);
        self.compiled.get_or_init(|| compile(false).or_else(|_| compile(true)))
    }
}

#[derive(Debug)]
struct Compiled {
    dfa: DFA,
    /// One for each thread, made when it is first needed.
    caches: Pool<Option<Cache>>,
}

impl Compiled {
    fn new(source: &str, unicode: bool) -> Result<Self, String> {
        let parsed = syntax::parse_with(source, &syntax::Config::new().unicode(unicode).utf8(false));
        let config =
            NFA::config().which_captures(WhichCaptures::Implicit).utf8(false).nfa_size_limit(Some(NFA_BYTES));
        let nfa =
            NFA::compiler().configure(config).build_from_hir(&parsed.map_err(|error| regex_fault(&error))?);
        let config = DFA::config().unicode_word_boundary(true).skip_cache_capacity_check(true);
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa.map_err(|error| error.to_string())?);
        Ok(Self { dfa: dfa.map_err(|error| error.to_string())?, caches: Pool::new(|| None) })
    }

    fn is_match(&self, text: &str) -> bool {
        let mut cache = self.caches.get();
        let cache = cache.get_or_insert_with(|| self.dfa.create_cache());
        match self.dfa.try_search_fwd(cache, &Input::new(text).earliest(true)) {
            Ok(found) => found.is_some(),
            // A DFA cannot tell a Unicode word's boundary outside ASCII.
            Err(_) => PikeVM::new_from_nfa(self.dfa.get_nfa().clone())
                .is_ok_and(|machine| machine.is_match(&mut machine.create_cache(), text)),
        }
    }
}

/// What is wrong with a pattern, in one line. The error's other lines draw the pattern.
pub(crate) fn regex_fault(error: &dyn Display) -> String {
    error.to_string().lines().last().unwrap_or_default().replace("error: ", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_s_boundary_is_found_in_any_script() {
        let pattern = Pattern::from(Alternatives::One(r"\b[éè]chec\b".into()));
        assert!(pattern.is_match("un échec fatal"));
        assert!(!pattern.is_match("des échecs"));
    }
}
