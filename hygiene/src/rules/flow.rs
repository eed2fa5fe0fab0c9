//! When a piece of code runs, and whether it gets to its end.

use crate::syntax::Node;

/// Whether this is in the last statement of a `with pytest.raises(...)`, which is the one that raises.
pub(super) fn is_meant_to_fail(node: Node) -> bool {
    let Some(block) = node.ancestors().find(|it| it.kind() == "block") else { return false };
    let clause = block
        .ancestors()
        .next()
        .filter(|it| it.kind() == "with_statement")
        .and_then(|with| with.children().next());
    let expects_error = |it: Node| {
        it.kind() == "call" && (it.last_name() == "raises" || it.last_name().starts_with("assertRaises"))
    };
    block.children().last().is_some_and(|last| last.contains(node))
        && clause.is_some_and(|clause| clause.descendants().any(expects_error))
}

/// Whether this is there to end a test early: an assertion, a `raise` or a skip.
pub(super) fn is_check(node: Node) -> bool {
    let name = if node.kind() == "call" { node.last_name() } else { "" };
    matches!(node.kind(), "assert_statement" | "raise_statement")
        || matches!(name, "skip" | "skipTest" | "xfail" | "fail" | "raises")
        || name.starts_with("assert")
}

/// Whether `later` can run after `first` has succeeded: it is in no other branch, and handles no error of it.
pub(super) fn can_follow(first: Node, later: Node) -> bool {
    let is_alternative = |it: &Node| {
        matches!(it.kind(), "except_clause" | "elif_clause" | "else_clause") && !it.contains(first)
    };
    let mut alternatives = later.ancestors().filter(is_alternative);
    !alternatives.any(|branch| branch.ancestors().next().is_some_and(|statement| statement.contains(first)))
}
