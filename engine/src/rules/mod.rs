//! Error spellings, and the search for them.

/// The default rules, with a user's own.
#[derive(Debug, Default)]
pub struct Rules {}

impl Rules {
    /// The default rules.
    pub fn builtin() -> Self {
        Self {}
    }

    /// Changes whenever the rules or the parser do. Facts cached under another value are stale.
    pub fn fingerprint(&self) -> u64 {
        crate::log::PARSER_VERSION.into()
    }
}
