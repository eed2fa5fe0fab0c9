//! Puts plugins into whichever pytest a command starts, and reads what they write.

use std::{env, fs, io, process::Command};

use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;

use crate::Error;

/// The plugin that projects vendor, and that the others build on.
pub(crate) const PLUGIN: &str = include_str!("../../python/firstfault_plugin.py");

const MODULES: [(&str, &str); 8] = [
    ("plugin", PLUGIN),
    ("channel", include_str!("../../python/firstfault_channel.py")),
    ("fork", include_str!("../../python/firstfault_fork.py")),
    ("gauge", include_str!("../../python/firstfault_gauge.py")),
    ("libraries", include_str!("../../python/firstfault_libraries.py")),
    ("origin", include_str!("../../python/firstfault_origin.py")),
    ("replay", include_str!("../../python/firstfault_replay.py")),
    ("trace", include_str!("../../python/firstfault_trace.py")),
];

/// The folder of one run's plugins, settings and events.
pub(crate) struct Injection(TempDir);

impl Injection {
    /// Each of `topics` is a plugin, such as `trace` for `firstfault_trace.py`, with its settings.
    pub(crate) fn new(command: &mut Command, topics: &[(&str, Value)]) -> Result<Self, Error> {
        let folder = tempfile::tempdir().map_err(Error::io("create a temporary folder"))?;
        let modules = MODULES.map(|(name, source)| (format!("firstfault_{name}.py"), source.to_owned()));
        let settings = topics.iter().map(|(topic, settings)| (format!("{topic}.json"), settings.to_string()));
        for (name, content) in modules.into_iter().chain(settings) {
            fs::write(folder.path().join(name), content).map_err(Error::io("write the pytest plugin"))?;
        }
        let plugins = topics
            .iter()
            .fold("firstfault_plugin".to_owned(), |all, (topic, _)| format!("{all},firstfault_{topic}"));
        for (variable, ours, separator) in [
            ("PYTHONPATH", folder.path().as_os_str(), if cfg!(windows) { ";" } else { ":" }),
            ("PYTEST_PLUGINS", plugins.as_ref(), ","),
        ] {
            let mut value = ours.to_owned();
            if let Some(theirs) = env::var_os(variable).filter(|theirs| !theirs.is_empty()) {
                value.extend([separator.as_ref(), theirs.as_os_str()]);
            }
            command.env(variable, value);
        }
        // The plugins stay out of a pytest that a test starts, which they know by this.
        command.env_remove("PYTEST_CURRENT_TEST");
        Ok(Self(folder))
    }

    /// What a plugin has written so far in each process, oldest first.
    pub(crate) fn events<T: DeserializeOwned>(&self, topic: &str) -> Result<Vec<Vec<T>>, Error> {
        let read = || {
            let entries = fs::read_dir(self.0.path())?;
            let mut files = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
            files.retain(|path| path.extension().is_some_and(|extension| extension == topic));
            files.sort();
            // A crash can cut the last line short.
            let parse =
                |text: String| text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
            files.iter().map(|path| fs::read_to_string(path).map(parse)).collect::<io::Result<_>>()
        };
        read().map_err(Error::io("read what the pytest plugin wrote"))
    }
}
