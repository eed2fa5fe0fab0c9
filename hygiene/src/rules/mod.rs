//! The rules, one to a file, and the comments that silence them.

mod cap;
mod close;
mod context;
mod default_pool;
mod flow;
mod holders;
mod marker;
mod setting;
#[cfg(test)]
mod tests;

use std::path::Path;

use self::context::{Context, Found};
use crate::{Config, Finding, Rule, module::Module, syntax::Node};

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
