//! Finds a module's functions and assignments by name, so that no rule walks them all for each function.

use std::collections::HashMap;

use crate::{
    outline::Function,
    scope::{Assignment, Scope, is_attribute},
    syntax::Node,
};

/// Each lookup gives the few that may fit, in source order. Functions are positions in the module's scopes.
#[derive(Default)]
pub struct Index<'a> {
    by_called_name: HashMap<String, Vec<usize>>,
    /// Fixtures by their classes and name. Those that run unasked, and set-ups and teardowns, have no name.
    servers: HashMap<(Vec<String>, Option<String>), Vec<usize>>,
    globals: HashMap<&'a str, Vec<Assignment<'a>>>,
    attributes: HashMap<Vec<String>, HashMap<&'a str, Vec<Assignment<'a>>>>,
}

/// `size` for `size`, `options.size` and `options["size"]`.
pub fn key(target: Node<'_>) -> &str {
    target.field("subscript").unwrap_or(target).last_name()
}

impl<'a> Index<'a> {
    pub fn new(scopes: &[Scope<'a>]) -> Self {
        let mut index = Self::default();
        for (at, Scope { function, assignments, .. }) in scopes.iter().enumerate() {
            index.add_function(at, function);
            for &assignment in assignments {
                let name = key(assignment.target);
                if at == 0 {
                    index.globals.entry(name).or_default().push(assignment);
                }
                if is_attribute(assignment.target.text()) {
                    let of_class = index.attributes.entry(function.classes.clone()).or_default();
                    of_class.entry(name).or_default().push(assignment);
                }
            }
        }
        index
    }

    fn add_function(&mut self, at: usize, function: &Function) {
        let class = function.classes.last().filter(|class| function.answers_to(class));
        for name in class.into_iter().chain([&function.name]) {
            self.by_called_name.entry(name.clone()).or_default().push(at);
        }
        if function.is_set_up() || function.is_teardown() {
            let name = function.fixture.as_ref().filter(|it| !it.autouse).map(|it| it.name.clone());
            self.servers.entry((function.classes.clone(), name)).or_default().push(at);
        }
    }

    pub fn callable_as(&self, callee: &str) -> &[usize] {
        let name = callee.rsplit('.').next().unwrap_or(callee);
        self.by_called_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn serving(&self, user: &Function) -> Vec<usize> {
        let mut found: Vec<usize> = Vec::new();
        for depth in 0..=user.classes.len() {
            for name in user.requests.iter().cloned().map(Some).chain([None]) {
                found.extend(self.servers.get(&(user.classes[..depth].to_vec(), name)).into_iter().flatten());
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The module's own assignments with this [`key`].
    pub fn globals(&self, key: &str) -> &[Assignment<'a>] {
        self.globals.get(key).map_or(&[], Vec::as_slice)
    }

    /// Those to `self` or `cls`, in the methods of one class.
    pub fn attributes(&self, classes: &[String], key: &str) -> &[Assignment<'a>] {
        self.attributes.get(classes).and_then(|of_class| of_class.get(key)).map_or(&[], Vec::as_slice)
    }
}

#[cfg(test)]
mod tests {
    use crate::{module::Module, syntax::Parsed};

    #[test]
    fn a_lookup_gives_no_more_in_a_large_module_than_in_a_small_one() {
        let unit = "size_N = 1\n@fixture\ndef pool_N(): pass\nclass TestN:\n  def setup_method(self): self.n = 1\n  \
                    def test_N(self, pool_N): pass\n";
        for count in [1, 300] {
            let source: String = (0..count).map(|number| unit.replace('N', &number.to_string())).collect();
            let parsed = Parsed::new(&source).unwrap();
            let Module { index, scopes, .. } = Module::new(&parsed);
            let test = &scopes[3].function;
            assert_eq!((index.callable_as("self.test_0"), index.serving(test)), (&[3][..], vec![1, 2]));
            assert_eq!((index.globals("size_0").len(), index.attributes(&test.classes, "n").len()), (1, 1));
        }
    }
}
