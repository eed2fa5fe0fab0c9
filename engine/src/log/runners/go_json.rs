//! `go test -json`, which wraps each line of every package's plain output in an event.

use serde::Deserialize;

/// An event that carries a line.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Event {
    /// Empty for the compiler's output.
    #[serde(default)]
    pub package: String,
    #[serde(default)]
    test: String,
    output: Option<String>,
}

impl Event {
    /// Whether a line could be an event, after whatever header it has.
    #[inline]
    pub fn may_be(line: &str) -> bool {
        line.ends_with('}')
    }

    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        let is_event = text.starts_with("{\"") && text.contains("\"Action\":\"");
        is_event.then(|| serde_json::from_str(text).ok())?
    }

    /// The lines that `go test -v` would have printed.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let output = self.output.as_deref().map(str::trim_end);
        // Parallel tests take turns, and only the event says whose turn it is.
        let is_test_s_own = output.is_some_and(|text| text.starts_with(' ') && !text.contains("--- "));
        let turn = (is_test_s_own && !self.test.is_empty()).then(|| format!("=== NAME  {}", self.test));
        turn.into_iter().chain(output.map(str::to_owned))
    }
}
