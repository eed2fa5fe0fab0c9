//! The rules, one to a file, and the comments that silence them.

mod cap;
mod close;
mod default_pool;
mod flow;
mod holders;
mod marker;
mod setting;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashSet},
    iter,
    path::Path,
};

use crate::{
    Config, Finding, Rule,
    module::{Module, Scope},
    syntax::Node,
};

/// A rule's findings in one scope: where each is, and its message.
type Found<'a> = Vec<(Node<'a>, String)>;
type Check = for<'a> fn(&Context<'_, 'a>) -> Found<'a>;

/// Each check, with its rule and any name of its own. The list of rules is released, and so cannot grow.
const CHECKS: [(Rule, Option<&str>, Check); 6] = [
    (Rule::UncappedPool, None, cap::check),
    (Rule::UnclosedPool, None, close::check),
    (Rule::UnmarkedPool, None, marker::check),
    (Rule::DefaultPool, None, default_pool::check),
    (Rule::MemoryFraction, None, setting::check_fraction),
    (Rule::MemoryFraction, Some("unrestored-setting"), setting::check_others),
];

/// Whether any name that a rule looks for is in this source. Most files need no more than parsing.
pub fn could_apply(source: &str, config: &Config) -> bool {
    let pools = config.pools.keys().chain(config.uncappable_pools.keys());
    let names = pools.chain(&config.options).chain(&config.uncappable_options).map(String::as_str);
    names.chain(cap::WORDS).chain(setting::words()).any(|name| source.contains(name))
}

/// A module's findings, by line. Those of the marker rule are included whether or not the project uses it.
pub fn check(module: &Module, path: &Path, config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();
    for scope in &module.scopes {
        for (rule, name, check) in CHECKS.into_iter().filter(|(rule, ..)| !config.ignore.contains(rule)) {
            let name = name.unwrap_or(rule.name());
            let found = check(&Context { module, scope, path, config }).into_iter();
            let finding = |(node, message): (Node, _)| Finding {
                file: path.to_owned(),
                line: node.line(),
                rule,
                message,
                name,
            };
            findings.extend(found.filter(|&(node, _)| !is_silenced(module, node, rule, name)).map(finding));
        }
    }
    findings.sort();
    findings.dedup();
    findings
}

/// Looks for the rule's comment on the lines of a call, or in the comment lines above it or its statement.
fn is_silenced(module: &Module, node: Node, rule: Rule, name: &str) -> bool {
    let is_argument = |outer: &Node| matches!(outer.kind(), "argument_list" | "keyword_argument" | "call");
    let call = node.ancestors().take_while(is_argument).last().unwrap_or(node);
    let statement = node
        .ancestors()
        .find(|outer| outer.kind().ends_with("_statement") || outer.kind() == "decorated_definition");
    let above = |node: Node| {
        (1..node.line()).rev().map_while(|line| module.comments.get(&line).filter(|it| it.starts_its_line()))
    };
    let beside = module.comments.range(call.line()..=call.last_line()).map(|(_, comment)| comment);
    let mut comments = beside.chain(above(call)).chain(statement.into_iter().flat_map(above));
    // A pool that is uncapped on purpose is one whose creation is meant to fail, so there is nothing to close.
    let also = if rule == Rule::UnclosedPool { Rule::UncappedPool } else { rule };
    comments
        .any(|comment| [name, also.name()].iter().any(|name| comment.text().contains(&format!("{name}-ok"))))
}

/// The scope that a rule is looking at.
#[derive(Clone, Copy)]
struct Context<'m, 'a> {
    module: &'m Module<'a>,
    scope: &'m Scope<'a>,
    path: &'m Path,
    config: &'m Config,
}

impl<'m, 'a> Context<'m, 'a> {
    /// Its calls, each with the name of what it calls.
    fn calls(self) -> impl Iterator<Item = (&'m str, Node<'a>)> {
        self.scope.calls.iter().map(move |&(name, call)| (self.module.original(name), call))
    }

    /// Its calls that make one of `pools`, by giving it options. Each comes with its name and those options.
    fn pools(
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
    fn all(self) -> impl Iterator<Item = Self> {
        self.module.scopes.iter().map(move |scope| Self { scope, ..self })
    }

    fn at(self, position: usize) -> Self {
        Self { scope: &self.module.scopes[position], ..self }
    }

    /// The scope that a node is in.
    fn around(self, node: Node<'a>) -> Self {
        let last_begun = self.module.scopes[1..].partition_point(|it| it.node.start() <= node.start());
        [last_begun, 0]
            .into_iter()
            .map(|it| self.at(it))
            .find(|it| it.scope.node.contains(node))
            .unwrap_or(self)
    }

    /// The module's functions that a call written so can run.
    fn called_as(self, callee: &'m str) -> impl Iterator<Item = Self> {
        let named = self.module.index.callable_as(callee).iter().map(move |&it| self.at(it));
        named.filter(move |other| other.scope.function.answers_to(callee))
    }

    /// This scope, and the module's functions that it calls, however indirectly.
    fn with_helpers(self) -> Vec<Self> {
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
    fn supporters(self) -> impl Iterator<Item = Self> {
        let near = self.module.index.serving(&self.scope.function).into_iter().map(move |it| self.at(it));
        let serving = near.filter(move |other| other.scope.function.serves(&self.scope.function));
        let reached = iter::once(self).chain(serving).flat_map(Self::with_helpers);
        reached.filter(move |other| !std::ptr::eq(other.scope, self.scope))
    }
}
