//! Recognises strings that look like credentials.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

/// The one group of each pattern is the secret. What is around it stays, so the line still makes sense.
const PATTERNS: &[&str] = &[
    r"(?:gh[pousr]_|github_pat_|glpat-)([\w-]{20,})",
    r"\b(?:hf_|npm_|[rs]k_live_)([A-Za-z0-9]{24,})",
    r"\b(?:sk-|pypi-|nvapi-|xox[abeprs]-|AIza)([\w-]{30,})",
    r"\bA[KS]IA([A-Z0-9]{16})\b",
    r"\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)",
    r"PRIVATE KEY-----((?:\\n|[ \n])*[A-Za-z0-9+/]{16}(?:\\n|[A-Za-z0-9+/= \n])*)",
    r"://[\w.%~+-]*:([\w.%~+!$&*=,;#^-]+)@",
    r"hooks\.slack\.com/services/([\w/]{20,})",
    r#"(?i:authorization)['"]?[:=] ?['"]?(?i:basic|bearer|token) ([\w.~+/=-]{8,})"#,
    r"\bBearer ([\w.~+/=-]{20,})",
    r"[?&](?i:sig|[a-z-]*signature|[a-z_-]*token)=([\w.%~+/=-]{12,})",
    r#"(?i:password|passwd|secret|token|(?:api|access|account|private|secret)[_-]?key)['"]?(?: ?= ?|: ?)['"]?(?<guess>[\w.%~+/=!@#$^*-]{8,})"#,
];

static CREDENTIAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?-u){}", PATTERNS.join("|"))).expect("the patterns are tested"));

/// The text, with `***` for whatever looks like a credential.
///
/// ```
/// use firstfault_dashboards::safe::masked;
///
/// assert_eq!(masked("https://ci:hunter2@host.test/x"), "https://ci:***@host.test/x");
/// ```
pub fn masked(text: &str) -> Cow<'_, str> {
    const SHORTEST: usize = "://:x@host".len();
    if text.len() < SHORTEST || !CREDENTIAL.is_match(text) {
        return Cow::Borrowed(text);
    }
    CREDENTIAL.replace_all(text, |found: &Captures| {
        let whole = found.get_match();
        let is_harmless = found.name("guess").is_some_and(|value| !looks_random(value.as_str()));
        match found.iter().skip(1).flatten().next().filter(|_| !is_harmless) {
            Some(secret) => {
                format!("{}***{}", &text[whole.start()..secret.start()], &text[secret.end()..whole.end()])
            }
            None => whole.as_str().to_owned(),
        }
    })
}

/// Tells `token=9f8a7b6c` from source code and prose, such as `token=self.token`.
fn looks_random(value: &str) -> bool {
    let inner_capitals = value.bytes().skip(1).filter(u8::is_ascii_uppercase).count();
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
        || inner_capitals > 3 && has(u8::is_ascii_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shape_of_credential_is_masked() {
        let secret = "a1B2".repeat(9);
        for shape in [
            "remote: ghp_{} refused",
            "test_login[github_pat_{}]",
            "hf_{}",
            "key sk-{}",
            "git+https://ci:{}@host.test/a.git",
            "{'Authorization': 'Basic {}'}",
            "curl -H 'X: Bearer {}'",
            "GET /log?sv=1&sig={}&se=2",
            "AWS_SECRET_ACCESS_KEY={}",
            r#"{"password": "{}"}"#,
            "-----BEGIN PRIVATE KEY-----{}-----END",
            "https://hooks.slack.com/services/{}",
        ] {
            assert_eq!(masked(&shape.replace("{}", &secret)), shape.replace("{}", "***"));
        }
        assert_eq!(masked(&format!("id AKIA{}", "A1".repeat(8))), "id AKIA***");
        assert_eq!(masked(&format!("jwt eyJ{secret}.eyJ{secret}.{secret}")), "jwt ***");
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        for text in [
            "Unexpected token: identifier",
            "login(token=self.access_token)",
            "tests/test_hf_tokenizer_roundtrip_with_added_tokens.py::test_token[128]",
            "HEAD is now at 3f9c2e1d3f9c2e1d3f9c2e1d3f9c2e1d3f9c2e1d",
            "http://localhost:8080/@scope/package",
            "max_token=10000000",
        ] {
            assert_eq!(masked(text), text);
        }
    }
}
