//! What a step is for, by the words of its script.

use rustc_hash::FxHashSet;

use crate::log::facts::Purpose;

/// How much of a script, with its inputs and environment, is kept.
const SCRIPT_BYTES: usize = 16 << 10;
/// A longer script does too many things to be said to be for one.
const MOST_COMMANDS: usize = 12;

const WORDS: [(Purpose, &[&str]); 5] = [
    (
        Purpose::Aftermath,
        &[
            "upload",
            "cleanup",
            "teardown",
            "notify",
            "slack",
            "codecov",
            "coveralls",
            "reporter",
            "report",
            "annotate",
            "junit",
            "logs",
            "artifacts",
        ],
    ),
    (
        Purpose::Lint,
        &[
            "lint",
            "lints",
            "linter",
            "linting",
            "clippy",
            "fmt",
            "rustfmt",
            "gofmt",
            "format",
            "flake8",
            "ruff",
            "mypy",
            "pyright",
            "black",
            "isort",
            "prettier",
            "biome",
            "shellcheck",
            "rubocop",
            "phpcs",
            "fixer",
            "phpstan",
            "psalm",
            "checkstyle",
            "spotless",
            "spotlesscheck",
            "detekt",
            "golangci",
            "vet",
            "staticcheck",
            "tidy",
            "codespell",
            "typos",
            "cspell",
            "spellcheck",
            "credo",
            "dialyzer",
            "jshint",
            "luacheck",
            "lychee",
            "linkcheck",
            "htmlproofer",
            "precommit",
        ],
    ),
    (
        Purpose::Test,
        &[
            "test", "tests", "pytest", "unittest", "ctest", "nextest", "jest", "vitest", "mocha", "karma",
            "cypress", "rspec", "phpunit", "prove", "e2e",
        ],
    ),
    (
        Purpose::Build,
        &[
            "build",
            "compile",
            "cmake",
            "ninja",
            "msbuild",
            "xcodebuild",
            "tsc",
            "webpack",
            "assemble",
            "bdist_wheel",
        ],
    ),
    (Purpose::Install, &["install", "restore"]),
];

const RESULTS: [&str; 4] = ["success", "failure", "cancelled", "skipped"];

/// The echo of a step's script, and of the settings that follow it.
#[derive(Default)]
pub struct Script {
    text: String,
    /// Where the settings start.
    settings: Option<usize>,
}

impl Script {
    pub fn push(&mut self, line: &str) {
        if self.text.len() + line.len() < SCRIPT_BYTES {
            if matches!(line, "with:" | "env:") || line.starts_with("shell: ") {
                self.settings.get_or_insert(self.text.len());
            }
            self.text.push_str(line);
            self.text.push('\n');
        }
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.settings = None;
    }

    pub fn sends_kill(&self) -> bool {
        let is_kill = |line: &str| {
            ["kill -9", "kill -KILL", "kill -SIGKILL", "kill -s KILL", "killall -9"]
                .iter()
                .any(|it| line.contains(it))
        };
        self.text.lines().any(|line| !is_inert(line.trim()) && is_kill(line))
    }

    pub fn checks_results(&self) -> bool {
        checks_results(&self.text.to_ascii_lowercase())
    }

    pub fn purpose(&self) -> Purpose {
        let text = self.text.to_ascii_lowercase();
        let script = text[..self.settings.unwrap_or(text.len())].replace("pre-commit", "precommit");
        let commands: Vec<_> = script.lines().map(str::trim).filter(|line| !is_inert(line)).collect();
        if checks_results(&text) {
            return Purpose::CheckResults;
        }
        if !commands.is_empty() && commands.iter().all(|command| command.starts_with("exit ")) {
            return Purpose::Exit;
        }
        // The last command is what the others prepare for.
        let parts = commands.iter().rev().flat_map(|command| command.rsplit('&'));
        parts.filter(|_| commands.len() <= MOST_COMMANDS).find_map(purpose_of).unwrap_or_default()
    }
}

fn is_inert(line: &str) -> bool {
    line.is_empty() || line.starts_with('#') || line.starts_with("echo ") && !line.contains("exit ")
}

fn purpose_of(command: &str) -> Option<Purpose> {
    // The shell's own `test` runs no tests.
    let command = command.trim_start().trim_start_matches("test ");
    // Folders are named for anything, and an action's owner is like a folder.
    let names = || command.split(' ').filter_map(|word| word.rsplit(['/', '\\']).next());
    let words = || names().flat_map(|name| name.split(|it: char| !it.is_ascii_alphanumeric() && it != '_'));
    // Nor does `pip install pytest`.
    if words().skip(1).take(3).any(|word| word == "install") && !command.contains("mvn") {
        return Some(Purpose::Install);
    }
    let words: FxHashSet<_> =
        words().map(|word| if word.ends_with("lint") { "lint" } else { word }).collect();
    let has = |known: &[&str]| known.iter().any(|known| words.contains(known));
    WORDS.iter().find(|(_, known)| has(known)).map(|&(purpose, _)| purpose)
}

/// The runner fills in `needs.*.result` before it echoes a script, so what is left is a result as a literal.
fn checks_results(text: &str) -> bool {
    let is_comparison = |line: &str| {
        [" = ", "==", "!=", " -ne ", " -eq ", "=~"].iter().any(|operator| line.contains(operator))
            && RESULTS.iter().any(|result| line.split([' ', '"', '\'', '*', ';']).any(|word| word == *result))
    };
    let is_result = |line: &str| {
        let Some((name, value)) = line.split_once(": ") else { return false };
        name.contains("result") && RESULTS.contains(&value.trim_matches(['"', ',', ' ']))
    };
    let names_result = |text: &&str| RESULTS.iter().any(|result| text.contains(result));
    names_result(&text)
        && text.lines().filter(names_result).any(|line| is_comparison(line) || is_result(line))
}
