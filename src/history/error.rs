//! What can go wrong with a history.

/// What can go wrong with a history. Each message is complete in itself.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no family's id starts with {0:?}; `firstfault report` lists them")]
    NoSuchFamily(String),
    #[error("several families' ids start with {0:?}; give more of the id")]
    AmbiguousFamily(String),
    #[error(transparent)]
    Table(#[from] polars::error::PolarsError),
    #[error(transparent)]
    Csv(#[from] csv::Error),
}
