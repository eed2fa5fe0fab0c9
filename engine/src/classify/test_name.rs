//! The names of tests.

use crate::log::outside_brackets;

/// A test's name without its parameters.
pub fn test_function(test: &str) -> &str {
    let first = memchr::memchr3(b'[', b'{', b'(', test.as_bytes()).unwrap_or(test.len());
    match outside_brackets(&test[first..]).find(|&(_, character)| character == '[').map(|(at, _)| first + at)
    {
        Some(at) if at > 0 && test.ends_with(']') => &test[..at],
        _ => test,
    }
}

/// On Windows, pytest's progress can spell a path with backslashes where its plugins use slashes.
pub(super) fn is_same_test(a: &str, b: &str) -> bool {
    let unify = |byte| if byte == b'\\' { b'/' } else { byte };
    a.bytes().map(unify).eq(b.bytes().map(unify))
}
