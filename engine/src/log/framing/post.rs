//! What GitHub's post steps say about a job: some run only if it has succeeded.

use super::is_action;

/// How a post step begins. It does not name its action.
pub const OPENING: &str = "Post job cleanup.";
/// What the post steps that save a cache print.
pub const SIGNS_OF_SUCCESS: [&str; 3] =
    ["Cache saved with key: ", "Cache saved with the key: ", "Cache hit occurred on the primary key "];

/// GitHub's own actions that have no post step in a job that has failed.
const SILENT_WHEN_RED: [&str; 10] = [
    "cache",
    "cache/restore",
    "cache/save",
    "download-artifact",
    "github-script",
    "setup-dotnet",
    "setup-go",
    "setup-node",
    "setup-python",
    "upload-artifact",
];

/// Whether a line of a post step is one that only a green job prints.
pub fn shows_success(text: &str) -> bool {
    SIGNS_OF_SUCCESS.iter().any(|sign| text.starts_with(sign))
}

/// Counts post steps against the most that a red job could have.
#[derive(Default)]
pub struct PostSteps {
    /// Unknown in a log that has lost its start.
    most_when_red: Option<u32>,
    seen: u32,
}

impl PostSteps {
    pub fn read_setup(&mut self, text: &str) {
        if text.starts_with("Current runner version: ") {
            self.most_when_red.get_or_insert(0);
        }
    }

    pub fn read_step(&mut self, command: &str) {
        let official = command.strip_prefix("actions/").and_then(|action| action.split('@').next());
        let is_local = command.starts_with(['.', '/']) && !command.contains(' ');
        if is_local || is_action(command) && !official.is_some_and(|name| SILENT_WHEN_RED.contains(&name)) {
            self.most_when_red = self.most_when_red.map(|most| most.saturating_add(1));
        }
    }

    pub fn one_more_shows_success(&mut self) -> bool {
        self.seen = self.seen.saturating_add(1);
        self.most_when_red.is_some_and(|most| self.seen > most)
    }
}
