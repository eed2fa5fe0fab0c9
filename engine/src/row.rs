//! Splits a job's name into the axes of its platform row.

use firstfault_report::Axis;

/// A job's place in the matrix.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    /// The same for every job of the row, across CUDA version bumps and changes in naming.
    pub id: String,
    /// Its coordinates.
    pub axes: Vec<Axis>,
}

/// A user's patterns for job names, which are tried before the built-in ones.
#[derive(Clone, Debug, Default)]
pub struct RowPatterns {}

impl RowPatterns {
    /// Places each of a workflow's distinct job names, in order. `together` says whether two of them, by
    /// index, ever ran in the same run: names that differ only in a CUDA version are one row unless they did.
    pub fn place(&self, names: &[&str], _together: impl Fn(usize, usize) -> bool) -> Vec<Place> {
        names.iter().map(|name| Place { id: (*name).to_owned(), axes: Vec::new() }).collect()
    }
}
