//! Follows a new pool through the names and collections that hold it.

use super::context::Context;
use crate::{scope::is_attribute, syntax::Node};

/// The call that makes a pool, and every mention of something that holds it.
pub(super) fn mentions<'a>(context: &Context<'_, 'a>, pool: Node<'a>) -> Vec<Node<'a>> {
    let mut mentions = vec![pool];
    // A name on `self` leads into other methods, where a local name means something else.
    let mut holders: Vec<_> = first_holders(context, pool).into_iter().map(|name| (name, *context)).collect();
    let mut next = 0;
    while let Some(&(name, owner)) = holders.get(next) {
        for used in uses(&owner, name, pool) {
            mentions.push(used);
            let user = context.around(used);
            let is_new = |name: &&str| {
                !holders.iter().any(|(known, owner)| known == name && std::ptr::eq(owner.scope, user.scope))
            };
            let passed_on = element_of(used).or_else(|| kept_in(&user, used)).filter(is_new);
            holders.extend(passed_on.map(|name| (name, user)));
        }
        next += 1;
    }
    mentions
}

/// Whether this is what its function or lambda returns, alone or in a collection.
pub(super) fn is_returned(node: Node) -> bool {
    let is_wrapping = |outer: &Node| {
        matches!(
            outer.kind(),
            "list"
                | "tuple"
                | "expression_list"
                | "list_comprehension"
                | "conditional_expression"
                | "parenthesized_expression"
        )
    };
    node.ancestors()
        .find(|outer| !is_wrapping(outer))
        .is_some_and(|outer| matches!(outer.kind(), "return_statement" | "lambda"))
}

/// The names that a new pool is given, or that of the collection that it is put in.
fn first_holders<'a>(context: &Context<'_, 'a>, pool: Node<'a>) -> Vec<&'a str> {
    // In `buffer = Pool(...).allocate(8)`, the name is the buffer's.
    if pool.ancestors().next().is_some_and(|parent| parent.kind() == "attribute") {
        return Vec::new();
    }
    let assignments = context.scope.assignments.iter().filter(|it| it.value.contains(pool));
    appended_to(pool).into_iter().chain(assignments.map(|it| collection_of(it.target))).collect()
}

/// Where a name that holds a pool is stored in turn.
fn kept_in<'a>(context: &Context<'_, 'a>, used: Node<'a>) -> Option<&'a str> {
    let value = outermost_collection(taken_from(used));
    let assignment = context
        .scope
        .assignments
        .iter()
        .find(|it| it.value.start() == value.start() && it.value.text() == value.text());
    appended_to(used).or(assignment.map(|it| collection_of(it.target)))
}

/// `pools` for `pools[0]`.
fn collection_of(target: Node<'_>) -> &str {
    target.field("value").unwrap_or(target).text()
}

/// The list or tuple literal around an expression, or else the expression.
fn outermost_collection(node: Node<'_>) -> Node<'_> {
    let collections =
        node.ancestors().take_while(|it| matches!(it.kind(), "list" | "tuple" | "expression_list"));
    collections.last().unwrap_or(node)
}

/// The call that this is an argument of.
fn taker(argument: Node<'_>) -> Option<Node<'_>> {
    let mut outer = argument.ancestors();
    outer.next().filter(|list| list.kind() == "argument_list").and_then(|_| outer.next())
}

fn appended_to(pool: Node<'_>) -> Option<&str> {
    let call = taker(pool).filter(|call| matches!(call.last_name(), "append" | "add"))?;
    Some(call.field("function")?.field("object")?.text())
}

/// The variable of a loop over this collection, also through `zip`, `enumerate`, `items` and the like.
fn element_of(used: Node<'_>) -> Option<&str> {
    let each = used.ancestors().find(|it| matches!(it.kind(), "for_statement" | "for_in_clause"))?;
    let mut source = each.field("right").filter(|source| source.contains(used))?;
    let mut variable = each.field("left")?;
    while source.kind() == "call" {
        let argument = source.arguments().enumerate().find(|(_, argument)| argument.contains(used));
        let (position, inner) = argument.or_else(|| Some((0, source.field("function")?.field("object")?)))?;
        let part = match source.last_name() {
            "zip" => variable.children().nth(position),
            "enumerate" | "items" => variable.children().nth(1),
            _ => None,
        };
        (source, variable) = (inner, part.unwrap_or(variable));
    }
    // Of a list of pairs, the pool is taken to be the second.
    Some(variable.children().last().unwrap_or(variable).text())
}

/// The `pools[0]` or `pools.pop()` around `pools`, or else that itself.
fn taken_from(collection: Node<'_>) -> Node<'_> {
    let starts_with_it = |outer: &Node| outer.start() == collection.start();
    let takes = |outer: &Node| outer.kind() == "subscript" || outer.last_name() == "pop";
    collection
        .ancestors()
        .take_while(|outer| starts_with_it(outer) && takes(outer))
        .last()
        .unwrap_or(collection)
}

/// The places that mention a name while it can still hold this pool.
fn uses<'a>(context: &Context<'_, 'a>, name: &str, pool: Node<'a>) -> Vec<Node<'a>> {
    let Context { module, scope, .. } = *context;
    let outlives = is_attribute(name) || scope.function.lines.is_none();
    let mut mentions = if outlives {
        module.mentions_of(name).to_vec()
    } else {
        scope.node.descendants().filter(|node| node.text() == name && node.is_name()).collect()
    };
    // A second pool under the same name, later in the same block, leaves the first out of reach.
    let block_of = |node: Node<'a>| node.ancestors().find(|it| it.kind() == "block").map(Node::start);
    let replaced = context.pools(&context.config.pools).map(|(_, call, _)| call).find(|&other| {
        scope.node.contains(pool)
            && other.start() > pool.start()
            && scope
                .assignments
                .iter()
                .any(|it| it.target.text() == name && it.value.start() == other.start())
            && block_of(other) == block_of(pool)
    });
    // What comes first counts only if it runs later: a finalizer, or a loop over a collection.
    let is_stale = |used: Node<'a>| {
        !outlives
            && scope.node.contains(pool)
            && used.start() < pool.start()
            && !used.ancestors().any(|it| {
                matches!(it.kind(), "lambda" | "function_definition" | "for_statement" | "while_statement")
                    && it.start() > scope.node.start()
            })
    };
    mentions.retain(|&used| !is_stale(used) && replaced.is_none_or(|other| used.start() < other.start()));
    mentions
}

/// Whether `close` is called on this or handed to a finalizer, or this is given to `contextlib.closing`.
pub(super) fn is_closing(node: Node) -> bool {
    let mut outer = taken_from(node).ancestors();
    let is_close = outer.next().is_some_and(|it| it.kind() == "attribute" && it.last_name() == "close")
        && outer.next().is_some_and(|it| it.kind() != "expression_statement");
    is_close || taker(node).is_some_and(|call| call.last_name() == "closing")
}
