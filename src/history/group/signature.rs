//! What stays the same each time that one fault strikes.

use std::{borrow::Cow, sync::LazyLock};

use firstfault_engine::classify::test_function;
use firstfault_report::{Category, Event, Kind, Phase};
use regex::Regex;
use xxhash_rust::xxh3::xxh3_64;

/// Runners cut long messages at the terminal's width, and their tails hold figures and advice.
const WORDS_KEPT: usize = 12;

/// How many frames below a test identify the code that raised an error.
const FRAMES_KEPT: usize = 3;

/// The ways in which a fault shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::history) enum Shape {
    /// Many failures follow from one poisoned state.
    Cascade,
    /// An xfail hides an OOM.
    Hidden,
    /// A test fails, or a process dies.
    Failure,
    /// A job fails outside its tests.
    Step(Category),
}

/// The identity of a family.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::history) struct Signature {
    pub(in crate::history) shape: Shape,
    pub(in crate::history) kind: Kind,
    /// The test, the shared code or the job in which it happens.
    pub(in crate::history) site: String,
    /// The error, without its particulars.
    pub(in crate::history) error: String,
}

impl Signature {
    /// Of a failure that is no part of a cascade.
    pub(super) fn of(event: &Event) -> Self {
        let test = event.test.as_deref().unwrap_or_default();
        let text = event.message.as_ref().map_or("", |message| &message.text);
        let (site, error) = match event.kind {
            // One bug is a segfault on Linux and an access violation on Windows, wherever the race is lost.
            Kind::Crash | Kind::Timeout if !test.is_empty() => {
                (test_function(test).to_owned(), String::new())
            }
            _ if is_assertion(text) => (test_function(test).to_owned(), assertion(text)),
            _ if event.phase == Some(Phase::Collect) => (String::new(), general(text)),
            _ => (site(event, test), general(&without_parameters(text, test))),
        };
        Self { shape: Shape::Failure, kind: event.kind, site, error }
    }

    /// Whether nothing is known of it, as of the `F`s in dot output that a crash cut short.
    pub(in crate::history) fn is_blank(&self) -> bool {
        self.shape == Shape::Failure
            && self.kind == Kind::Unknown
            && self.site.is_empty()
            && self.error.is_empty()
    }

    /// Whether it is an assertion, whose words say nothing without its test.
    pub(in crate::history) fn is_assertion(&self) -> bool {
        is_assertion(&self.error)
    }

    /// Users keep these in their settings, so what goes into one must not change.
    pub(in crate::history) fn id(&self) -> String {
        let shape = match self.shape {
            Shape::Cascade => "cascade",
            Shape::Hidden => "hidden",
            Shape::Failure => "failure",
            Shape::Step(category) => category.as_str(),
        };
        let hash = xxh3_64([shape, self.kind.as_str(), &self.site, &self.error].join("\n").as_bytes());
        format!("{:012x}", hash >> 16)
    }
}

/// The code below the test that raised the error, which other tests may share; or else the test.
fn site(event: &Event, test: &str) -> String {
    let test = test_function(test);
    let own = test.rsplit("::").next().unwrap_or(test);
    let functions = event.frames.iter().map(|frame| frame.split(" (").next().unwrap_or(frame));
    let below: Vec<_> = functions.take_while(|&function| function != own).take(FRAMES_KEPT).collect();
    if below.is_empty() || below.contains(&"") { test.to_owned() } else { below.join(" < ") }
}

/// Some suites make a class for each set of parameters, and put those in its name.
pub(in crate::history) fn without_class_parameters(test: &str) -> Cow<'_, str> {
    static PARAMETERS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"_param_[0-9]+(?:_\{.*?(?:\}(::)|$)|(::))"));
    PARAMETERS.replace(test, "$1$2")
}

fn is_assertion(text: &str) -> bool {
    text.to_ascii_lowercase().contains("assert")
}

