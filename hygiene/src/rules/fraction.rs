//! PyTorch's memory fraction is restored after it is set.

use super::{Context, Found};
use crate::syntax::Node;

pub(super) const SETTER: &str = "set_per_process_memory_fraction";
const GETTER: &str = "get_per_process_memory_fraction";

pub(super) fn check<'a>(context: &Context<'_, 'a>) -> Found<'a> {
    let is_undone = |setting: Node<'a>| {
        restorations(*context).any(|it| it.start() > setting.start() || is_deferred(context, it))
            || context.supporters().any(|other| restorations(other).any(|it| runs_last(&other, it)))
    };
    let message = format!(
        "{SETTER} is never undone, so it caps every later test; restore it in a finally block or a fixture"
    );
    context
        .calls()
        .filter(|&(name, call)| name == SETTER && !restores(context, call, 0) && !is_undone(call))
        .map(|(_, call)| (call, message.clone()))
        .collect()
}

/// The calls that put the fraction back, such as `setter(1.0)` and `addCleanup(setter, before)`.
fn restorations<'a>(context: Context<'_, 'a>) -> impl Iterator<Item = Node<'a>> {
    let is_restoration = move |&(name, call): &(&str, Node<'a>)| match name {
        SETTER => restores(&context, call, 0),
        _ => hands_over_setter(call) && restores(&context, call, 1),
    };
    context.calls().filter(is_restoration).map(|(_, call)| call)
}

fn hands_over_setter(call: Node) -> bool {
    call.positional(0).is_some_and(|first| first.kind() != "call" && first.last_name() == SETTER)
}

/// Whether the fraction at this position is the whole, or one that was saved, or a variable in a clean-up.
fn restores<'a>(context: &Context<'_, 'a>, call: Node<'a>, position: usize) -> bool {
    let Some(fraction) = call.keyword("fraction").or_else(|| call.positional(position)) else { return false };
    let value = context.module.value_of(context.scope, fraction);
    match value.number() {
        Some(number) => number == 1.0,
        None => value.last_name() == GETTER || call.ancestors().any(|it| it.kind() == "finally_clause"),
    }
}

/// Whether a call is made later than where it stands.
fn is_deferred(context: &Context, call: Node) -> bool {
    let is_inner = |it: Node| {
        matches!(it.kind(), "lambda" | "function_definition") && it.start() > context.scope.node.start()
    };
    hands_over_setter(call) || call.ancestors().any(is_inner)
}

/// False for a restoration in a set-up, or before a fixture's `yield`: that one comes too early.
fn runs_last(context: &Context, call: Node) -> bool {
    let function = &context.scope.function;
    let is_set_up = function.fixture.is_some() || function.name.to_lowercase().starts_with("setup");
    !is_set_up
        || is_deferred(context, call)
        || context.scope.node.descendants().any(|it| it.kind() == "yield" && it.start() < call.start())
}
