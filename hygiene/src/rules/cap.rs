//! A device or pinned pool is capped.

use super::{
    context::{Context, Found},
    flow::is_meant_to_fail,
};
use crate::syntax::Node;

const CONSEQUENCE: &str = "so its pool reserves address space for twice the installed memory";
const RAW_CREATORS: [&str; 2] = ["cuMemPoolCreate", "cudaMemPoolCreate"];
const RAW_CAP: &str = "maxSize";
/// One of these is in any source that makes a pool other than cuda.core's, or asks for one.
pub(super) const WORDS: [&str; 3] = ["emPool", "MemoryResource", "pool_allocator"];

pub(super) fn check<'a>(context: &Context<'_, 'a>) -> Found<'a> {
    let Context { module, scope, config, .. } = *context;
    let cap = config.cap.as_str();
    let objects = context.calls().filter(|&(name, call)| {
        // A second positional argument is the cap in cuda.core, and could be anywhere.
        config.options.iter().any(|options| options == name)
            && call.positional(1).is_none()
            && !is_capped(context, call, cap)
            && !only_fails(context, call)
    });
    let dictionaries = context.pools(&config.pools).filter_map(|(name, call, options)| {
        let value = module.value_of(scope, options);
        let is_dictionary = value.kind() == "dictionary" || value.field_text("function") == "dict";
        (is_dictionary && !is_capped(context, value, cap)).then_some((name, call))
    });
    let raw = context
        .calls()
        .filter(|&(name, call)| RAW_CREATORS.contains(&name) && is_uncapped_raw(context, call));
    let others = context.calls().filter_map(|(name, call)| Some((call, other_library(name, call)?)));

    let finding = |cap| move |(name, call)| (call, format!("{name} has no {cap}, {CONSEQUENCE}; set one"));
    let found = objects.chain(dictionaries).map(finding(cap)).chain(raw.map(finding(RAW_CAP))).chain(others);
    found.filter(|&(call, _)| !is_meant_to_fail(call)).collect()
}

/// What is wrong with a pool of CuPy's or RMM's, if this call makes one that is too large.
fn other_library(name: &str, call: Node) -> Option<String> {
    let is_sized = |keywords: &[&str], position| {
        let given =
            keywords.iter().filter_map(|keyword| call.keyword(keyword)).chain(call.positional(position));
        call.arguments().any(Node::is_splat) || given.into_iter().any(|size| size.kind() != "none")
    };
    let half = |size: &str| {
        format!("{name} has no {size}, so its pool takes half of the free device memory; set one")
    };
    let sizes = ["initial_pool_size", "maximum_pool_size"];
    match name {
        "memPoolCreate" | "CudaAsyncMemoryResource" => Some(format!(
            "{name} cannot be capped, {CONSEQUENCE}; make one pool for all tests, or a capped one"
        )),
        "PoolMemoryResource" if !is_sized(&sizes, 1) => Some(half(sizes[0])),
        "ArenaMemoryResource" if !is_sized(&["arena_size"], 1) => Some(half("arena_size")),
        "reinitialize" if call.keyword("pool_allocator")?.text() == "True" && !is_sized(&sizes, 2) => {
            Some(half(sizes[0]))
        }
        _ => None,
    }
}

/// Whether options go only to calls that are meant to fail, so that no pool comes of them.
fn only_fails<'a>(context: &Context<'_, 'a>, options: Node<'a>) -> bool {
    let names = context
        .scope
        .node
        .descendants()
        .filter(|it| it.kind() == "identifier" && it.start() > options.start());
    let is_argument = |it: &Node| {
        it.ancestors()
            .next()
            .is_some_and(|outer| outer.field("name").is_none_or(|name| name.start() != it.start()))
    };
    let mut uses = names
        .filter(is_argument)
        .filter(|&it| context.module.value_of(context.scope, it).start() == options.start())
        .peekable();
    uses.peek().is_some() && uses.all(is_meant_to_fail)
}

/// Whether a call or a dictionary sets the cap, or might, or has it set afterwards.
fn is_capped<'a>(context: &Context<'_, 'a>, options: Node<'a>, cap: &str) -> bool {
    let given = options.field("arguments").unwrap_or(options).children().any(|item| {
        let key = item.field("name").or_else(|| item.field("key"));
        item.is_splat()
            || key.is_some_and(|key| key.last_name() == cap) && item.field("value").is_some_and(is_limit)
    });
    given || later_value(context, options, cap).is_some_and(is_limit)
}

/// What `name.field` or `name["field"]` is last set to, where `name` is given this object.
fn later_value<'a>(context: &Context<'_, 'a>, object: Node<'a>, field: &str) -> Option<Node<'a>> {
    let setting = context.module.visible_from(context.scope, field).rfind(|it| {
        let owner = it.target.field("object").or_else(|| it.target.field("value"));
        owner.is_some_and(|owner| context.module.value_of(context.scope, owner).start() == object.start())
    });
    setting.map(|it| it.value)
}

/// Zero asks for the driver's default size.
fn is_limit(value: Node) -> bool {
    value.kind() != "none" && value.number() != Some(0.0)
}

fn is_uncapped_raw<'a>(context: &Context<'_, 'a>, call: Node<'a>) -> bool {
    let is_properties =
        |call: Node| call.kind() == "call" && call.last_name().to_lowercase().contains("mempoolprops");
    let is_uncapped = |context: &Context<'_, 'a>, properties| {
        let is_managed = later_value(context, properties, "allocType")
            .is_some_and(|kind| kind.text().to_lowercase().ends_with("managed"));
        !is_managed && !is_capped(context, properties, RAW_CAP)
    };
    // Through ctypes, the properties come second and inside `byref()`.
    let names = call
        .arguments()
        .flat_map(Node::descendants)
        .filter(|it| matches!(it.kind(), "identifier" | "attribute" | "call"));
    if let Some(properties) =
        names.map(|name| context.module.value_of(context.scope, name)).find(|&it| is_properties(it))
    {
        return is_uncapped(context, properties);
    }
    // They come from elsewhere. If that is this module, which never sets the field, the pool is still uncapped.
    let mut made = context.all().flat_map(|other| other.calls().map(move |(_, call)| (other, call)));
    let makes_uncapped = || made.any(|(other, call)| is_properties(call) && is_uncapped(&other, call));
    !context.module.has_word(RAW_CAP) && context.module.once("makes uncapped properties", makes_uncapped)
}
