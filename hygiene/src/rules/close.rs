//! A device or pinned pool is closed, whatever becomes of its test.

use super::{
    context,
    context::{Context, Found},
    flow::{self, is_meant_to_fail},
    holders::{is_closing, is_returned, mentions},
};
use crate::syntax::Node;

const CONSEQUENCE: &str = "so its address space stays reserved";
/// Factories that call factories are followed this far, which also ends a recursion.
const DEEPEST_FACTORY: usize = 3;

pub(super) fn check<'a>(context: &Context<'_, 'a>) -> Found<'a> {
    let function = &context.scope.function.name;
    let place = if function.is_empty() { "this module" } else { function };
    let finding = |(what, pool): (String, Node<'a>)| {
        let mentions = mentions(context, pool);
        let closes: Vec<_> = mentions.iter().copied().filter(|&used| is_closing(used)).collect();
        let message = if hands_over(context, &mentions) {
            return None;
        } else if closes.is_empty() {
            format!("{what} is not closed in {place}, {CONSEQUENCE}; call close() on it")
        } else {
            let checks = closes.iter().map(|&close| check_before(context, pool, close));
            let line = checks.collect::<Option<Vec<_>>>()?.last()?.line();
            format!("{what} is not closed if line {line} fails, {CONSEQUENCE}; close it in a finally block")
        };
        Some((pool, message))
    };
    made_in(*context, DEEPEST_FACTORY).into_iter().filter_map(finding).collect()
}

/// The calls that give a scope a pool to close, each with what to call that pool.
fn made_in<'a>(context: Context<'_, 'a>, depth: usize) -> Vec<(String, Node<'a>)> {
    let pools = &context.config.pools;
    let is_factory = |other: Context<'_, 'a>| {
        let made = made_in(other, depth - 1);
        made.iter()
            .any(|&(_, pool)| is_factory(&other) && mentions(&other, pool).into_iter().any(is_returned))
    };
    let from_factories = context.calls().filter(|&(name, call)| {
        let callee = call.field_text("function");
        depth > 0
            && !pools.contains_key(name)
            && !is_meant_to_fail(call)
            && context.called_as(callee).any(is_factory)
    });
    let direct = context.pools(pools).map(|(name, call, _)| (name.to_owned(), call));
    direct.chain(from_factories.map(|(name, call)| (format!("The pool from {name}"), call))).collect()
}

/// Whether what a function returns is its caller's to close. Nobody closes what a fixture or a cache returns.
fn is_factory(context: &Context) -> bool {
    let function = &context.scope.function;
    function.fixture.is_none()
        && !function.is_test()
        && !function.marks.iter().any(|mark| mark.ends_with("cache"))
}

fn hands_over<'a>(context: &Context<'_, 'a>, mentions: &[Node<'a>]) -> bool {
    mentions
        .iter()
        .any(|&used| is_returned(used) && (is_factory(context) || context::is_inner(context, used)))
}

/// A check between a pool's creation and a `close()`, whose failure would skip that.
fn check_before<'a>(context: &Context<'_, 'a>, pool: Node<'a>, close: Node<'a>) -> Option<Node<'a>> {
    let is_called = close
        .ancestors()
        .any(|it| it.kind() == "call" && it.start() == close.start() && it.last_name() == "close");
    if !is_called
        || !context.scope.node.contains(close)
        || context::is_inner(context, close) && !context::is_inner(context, pool)
    {
        return None;
    }
    // Within a `try`, a failure still leads to its `finally` or `except`.
    let handler = close.ancestors().find(|it| matches!(it.kind(), "finally_clause" | "except_clause"));
    let safe_from = handler.and_then(|handler| handler.ancestors().next()).unwrap_or(close).start();
    let between =
        context.scope.node.descendants().filter(|it| (pool.start()..safe_from).contains(&it.start()));
    between
        .filter(|&it| context::is_inner(context, it) == context::is_inner(context, pool))
        .find(|&it| flow::is_check(it) && flow::can_follow(pool, it))
}
