//! What is set for the whole process is restored: a memory limit, an allocator, a resource or a stream.

use std::path;

use super::{
    context::{self, Context, Found},
    flow,
};
use crate::{
    module::Module,
    syntax::{self, Node},
};

struct Setting {
    /// The functions that set it, each with the position of the value among its arguments.
    setters: &'static [(&'static str, usize)],
    /// The last names of what gives its earlier or its default value.
    originals: &'static [&'static str],
    /// Its default, if that is a number.
    default: Option<f64>,
    consequence: &'static str,
}

const FRACTION: Setting = Setting {
    setters: &[("set_per_process_memory_fraction", 0)],
    originals: &["get_per_process_memory_fraction"],
    default: Some(1.0),
    consequence: "caps every later test",
};
const OTHERS: [Setting; 5] = [
    Setting {
        setters: &[("set_limit", 0)],
        originals: &["get_limit"],
        default: Some(0.0),
        consequence: "caps every later test",
    },
    Setting {
        setters: &[("set_allocator", 0)],
        originals: &["get_allocator", DEFAULT_POOL],
        default: None,
        consequence: "changes every later test's allocator",
    },
    Setting {
        setters: &[("set_pinned_memory_allocator", 0)],
        originals: &["get_default_pinned_memory_pool"],
        default: None,
        consequence: "changes every later test's allocator",
    },
    Setting {
        setters: &[("set_current_device_resource", 0), ("set_per_device_resource", 1), ("reinitialize", 0)],
        originals: &["get_current_device_resource", "get_per_device_resource", "CudaMemoryResource"],
        default: None,
        consequence: "changes every later test's memory resource",
    },
    Setting {
        setters: &[("set_stream", 0), (USE, 0)],
        originals: &["current_stream", "default_stream", "get_current_stream", "null"],
        default: None,
        consequence: "changes every later test's stream",
    },
];
/// CuPy's way to set a stream, whose value is the object that it is called on.
const USE: &str = "use";
const DEFAULT_POOL: &str = "get_default_memory_pool";

/// One of these is in any source that sets a setting.
pub(super) fn words<'a>() -> impl Iterator<Item = &'a str> {
    let setters = OTHERS.iter().chain([&FRACTION]).flat_map(|setting| setting.setters);
    setters.map(|&(name, _)| if name == USE { ".use()" } else { name })
}

pub(super) fn check_fraction<'a>(context: &Context<'_, 'a>) -> Found<'a> {
    FRACTION.check(context)
}

/// A module, a helper or a session's fixture may well choose an allocator for the whole suite.
pub(super) fn check_others<'a>(context: &Context<'_, 'a>) -> Found<'a> {
    let function = &context.scope.function;
    let is_for_all = function.fixture.as_ref().is_some_and(|fixture| fixture.is_session);
    if is_for_all || !function.is_test() && !function.is_set_up() {
        return Vec::new();
    }
    OTHERS.iter().flat_map(|setting| setting.check(context)).collect()
}

/// A call that sets a setting, now or by handing the setter to a finalizer.
#[derive(Clone, Copy)]
struct Set<'a> {
    call: Node<'a>,
    setter: &'static str,
    value: Option<Node<'a>>,
    is_handed_over: bool,
}

impl Setting {
    fn check<'a>(&self, context: &Context<'_, 'a>) -> Found<'a> {
        let is_undone = |set: &Set| {
            let is_later = |it: Set| {
                it.call.start() > set.call.start() || it.is_handed_over || context::is_inner(context, it.call)
            };
            self.restorations(*context).any(is_later)
                || context.supporters().any(|other| self.is_restored_by(other))
                || self.is_restored_by_a_conftest(context)
        };
        let sets = self.sets(*context).filter(|set| !set.is_handed_over && !flow::is_meant_to_fail(set.call));
        let finding = |Set { call, setter, .. }| {
            let setter = if setter == USE { "use()" } else { setter };
            let remedy = "restore it in a finally block or a fixture";
            (call, format!("{setter} is never undone, so it {}; {remedy}", self.consequence))
        };
        sets.filter(|set| !self.restores(context, set) && !is_undone(set)).map(finding).collect()
    }

