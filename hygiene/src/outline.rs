//! What a module defines, imports and calls, without its syntax tree.

use std::{collections::BTreeSet, ops::RangeInclusive};

/// A function or a method. Functions inside it count as part of it.
#[derive(Clone, Default)]
pub struct Function {
    pub name: String,
    /// The classes around it, outermost first.
    pub classes: Vec<String>,
    /// Its lines, decorators included.
    pub lines: Option<RangeInclusive<u64>>,
    /// The names of its decorators, and of the marks that it has from its classes and its module.
    pub marks: Vec<String>,
    pub fixture: Option<Fixture>,
    /// The fixtures that it asks for.
    pub requests: Vec<String>,
    /// What it calls, as written: `helper`, `self.helper`, `module.helper`.
    pub callees: BTreeSet<String>,
}

#[derive(Clone)]
pub struct Fixture {
    pub name: String,
    pub autouse: bool,
    /// Whether it lasts for the whole session.
    pub is_session: bool,
}

/// One name that an import binds.
#[derive(Clone)]
pub struct Import {
    /// The name, or `*`.
    pub alias: String,
    /// What it stands for, with any leading dots: `..helpers.memory.make_pool`. For `*`, the module.
    pub target: String,
}

impl Function {
    pub fn is_test(&self) -> bool {
        self.fixture.is_none() && self.name.starts_with("test")
    }

    pub fn is_set_up(&self) -> bool {
        self.fixture.is_some() || self.name.to_ascii_lowercase().starts_with("setup")
    }

    pub fn is_teardown(&self) -> bool {
        self.name.to_ascii_lowercase().starts_with("teardown")
    }

    /// Whether it is the target of a call written as `callee`, in its own module.
    pub fn answers_to(&self, callee: &str) -> bool {
        match (callee.split_once('.'), self.classes.last()) {
            (None, None) => callee == self.name,
            (None, Some(class)) => callee == class && matches!(&*self.name, "__init__" | "__enter__"),
            (Some((owner, method)), Some(class)) => {
                method == self.name && ["self", "cls", class].contains(&owner)
            }
            (Some(_), None) => false,
        }
    }

    /// Whether `user`, in the same module or below this `conftest.py`, runs it without calling it.
    pub fn serves(&self, user: &Self) -> bool {
        let name = self.name.to_ascii_lowercase();
        let is_used = match &self.fixture {
            Some(fixture) => fixture.autouse || user.requests.contains(&fixture.name),
            None => ["setup", "teardown"].iter().filter_map(|hook| name.strip_prefix(hook)).any(|level| {
                matches!(level.trim_start_matches('_'), "" | "method" | "function" | "class" | "module")
            }),
        };
        is_used && user.classes.starts_with(&self.classes)
    }
}
