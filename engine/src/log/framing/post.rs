//! What GitHub's post steps say about a job: some run only if it has succeeded.

/// How a post step begins. It does not name its action.
pub const OPENING: &str = "Post job cleanup.";
/// What the post steps that save a cache print.
pub const SIGNS_OF_SUCCESS: [&str; 3] =
    ["Cache saved with key: ", "Cache saved with the key: ", "Cache hit occurred on the primary key "];

/// GitHub's own actions whose post step runs only in a green job.
const ONLY_WHEN_GREEN: [&str; 5] = ["cache", "setup-dotnet", "setup-go", "setup-node", "setup-python"];
/// Those that have none.
const NEVER: [&str; 5] =
    ["cache/restore", "cache/save", "download-artifact", "github-script", "upload-artifact"];

/// Whether a line of a post step is one that only a green job prints.
pub fn shows_success(text: &str) -> bool {
    SIGNS_OF_SUCCESS.iter().any(|sign| text.starts_with(sign))
}

/// Whether a command is `owner/repository@ref`.
pub fn is_action(command: &str) -> bool {
    !command.contains(' ') && command.split_once('@').is_some_and(|(action, _)| action.contains('/'))
}

/// Counts post steps against the most that a red job could have.
#[derive(Default)]
pub struct PostSteps {
    /// A log that has lost its start has lost some of its actions too.
    has_start: bool,
    only_when_green: usize,
    most_when_red: usize,
    seen: usize,
}

impl PostSteps {
    pub fn read_setup(&mut self, text: &str) {
        self.has_start |= text.starts_with("Current runner version: ");
    }

    pub fn read_step(&mut self, command: &str) {
        let is_local = command.starts_with(['.', '/']) && !command.contains(' ');
        match command.strip_prefix("actions/").and_then(|action| action.split('@').next()) {
            Some(name) if ONLY_WHEN_GREEN.contains(&name) => self.only_when_green += 1,
            Some(name) if NEVER.contains(&name) => {}
            _ => self.most_when_red += usize::from(is_local || is_action(command)),
        }
    }

    pub fn one_more_shows_success(&mut self) -> bool {
        self.seen += 1;
        // A lone post step is the checkout's, even where that step was left out of the log.
        self.has_start && self.only_when_green > 0 && self.seen > self.most_when_red.max(1)
    }
}
