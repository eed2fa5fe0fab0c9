//! Splits a job's name into the axes of its platform row.

mod axes;

use std::collections::BTreeMap;

use firstfault_report::Axis;
use regex::Regex;
use serde::Deserialize;

/// A job's place in the matrix.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    /// The same for every job of the row, across CUDA version bumps and changes in naming.
    pub id: String,
    /// Its coordinates.
    pub axes: Vec<Axis>,
}

/// A user's pattern for job names. Each named group is an axis.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RowPattern {
    pattern: String,
    /// A job name that it must match.
    example: String,
}

/// Why a row pattern cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum RowError {
    /// It does not compile.
    #[error("`pattern` is not a regular expression: {0}")]
    Pattern(String),
    /// It has no axis.
    #[error("`pattern` needs a named group for each axis, such as (?<gpu>\\w+)")]
    NoAxis,
    /// The example does not match.
    #[error("it does not match its own `example`")]
    Example,
}

/// A user's patterns for job names, which are tried before the built-in ones.
#[derive(Clone, Debug, Default)]
pub struct RowPatterns(Vec<Regex>);

impl RowPatterns {
    /// Adds a pattern, after the others.
    pub fn add(&mut self, RowPattern { pattern, example }: &RowPattern) -> Result<(), RowError> {
        let regex =
            Regex::new(pattern).map_err(|error| RowError::Pattern(crate::rules::regex_fault(&error)))?;
        regex.capture_names().flatten().next().ok_or(RowError::NoAxis)?;
        regex.find(example).ok_or(RowError::Example)?;
        self.0.push(regex);
        Ok(())
    }

    /// Places each of a workflow's distinct job names, in order. `together` says whether two of them, by
    /// index, ever ran in the same run: names that differ only in a CUDA version are one row unless they did.
    pub fn place(&self, names: &[&str], together: impl Fn(usize, usize) -> bool) -> Vec<Place> {
        let mut places: Vec<_> =
            names.iter().map(|name| Place { id: String::new(), axes: self.axes(name) }).collect();
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for (index, place) in places.iter().enumerate() {
            alike.entry(identity(&place.axes)).or_default().push(index);
        }
        for (identity, mut members) in alike {
            // Newest first, since it is the newest version that a bump replaces.
            members.sort_by_cached_key(|&index| std::cmp::Reverse(cuda_version(&places[index].axes)));
            let mut rows: Vec<Vec<usize>> = Vec::new();
            for index in members {
                match rows.iter_mut().rev().find(|row| row.iter().all(|&other| !together(index, other))) {
                    Some(row) => row.push(index),
                    None => rows.push(vec![index]),
                }
            }
            for (rank, row) in rows.iter().enumerate() {
                let id = if rank == 0 { identity.clone() } else { format!("{identity} #{}", rank + 1) };
                row.iter().for_each(|&index| places[index].id.clone_from(&id));
            }
        }
        places
    }

    fn axes(&self, name: &str) -> Vec<Axis> {
        let own = self.0.iter().find_map(|regex| {
            let captures = regex.captures(name)?;
            let axis = |axis: &str| {
                Some(Axis { axis: axis.to_owned(), value: captures.name(axis)?.as_str().to_owned() })
            };
            let mut axes: Vec<_> = regex.capture_names().flatten().filter_map(axis).collect();
            // Two jobs with the same matrix are still two rows.
            if axes.iter().all(|axis| axis.axis != "job") {
                axes.splice(..0, axes::split(name).into_iter().filter(|axis| axis.axis == "job"));
            }
            Some(axes)
        });
        own.unwrap_or_else(|| axes::split(name))
    }
}

/// A row's values, without the CUDA version and what is only derived from the others.
fn identity(axes: &[Axis]) -> String {
    let telling = axes.iter().filter(|axis| !matches!(axis.axis.as_str(), "cuda" | "free_threaded"));
    let value = |axis: &Axis| if axis.axis == "gpu" { axis.value.to_lowercase() } else { axis.value.clone() };
    telling.map(value).collect::<Vec<_>>().join(", ")
}

fn cuda_version(axes: &[Axis]) -> Vec<u32> {
    let version = axes.iter().filter(|axis| axis.axis == "cuda").flat_map(|axis| axis.value.split('.'));
    version.map(|part| part.parse().unwrap_or(0)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(names: &[&str], together: &[(usize, usize)]) -> Vec<String> {
        let together = |a, b| together.contains(&(a, b)) || together.contains(&(b, a));
        RowPatterns::default().place(names, together).into_iter().map(|place| place.id).collect()
    }

    #[test]
    fn a_row_survives_a_cuda_bump_and_a_new_generation_of_names() {
        let names = [
            "Test win-64 / py3.14, 13.1.0, wheels, h100 (MCDM)",
            "Test win-64 / Python 3.14, CUDA 13.2.1 (wheels), GPU H100 (MCDM)",
        ];
        assert_eq!(ids(&names, &[]), ["Test, win, 64, 3.14, wheels, h100, MCDM"; 2]);
    }

    #[test]
    fn versions_that_run_side_by_side_are_two_rows_and_a_bump_continues_the_newer() {
        let names = ["t (cuda12.9, l4)", "t (cuda13.0, l4)", "t (cuda13.1, l4)"];
        assert_eq!(ids(&names, &[(0, 1), (0, 2)]), ["t, l4 #2", "t, l4", "t, l4"]);
    }

    #[test]
    fn a_user_s_pattern_names_the_axes() {
        let mut patterns = RowPatterns::default();
        let pattern = |pattern: &str| RowPattern { pattern: pattern.into(), example: "test (va40)".into() };
        patterns.add(&pattern(r"\((?<budget>va\d+)")).unwrap();
        let axes = patterns.axes("test (va47)");
        assert_eq!(
            axes.iter().map(|it| (&*it.axis, &*it.value)).collect::<Vec<_>>(),
            [("job", "test"), ("budget", "va47")]
        );
        assert!(matches!(patterns.add(&pattern("va")), Err(RowError::NoAxis)));
        assert!(matches!(patterns.add(&pattern("(?<a>x{9})")), Err(RowError::Example)));
    }
}
