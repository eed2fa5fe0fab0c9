//! A function, or the code outside any, with its calls and assignments.

use std::iter;

use crate::{outline::Function, syntax::Node};

pub struct Scope<'a> {
    pub function: Function,
    /// The definition, without its decorators.
    pub node: Node<'a>,
    /// Each with the last name of what it calls.
    pub calls: Vec<(&'a str, Node<'a>)>,
    pub assignments: Vec<Assignment<'a>>,
}

#[derive(Clone, Copy)]
pub struct Assignment<'a> {
    pub target: Node<'a>,
    pub value: Node<'a>,
}

/// Whether a name outlives its method.
pub fn is_attribute(name: &str) -> bool {
    name.starts_with("self.") || name.starts_with("cls.")
}

impl<'a> Scope<'a> {
    pub(super) fn new(function: Function, node: Node<'a>) -> Self {
        Self { function, node, calls: Vec::new(), assignments: Vec::new() }
    }

    pub(super) fn note_call(&mut self, call: Node<'a>) {
        let callee = call.field_text("function");
        if callee.chars().all(|character| character.is_alphanumeric() || "_.".contains(character)) {
            self.function.callees.insert(callee.to_owned());
        }
        if callee.ends_with(".getfixturevalue") {
            self.function.requests.extend(call.positional(0).map(|name| name.last_name().to_owned()));
        }
        self.calls.push((callee.rsplit('.').next().unwrap_or(callee).trim_start(), call));
    }

    pub(super) fn note_assignment(&mut self, target: Option<Node<'a>>, value: Option<Node<'a>>) {
        let Some((target, value)) = target.zip(value) else { return };
        if target.kind().contains("pattern") && matches!(value.kind(), "expression_list" | "tuple" | "list") {
            let pairs = iter::zip(target.children(), value.children());
            self.assignments.extend(pairs.map(|(target, value)| Assignment { target, value }));
        } else {
            self.assignments.push(Assignment { target, value });
        }
    }
}
