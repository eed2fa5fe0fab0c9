//! What every rule is given, and what it gives back.

use std::{
    collections::{BTreeMap, HashSet},
    iter,
    path::Path,
};

use super::flow;
use crate::{Config, module::Module, scope::Scope, syntax::Node};

/// A rule's findings in one scope: where each is, and its message.
pub(super) type Found<'a> = Vec<(Node<'a>, String)>;

/// The scope that a rule is looking at.
#[derive(Clone, Copy)]
pub(super) struct Context<'m, 'a> {
    pub(super) module: &'m Module<'a>,
    pub(super) scope: &'m Scope<'a>,
    pub(super) path: &'m Path,
    pub(super) config: &'m Config,
}

impl<'m, 'a> Context<'m, 'a> {
    /// Its calls, each with the name of what it calls.
    pub(super) fn calls(self) -> impl Iterator<Item = (&'m str, Node<'a>)> {
        self.scope.calls.iter().map(move |&(name, call)| (self.module.original(name), call))
    }

    /// Its calls that make one of `pools`, by giving it options. Each comes with its name and those options.
    pub(super) fn pools(
        self,
        pools: &'m BTreeMap<String, usize>,
    ) -> impl Iterator<Item = (&'m str, Node<'a>, Node<'a>)> {
        self.calls().filter_map(move |(name, call)| {
            let &position = pools.get(name)?;
            let options = call
                .keyword("options")
                .or_else(|| call.keyword("config"))
                .or_else(|| call.positional(position));
            let options = options.or_else(|| call.arguments().find(|it| it.kind() == "dictionary_splat"))?;
            (options.kind() != "none" && !flow::is_meant_to_fail(call)).then_some((name, call, options))
        })
    }

    /// The module's scopes.
    pub(super) fn all(self) -> impl Iterator<Item = Self> {
        self.module.scopes.iter().map(move |scope| Self { scope, ..self })
    }

    pub(super) fn at(self, position: usize) -> Self {
        Self { scope: &self.module.scopes[position], ..self }
    }

    /// The scope that a node is in.
    pub(super) fn around(self, node: Node<'a>) -> Self {
        let last_begun = self.module.scopes[1..].partition_point(|it| it.node.start() <= node.start());
        [last_begun, 0]
            .into_iter()
            .map(|it| self.at(it))
            .find(|it| it.scope.node.contains(node))
            .unwrap_or(self)
    }

    /// The module's functions that a call written so can run.
    pub(super) fn called_as(self, callee: &'m str) -> impl Iterator<Item = Self> {
        let named = self.module.index.callable_as(callee).iter().map(move |&it| self.at(it));
        named.filter(move |other| other.scope.function.answers_to(callee))
    }

    /// This scope, and the module's functions that it calls, however indirectly.
    pub(super) fn with_helpers(self) -> Vec<Self> {
        let (mut reached, mut followed) = (vec![self], HashSet::new());
        let mut next = 0;
        while let Some(&Self { scope: caller, .. }) = reached.get(next) {
            let callees = caller.function.callees.iter().filter(|&name| followed.insert(name));
            reached.extend(callees.flat_map(|name| self.called_as(name)));
            next += 1;
        }
        reached
    }

    /// The module's functions that run for this one: its helpers, fixtures, set-up and teardown.
    pub(super) fn supporters(self) -> impl Iterator<Item = Self> {
        let near = self.module.index.serving(&self.scope.function).into_iter().map(move |it| self.at(it));
        let serving = near.filter(move |other| other.scope.function.serves(&self.scope.function));
        let reached = iter::once(self).chain(serving).flat_map(Self::with_helpers);
        reached.filter(move |other| !std::ptr::eq(other.scope, self.scope))
    }
}

/// Whether this is in a function or lambda within the scope's own, and so runs later than where it stands.
pub(super) fn is_inner(context: &Context, node: Node) -> bool {
    let is_own =
        |it: Node| context.scope.function.lines.is_some() && it.start() <= context.scope.node.start();
    node.ancestors().any(|it| matches!(it.kind(), "lambda" | "function_definition") && !is_own(it))
}

/// Whether this runs once a test is over: in a `finally`, a teardown, a finalizer or after a `yield`.
pub(super) fn is_clean_up(context: &Context, node: Node) -> bool {
    node.ancestors().any(|it| it.kind() == "finally_clause")
        || context.scope.function.is_teardown()
        || is_inner(context, node)
        || context.scope.node.descendants().any(|it| it.kind() == "yield" && it.start() < node.start())
}
