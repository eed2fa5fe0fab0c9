//! Which tests a pattern names.

use std::collections::BTreeMap;

use firstfault_engine::classify::test_function;

use crate::history::record::{Dictionary, TestId};

/// The tests that match, each with the numbers of its parameters. A pattern that reaches into those keeps them apart.
///
/// A pattern is a part of a name, in any case, in which `*` stands for any text. A test that it names in full
/// shuts out those whose names only start or end like it.
pub(super) fn matches<'a>(pattern: &str, tests: &'a Dictionary) -> BTreeMap<&'a str, Vec<TestId>> {
    let parts: Vec<_> = pattern.split('*').map(str::to_lowercase).collect();
    let has_parts = |name: &str| {
        let name = name.to_lowercase();
        parts.iter().try_fold(name.as_str(), |rest, part| Some(rest.split_once(part.as_str())?.1)).is_some()
    };
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for (id, name) in (0..).zip(tests.names()).filter(|(_, name)| has_parts(name)) {
        let function = test_function(name);
        found.entry(if has_parts(function) { function } else { name }).or_default().push(id);
    }
    let is_whole = |name: &str| {
        name.strip_suffix(pattern)
            .is_some_and(|start| start.is_empty() || start.ends_with([':', '.', '/', ' ']))
    };
    if found.keys().any(|name| is_whole(name)) {
        found.retain(|name, _| is_whole(name));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_name_beats_a_part_of_one() {
        let mut tests = Dictionary::default();
        for name in ["a.py::test_sum[1]", "a.py::test_sum[2]", "a.py::test_sum_all", "b.py::test_copy"] {
            tests.add(name);
        }
        let found = |pattern| matches(pattern, &tests).into_iter().collect::<Vec<_>>();
        assert_eq!(found("test_sum"), [("a.py::test_sum", vec![0, 1])]);
        assert_eq!(found("test_sum[2]"), [("a.py::test_sum[2]", vec![1])]);
        assert_eq!(found("SUM"), [("a.py::test_sum", vec![0, 1]), ("a.py::test_sum_all", vec![2])]);
        assert_eq!(found("b.py*cop"), [("b.py::test_copy", vec![3])]);
        assert_eq!(found("copy*b.py"), []);
    }
}