fn without_parameters(text: &str, test: &str) -> String {
    let parameters = test[test_function(test).len()..].split(['[', '-', ']']);
    let mut text = text.to_owned();
    for parameter in parameters.filter(|parameter| parameter.len() > 1) {
        let is_word = |index: Option<char>| index.is_some_and(char::is_alphanumeric);
        let whole = |&(at, _): &(usize, &str)| {
            !is_word(text[..at].chars().next_back()) && !is_word(text[at + parameter.len()..].chars().next())
        };
        let found: Vec<_> = text.match_indices(parameter).filter(whole).map(|(at, _)| at).collect();
        for at in found.into_iter().rev() {
            text.replace_range(at..at + parameter.len(), "0");
        }
    }
    text
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

/// An error without its addresses, sizes, paths, links and other particulars.
pub(in crate::history) fn general(text: &str) -> String {
    static PREFIX: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(?:E\s+|##\[error\])?(?:\w+\.)*"));
    static PARTICULAR: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r#"[^\s'"(\[]*[/\\][^\s'")\]]*"#,
            r"|(?-u:\b)(?:0x[0-9a-fA-F]+|[0-9a-fA-F-]{7,}[0-9][0-9a-fA-F-]*|[0-9a-f]*[0-9][0-9a-f]{4,})(?-u:\b)",
            r"|-?[0-9]+(?:[.,:e+-]+[0-9]+)*(?: ?(?:[KMGTP]i?B|bytes?|[mµun]?s)(?-u:\b))?",
        ))
    });
    static LIST: LazyLock<Regex> = LazyLock::new(|| pattern(r"#(?:[, x]+#)*,?"));
    let text = PREFIX.replace(text, "");
    let text = PARTICULAR.replace_all(&text, "#");
    LIST.replace_all(&text, "#").split_whitespace().take(WORDS_KEPT).collect::<Vec<_>>().join(" ")
}

/// An assertion shows the values that it compared, so only its outline is kept.
fn assertion(text: &str) -> String {
    static COMPARISON: LazyLock<Regex> = LazyLock::new(|| pattern(r" (?:[=!<>]=|[<>]|not in|in|is not|is) "));
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"'[^']*'|"[^"]*""#));
    let text = QUOTED.replace_all(text, "0");
    match text.split_once("assert ") {
        Some((_, claim)) => {
            format!("assert {}", COMPARISON.find(claim).map_or("", |found| found.as_str().trim()))
        }
        None => general(&text),
    }
}

#[cfg(test)]
mod tests {
    use firstfault_report::Message;

    use super::*;

    fn id(test: &str, text: &str, frames: &[&str]) -> String {
        let event = Event {
            kind: Kind::Failure,
            test: Some(test.into()),
            message: Some(Message { line: Some(1), text: text.into() }),
            frames: frames.iter().map(|&frame| frame.into()).collect(),
            ..Event::default()
        };
        Signature::of(&event).id()
    }

    #[test]
    fn particulars_do_not_split_a_family() {
        for (one, other) in [
            ("E   OSError: bad block at 0x7f3a10", "OSError: bad block at 0xdeadbeef"),
            ("MemoryError: tried 20.00 MiB on GPU 0", "MemoryError: tried 1.5 GiB on GPU 3"),
            (r"OSError: cannot open 'C:\tmp\a1\x.bin'", "OSError: cannot open '/tmp/pytest-3/y.bin'"),
            ("ValueError: bad shape (3,)", "ValueError: bad shape (2, 40, 5)"),
            (
                "KeyError: stream 3fa85f64-5717-4562-b3fc-2c963f66afa6",
                "KeyError: stream 0b9c1d2e-aaaa-4bbb-8ccc-0123456789ab",
            ),
            ("AssertionError: assert [1, 'a b'] == [2]", "assert 'x in y' == None"),
            ("TypeError: no kernel for half", "TypeError: no kernel for double"),
        ] {
            assert_eq!(
                id("t.py::test_a[half-1]", one, &[]),
                id("t.py::test_a[double-2]", other, &[]),
                "{one}"
            );
        }
    }

    #[test]
    fn two_bugs_with_one_exception_type_stay_apart() {
        assert_ne!(id("t.py::test_a", "KeyError: 'grid'", &[]), id("t.py::test_a", "KeyError: 'block'", &[]));
        assert_ne!(id("t.py::test_a", "assert 1 == 2", &[]), id("t.py::test_b", "assert 1 == 2", &[]));
        assert_ne!(id("t.py::test_a", "assert 1 == 2", &[]), id("t.py::test_a", "assert 3 < 2", &[]));
        let raised_in = |frame| id("t.py::test_a", "ValueError: empty", &[frame, "test_a (t.py:3)"]);
        assert_ne!(raised_in("parse (lib.py:9)"), raised_in("launch (lib.py:90)"));
    }

    #[test]
    fn tests_that_fail_in_the_same_shared_code_are_one_family() {
        assert_eq!(
            id("t.py::test_a", "ValueError: empty", &["parse (lib.py:9)", "test_a (t.py:3)"]),
            id("u.py::test_b", "ValueError: empty", &["parse (lib.py:12)", "test_b (u.py:7)"]),
        );
    }
}
