//! Recognises strings that look like credentials.

use std::{
    borrow::Cow,
    sync::{LazyLock, OnceLock},
};

use regex::bytes::{Regex, RegexSet};

/// A pattern whose one matching group may be a secret, and what decides whether it is.
type Shape = (&'static str, fn(&str) -> bool);

/// What is around the secret stays, so the line still makes sense. Names in angle brackets are [`PARTS`].
const SHAPES: &[Shape] = &[
    // Tokens that say what they are.
    (r"(?:gh[pousr]_|github_pat_|glpat-)([\w-]{20,})<ELIDED>", always),
    (r"\b(?:hf_|npm_|[rs]k_live_)([A-Za-z0-9]{24,})<ELIDED>", always),
    (r"\b(?:sk-|pypi-|nvapi-|xox[abeprs]-|AIza)([\w-]{30,})<ELIDED>", always),
    (r"\bA[KS]IA([A-Z0-9]{16})\b", always),
    (r"\b(eyJ[\w-]{8,}\.eyJ[\w.-]*)", always),
    (r"PRIVATE KEY-----((?:\\n|[ \n])*[A-Za-z0-9+/]{16}(?:\\n|[A-Za-z0-9+/= \n])*)", always),
    (r"hooks\.slack\.com/services/([\w/]{20,})", always),
    // The same, cut short: by a test runner, which may keep both ends, or at the end of a quote.
    (
        r"\b(?:gh[pousr]_|github_pat_|glpat-|[rs]k_live_|nvapi-|xox[abeprs]-|AIza)([\w-]{4,})<ELIDED>",
        is_mixed,
    ),
    (r"\b(?:hf_|npm_|sk-(?:[a-z]+-)?|pypi-)([A-Za-z0-9]{4,})(?:<DOTS>([\w-]*)|$)", is_mixed),
    (r"\bA[KS]IA([A-Z0-9]{4,})(?:<DOTS>([A-Z0-9]*)|$)", always),
    (r"\b(eyJ[\w-]{8,})(?:<DOTS>([\w.-]*)|$)", always),
    // Addresses and headers.
    (r#"://[\w.%~+@-]*:([^\s/'"<>]+)@"#, is_given),
    (r"https?://([\w.%~+=-]+)@", always),
    (r"://([\w.%~+=-]{16,}):[\w-]*@", looks_random),
    (r"://[\w%~+-]+:([\w%~+!$&*=#^-]+)(?:<DOTS>|$)", is_no_port),
    (r"://([\w%~+=]{16,})(?:<DOTS>|$)", looks_random),
    (r#"(?i:authorization)['"]?[:=] ?b?['"]?(?i:basic|bearer|token) ([\w.~+/=-]{4,})"#, is_given),
    (r"\bBearer (?:([\w.~+/=-]{20,})|([\w.~+/=-]{4,})(?:<DOTS>|$))", is_given),
    (r"[?&](?i:sig|[a-z-]*signature|[a-z_-]*token)=([\w.%~+/=-]{4,})", is_given),
    // Command lines, also as the lists that Python prints.
    (r"--(?:[a-z]+-)*(?:<PASSWORD>|<KEY>)(?:=| +|<COMMA>)<VALUE>", is_given),
    (
        r#"\bcurl\b.*?[ '"](?:-[a-zA-Z]*[uU]|--(?:proxy-)?user)(?:=| *|<COMMA>)['"]?[^\s:'"]*:([^\s'"]+)"#,
        is_given,
    ),
    (r#"\b(?:login|sshpass|twine)\b.*?[ '"]-p(?:=| +|<COMMA>)<VALUE>"#, is_given),
    (r"\b(?:mysql\w*|mariadb) (?:.*? )?-p<VALUE>", is_given),
    // Variables, fields and arguments.
    (
        r"(?:PASSW(?:OR)?D|PASSPHRASE|_PASS|_PWD|SECRET|TOKEN|(?:API|ACCESS|PRIVATE|SECRET)_?KEY)=<VALUE>",
        is_given,
    ),
    (r"(?:PASSW(?:OR)?D|_PASS|_PWD|_SECRET|_TOKEN|_API_KEY): +(\S+)$", is_given),
    (r#"(?i:<PASSWORD>|_pass|_pwd)\\?['"]?\]? ?[=:] ?<QUOTED>"#, is_given),
    (r#"(?i:passw(?:or)?d)=([^\s'"\\;&,()\[\]]+)(?:[\s'";&]|$)"#, is_no_variable),
    (
        r#"(?i:<PASSWORD>|<KEY>|_pass|_pwd)\\?['"]?(?: ?= ?|: ?)(?:b?\\?['"])?([\w.%~+/=!@#$^*-]{8,})"#,
        looks_random,
    ),
];

const PARTS: &[(&str, &str)] = &[
    ("<VALUE>", r#"(?:<QUOTED>|([^\s'"`]*[^\s'"`,;)\]]))"#),
    // The closing quote may have been cut off.
    ("<QUOTED>", r#"(?:b?'([^'\n]+)|b?"([^"\n]+)|\\"([^"\\\n]+))"#),
    ("<PASSWORD>", "passw(?:or)?d|passphrase|secret"),
    ("<KEY>", "token|(?:api|access|account|private|secret)[_-]?key"),
    ("<COMMA>", r#"['"], ?"#),
    ("<ELIDED>", r"(?:<DOTS>([\w-]*))?"),
    ("<DOTS>", r"(?:\.\.\.|(?u:…))"),
];

/// Words that follow the name of a credential in a message about it, or stand in for one.
const NOT_SECRETS: &[&str] = &[
    "and",
    "are",
    "arg",
    "argument",
    "can",
    "cannot",
    "false",
    "flag",
    "for",
    "has",
    "if",
    "in",
    "instead",
    "is",
    "missing",
    "must",
    "nil",
    "no",
    "none",
    "not",
    "null",
    "on",
    "option",
    "or",
    "parameter",
    "required",
    "requires",
    "set",
    "string",
    "the",
    "to",
    "true",
    "undefined",
    "unset",
    "value",
    "via",
    "was",
    "when",
    "with",
    "yes",
];

fn expanded((pattern, _): &Shape) -> String {
    PARTS.iter().fold(format!("(?-u){pattern}"), |pattern, (name, part)| pattern.replace(name, part))
}

/// The text, with `***` for whatever looks like a credential.
///
/// ```
/// use firstfault_report::safe::masked;
///
/// assert_eq!(masked("https://ci:hunter2@host.test/x"), "https://ci:***@host.test/x");
/// ```
pub fn masked(text: &str) -> Cow<'_, str> {
    const SHORTEST: usize = "ghp_a1B2".len();
    const TESTED: &str = "the patterns are tested";
    static ANY: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(SHAPES.iter().map(expanded)).expect(TESTED));
    static EACH: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];
    if text.len() < SHORTEST || !ANY.is_match(text.as_bytes()) {
        return Cow::Borrowed(text);
    }
    // Each shape searches by itself, so that the context of one cannot hide the secret of another.
    let mut secrets = Vec::new();
    for index in ANY.matches(text.as_bytes()) {
        let (shape, is_secret) = (&SHAPES[index], SHAPES[index].1);
        let pattern = EACH[index].get_or_init(|| Regex::new(&expanded(shape)).expect(TESTED));
        for found in pattern.captures_iter(text.as_bytes()) {
            let mut groups = found.iter().skip(1).flatten().map(|group| group.range());
            if let Some(first) = groups.next().filter(|first| text.get(first.clone()).is_some_and(is_secret))
            {
                secrets.push((first.start, groups.last().unwrap_or(first).end));
            }
        }
    }
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    secrets.sort_unstable();
    let (mut clean, mut done) = (String::new(), 0);
    for (start, end) in secrets {
        if start >= done {
            clean.extend([&text[done..start], "***"]);
        }
        done = done.max(end);
    }
    Cow::Owned(clean + &text[done..])
}

fn always(_: &str) -> bool {
    true
}

/// Tells a value from a variable, a placeholder, the next flag or the next word of a sentence.
fn is_given(value: &str) -> bool {
    let word = value.trim_end_matches(['.', ':']);
    let is_name = |word: &str| word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let is_small_number = word.len() < 4 && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_placeholder = value.starts_with(['<', '{', '[']) && value.contains(['>', '}', ']'])
        || ["--", "${", "$(", "[", "***"].iter().any(|start| value.starts_with(start))
        || value.strip_prefix('$').is_some_and(is_name)
        || is_name(word) && ["TOKEN", "PASSWORD", "SECRET", "KEY"].iter().any(|end| word.ends_with(end));
    !is_placeholder && !is_small_number && !NOT_SECRETS.iter().any(|it| it.eq_ignore_ascii_case(word))
}

/// Tells `password=hunter` in a connection string from `password=args.password` in source code.
fn is_no_variable(value: &str) -> bool {
    let is_variable = value.to_ascii_lowercase().ends_with("password") || value.starts_with("self.");
    // A lone `b` opens a literal of bytes.
    is_given(value) && !is_variable && value != "b"
}

fn is_no_port(value: &str) -> bool {
    is_given(value) && !value.bytes().all(|byte| byte.is_ascii_digit())
}

/// Tells the start of a token from a name that begins alike, such as `ghp_import` or `hf_gpt2`.
fn is_mixed(value: &str) -> bool {
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    digits > 1 || value.bytes().skip(1).any(|byte| byte.is_ascii_uppercase())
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

    #[track_caller]
    fn assert_masked(secret: &str, shapes: &[&str]) {
        let wrong = |shape: &&str| {
            let (clean, expected) =
                (masked(&shape.replace("{}", secret)).into_owned(), shape.replace("{}", "***"));
            (clean != expected || masked(&clean) != clean).then_some(clean)
        };
        assert_eq!(shapes.iter().filter_map(wrong).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn each_shape_of_credential_is_masked() {
        let secret = "a1B2".repeat(9);
        let shapes = [
            "remote: ghp_{} refused",
            "test_login[github_pat_{}]",
            "hf_{}",
            "key sk-{}",
            "git+https://ci:{}@host.test/a.git",
            "https://{}:@host.test",
            "{'Authorization': 'Basic {}'}",
            "curl -H 'X: Bearer {}'",
            "GET /log?sv=1&sig={}&se=2",
            "AWS_SECRET_ACCESS_KEY={}",
            r#"{"password": "{}"}"#,
            "login(token=b'{}')",
            "-----BEGIN PRIVATE KEY-----{}-----END",
            "https://hooks.slack.com/services/{}",
        ];
        assert_masked(&secret, &shapes);
        assert_eq!(masked(&format!("id AKIA{}", "A1".repeat(8))), "id AKIA***");
        assert_eq!(masked(&format!("jwt eyJ{secret}.eyJ{secret}.{secret}")), "jwt ***");
    }

    #[test]
    fn where_only_a_secret_can_stand_a_plain_word_is_masked() {
        let shapes = [
            "login --password {} --verbose",
            "upload --token={}",
            "upload --hf-token '{}' x",
            "Command '['tool', '--api-key', '{}', 'x']' returned 1",
            "curl -sS -u ci:{} https://host.test",
            "curl --token {} --user 'ci:{}' x",
            "['curl', '-fu', 'ci:{}']",
            "docker login -u ci -p {} host.test",
            "mysql -u root -p{} db",
            "DB_PASS={} PGPASSWORD=\"{}\" make",
            "  DB_PASS: {}",
            "connect(password=b'{}', port=1)",
            r#"{\"client_secret\": \"{}\"}"#,
            "host=db password={} user=ci",
            "fatal: cannot read https://{}@host.test/a.git",
            "postgres://ci@corp:{}@db/x",
        ];
        for secret in ["sesame", "hunter2"] {
            assert_masked(secret, &shapes);
        }
        assert_masked("open sésame, p@ss!", &["password='{}'", "--password \"{}\" x", "DB_PASS='{}"]);
        assert_masked("p@s(s", &["https://ci:{}@host.test/a@b"]);
    }

    #[test]
    fn a_credential_that_was_cut_short_is_masked() {
        let starts = ["ghp_{}", "x github_pat_{}", "hf_{}", "sk-proj-{}", "https://ci:{}", "X: Bearer {}"];
        assert_masked("a1B2c3D4", &starts);
        assert_masked("a1B2c3...D4e5F6", &["assert 'ghp_{}' == ''", "assert 'hf_{}' == ''"]);
        assert_masked("A1B2C3", &["AKIA{}"]);
        assert_masked("eyJhbGciOiJIUzI1", &["jwt {}"]);
        assert_eq!(masked("FAILED a.py::b - Error: ghp_a1B2c3…"), "FAILED a.py::b - Error: ghp_***");
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        let texts = [
            "Unexpected token: identifier",
            "login(token=self.access_token, password=password)",
            "tests/test_hf_tokenizer_roundtrip_with_added_tokens.py::test_token[128]",
            "HEAD is now at 3f9c2e1d3f9c2e1d3f9c2e1d3f9c2e1d3f9c2e1d",
            "http://localhost:8080/@scope/package",
            "cannot reach http://localhost:8080",
            "max_token=10000000",
            "error: --token is required, or pass --password PASSWORD",
            "login --password-stdin --token $GH_TOKEN --api-key ${{ secrets.KEY }}",
            "generate --eos-token </s> --max-token 128",
            "docker run -u 1000:1000 image python -u a.py::b",
            "--- PASS: TestLogin",
            "MUST_PASS=true GH_TOKEN=*** DB_PASS= make",
            "ssh://git@host.test/a.git",
            "No module named ghp_import",
            "Failure in hf_gpt2",
            "encode(token='hello')",
        ];
        assert_eq!(texts.map(masked), texts);
    }
}
