//! A test or fixture that owns a pool carries the marker.

use super::context::{Context, Found};

pub(super) fn check<'a>(context: &Context<'_, 'a>) -> Found<'a> {
    let (function, marker) = (&context.scope.function, &context.config.marker);
    let is_fixture = function.fixture.is_some();
    if !is_fixture && (!function.is_test() || is_marked(context)) {
        return Vec::new();
    }
    let reached = context.with_helpers();
    if !reached.iter().any(makes_pool) || reached.iter().any(adds_marker) {
        return Vec::new();
    }
    let name = &function.name;
    let message = if is_fixture {
        format!("fixture {name} owns a memory pool; call request.node.add_marker(\"{marker}\") in it")
    } else {
        format!("{name} owns a memory pool; mark it with @pytest.mark.{marker}")
    };
    context.scope.node.field("name").map(|name| (name, message)).into_iter().collect()
}

/// The marker may go by a name that the module has given it.
fn is_marked(context: &Context) -> bool {
    let (marker, index) = (&context.config.marker, &context.module.index);
    let is_alias = |mark: &str| {
        index.globals(mark).iter().any(|it| it.target.text() == mark && it.value.last_name() == marker)
    };
    context.scope.function.marks.iter().any(|mark| mark == marker || is_alias(mark))
}

/// Options count too, since they may be bound for a factory in another module.
fn makes_pool(context: &Context) -> bool {
    let config = context.config;
    context.pools(&config.pools).chain(context.pools(&config.uncappable_pools)).next().is_some()
        || context
            .calls()
            .any(|(name, _)| config.options.iter().chain(&config.uncappable_options).any(|it| it == name))
}

fn adds_marker(context: &Context) -> bool {
    context.calls().any(|(name, call)| {
        matches!(name, "add_marker" | "applymarker")
            && call.positional(0).is_some_and(|marker| marker.last_name() == context.config.marker)
    })
}
