//! `firstfault quarantine plugin`.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use firstfault_probes::QUARANTINE_PLUGIN;

use crate::cli::{exit::Exit, output};

const NAME: &str = "firstfault_quarantine.py";

/// What every version of the plugin has in it.
const MARK: &str = r#"TITLE = "firstfault quarantine""#;

/// Write the pytest plugin that runs quarantined tests, and excuses only the failures that the file names
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  firstfault quarantine plugin && python -m pytest -p firstfault_quarantine"
)]
pub(super) struct Args {
    /// The file or folder to write it to, or - for stdout
    #[arg(default_value = NAME)]
    path: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        if self.path == Path::new("-") {
            output::stdout().write_all(QUARANTINE_PLUGIN.as_bytes())?;
            return Ok(Exit::Done);
        }
        let path = if self.path.is_dir() { self.path.join(NAME) } else { self.path };
        let is_foreign = fs::read(&path).is_ok_and(|old| !String::from_utf8_lossy(&old).contains(MARK));
        ensure!(!is_foreign, "{} exists and is not this plugin; name another file", path.display());
        fs::write(&path, QUARANTINE_PLUGIN).with_context(|| format!("cannot write {}", path.display()))?;
        let module = path.file_stem().unwrap_or_default().display();
        output::note(format_args!(
            "wrote {}; with its folder on Python's path, run pytest with -p {module}",
            path.display()
        ));
        Ok(Exit::Done)
    }
}