    fn sets<'a>(&self, context: Context<'_, 'a>) -> impl Iterator<Item = Set<'a>> {
        context.calls().filter_map(move |(name, call)| {
            let known = |name| self.setters.iter().find(|(setter, _)| *setter == name);
            let handed =
                call.positional(0).filter(|first| matches!(first.kind(), "identifier" | "attribute"));
            let (function, &(setter, position), is_handed_over) = match known(name) {
                Some(setter) => (call.field("function")?, setter, false),
                None => (handed?, known(handed?.last_name())?, true),
            };
            let keyword =
                || call.arguments().filter_map(|it| it.field("value")).find(|it| it.kind() != "none");
            let value = match setter {
                USE => Some(function.field("object").filter(|&object| is_stream(&context, object))?),
                _ => call.positional(position + usize::from(is_handed_over)).or_else(keyword),
            };
            let is_ours = match setter {
                // Many things can be reinitialized, and a pool of the test's own takes its limit with it.
                "reinitialize" => context.module.has_word("rmm"),
                "set_limit" => {
                    context.module.value_of(context.scope, function.field("object")?).last_name()
                        == DEFAULT_POOL
                }
                _ => true,
            };
            is_ours.then_some(Set { call, setter, value, is_handed_over })
        })
    }

    fn restorations<'a>(&self, context: Context<'_, 'a>) -> impl Iterator<Item = Set<'a>> {
        self.sets(context).filter(move |set| self.restores(&context, set))
    }

    /// Whether the value is the default, or one that was saved, or a variable in a clean-up.
    fn restores<'a>(&self, context: &Context<'_, 'a>, set: &Set<'a>) -> bool {
        // With no value, a limit is lifted and RMM goes back to its default. CuPy goes without a pool.
        let Some(value) = set.value else { return !set.setter.ends_with("allocator") };
        let value_of = |node| context.module.value_of(context.scope, node);
        let value = value_of(value);
        // `pool.malloc` stands for the pool.
        let owner = value.field("object").map(value_of);
        match value.number() {
            Some(number) => Some(number) == self.default,
            None => {
                [Some(value), owner].into_iter().flatten().any(|it| self.originals.contains(&it.last_name()))
                    || set.is_handed_over
                    || context::is_clean_up(context, set.call)
            }
        }
    }

    /// False for a restoration in a set-up, or before a fixture's `yield`: that one comes too early.
    fn is_restored_by(&self, context: Context) -> bool {
        let runs_last = |set: Set| {
            !context.scope.function.is_set_up()
                || set.is_handed_over
                || context::is_clean_up(&context, set.call)
        };
        self.restorations(context).any(runs_last)
    }

    fn is_restored_by_a_conftest(&self, context: &Context) -> bool {
        let Ok(path) = path::absolute(context.path) else { return false };
        let root = path.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(usize::MAX);
        let conftests = path
            .ancestors()
            .skip(1)
            .take(root)
            .filter_map(|folder| syntax::parse(&folder.join("conftest.py")).ok());
        conftests.into_iter().any(|parsed| {
            let module = &Module::new(&parsed);
            let fixtures =
                module.scopes.iter().filter(|scope| scope.function.serves(&context.scope.function));
            fixtures.into_iter().any(|scope| {
                self.is_restored_by(Context { module, scope, path: &path, config: context.config })
            })
        })
    }
}

/// A device has a `use()` too.
fn is_stream<'a>(context: &Context<'_, 'a>, object: Node<'a>) -> bool {
    let value = context.module.value_of(context.scope, object);
    value.field("function").unwrap_or(value).text().to_lowercase().contains("stream")
}
