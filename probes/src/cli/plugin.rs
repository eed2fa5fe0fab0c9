//! Writes out the pytest plugins that projects keep a copy of.

use std::{fs, path::Path};

use super::output::write;
use crate::{Error, suite::PLUGIN, text::note};

/// A pytest plugin in one file.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plugin {
    /// Its usual file name.
    pub name: &'static str,
    source: &'static str,
    /// What every version has in it, so that an older copy may be replaced.
    mark: &'static str,
}

impl Plugin {
    /// Leaves evidence of each OOM in a log.
    pub(super) const EVIDENCE: Self =
        Self { name: "firstfault_plugin.py", source: PLUGIN, mark: "[firstfault] oom" };

    /// Excuses the failures that the quarantine file names.
    pub const QUARANTINE: Self = Self {
        name: "firstfault_quarantine.py",
        source: include_str!("../../python/firstfault_quarantine.py"),
        mark: r#"TITLE = "firstfault quarantine""#,
    };

    /// Writes it to a file, into a folder, or for `-` to stdout. A file that is something else is left alone.
    pub fn write_to(&self, path: &Path) -> Result<(), Error> {
        if path == Path::new("-") {
            return write(None, self.source);
        }
        let path = if path.is_dir() { &path.join(self.name) } else { path };
        if fs::read(path).is_ok_and(|old| !String::from_utf8_lossy(&old).contains(self.mark)) {
            return Err(Error::NotOurFile(path.display().to_string()));
        }
        write(Some(path), self.source)?;
        let module = path.file_stem().unwrap_or_default().display();
        note(format_args!(
            "wrote {}; with its folder on Python's path, run pytest with -p {module}",
            path.display()
        ));
        Ok(())
    }
}
