//! Grouped sums, counts and numberings.

use std::{cmp::Reverse, collections::BTreeMap, hash::Hash};

use polars::prelude::{Column, DataFrame, PolarsResult};
use rustc_hash::FxHashMap;

/// Sums each record's values by its key, which must be below `keys`. A key with no record has zeros.
pub(super) fn sum_by_key<const N: usize>(
    keys: usize,
    records: impl IntoIterator<Item = (u32, [f64; N])>,
) -> PolarsResult<Vec<[f64; N]>> {
    let (key, values): (Vec<_>, Vec<_>) = records.into_iter().unzip();
    let mut sums = vec![[0.0; N]; keys];
    if key.is_empty() {
        return Ok(sums);
    }
    let mut columns = vec![Column::new("key".into(), key)];
    for index in 0..N {
        let column: Vec<_> = values.iter().map(|values| values[index]).collect();
        columns.push(Column::new(format!("value{index}").into(), column));
    }
    let table = DataFrame::new(values.len(), columns)?;
    #[expect(deprecated, reason = "its successor needs polars' `lazy`, which would double the build")]
    let grouped = table.group_by(["key"])?.sum()?;
    let keys = grouped.column("key")?.u32()?;
    for (index, column) in grouped.columns().iter().skip(1).enumerate() {
        let column = column.f64()?;
        for (key, sum) in keys.into_no_null_iter().zip(column.into_no_null_iter()) {
            sums[key as usize][index] = sum;
        }
    }
    Ok(sums)
}

/// The values, commonest first and otherwise in their own order, with their counts.
pub(super) fn commonest<T: Ord>(values: impl IntoIterator<Item = T>) -> Vec<(T, u32)> {
    let mut counts = BTreeMap::new();
    for value in values {
        *counts.entry(value).or_insert(0) += 1;
    }
    let mut counted: Vec<_> = counts.into_iter().collect();
    counted.sort_by_key(|&(_, count)| Reverse(count));
    counted
}

/// Numbers values in the order in which they are first seen.
pub(super) struct Numbers<T>(FxHashMap<T, u32>);

impl<T> Default for Numbers<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T: Eq + Hash> Numbers<T> {
    pub(super) fn of(&mut self, value: T) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(value).or_insert(next)
    }

    /// The values, each at the index that is its number.
    pub(super) fn into_values(self) -> Vec<T> {
        let mut numbered: Vec<_> = self.0.into_iter().collect();
        numbered.sort_unstable_by_key(|&(_, number)| number);
        numbered.into_iter().map(|(value, _)| value).collect()
    }
}
