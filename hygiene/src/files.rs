//! Finds Python files, and whether the project around one uses the marker.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::{self, Path, PathBuf},
};

use walkdir::{DirEntry, WalkDir};

use crate::{Config, Error, Finding, Rule};

/// The files that can register a marker. Any of them marks a project's root.
const SETTINGS: [&str; 6] =
    ["pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", "setup.cfg", "tox.ini"];

/// The files among `paths`, and the Python files in the folders among them, each once and in order.
pub fn find(paths: &[impl AsRef<Path>]) -> (Vec<PathBuf>, Vec<Error>) {
    let (mut files, mut errors) = (Vec::new(), Vec::new());
    for root in paths.iter().map(AsRef::as_ref) {
        for entry in
            WalkDir::new(root).into_iter().filter_entry(|entry| entry.depth() == 0 || !is_foreign(entry))
        {
            match entry {
                Ok(entry) if is_wanted(&entry) => {
                    files.push(entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned());
                }
                Ok(_) => {}
                Err(error) => errors.push(Error::Unreadable {
                    path: error.path().unwrap_or(root).to_owned(),
                    reason: error
                        .into_io_error()
                        .unwrap_or_else(|| io::Error::other("it is a loop of links")),
                }),
            }
        }
    }
    files.sort();
    files.dedup();
    (files, errors)
}

fn is_wanted(entry: &DirEntry) -> bool {
    match entry.depth() {
        0 => !entry.path().is_dir(),
        _ => entry.path().extension().is_some_and(|extension| extension == "py") && entry.path().is_file(),
    }
}

/// Whether this is hidden, or a folder of installed packages.
fn is_foreign(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    name.starts_with('.')
        || matches!(&*name, "node_modules" | "site-packages")
        || entry.file_type().is_dir()
            && ["pyvenv.cfg", "conda-meta"].iter().any(|sign| entry.path().join(sign).exists())
}

/// Whether Python source applies, registers or asks for the marker.
pub fn uses_marker(source: &str, config: &Config) -> bool {
    mentions(source, &config.marker).any(|before| before.ends_with("mark.") || before.ends_with(['"', '\'']))
}

/// The text before each use of a whole word.
fn mentions<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = &'a str> {
    let in_word = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(word)
        .map(move |(start, _)| (&text[..start], &text[start + word.len()..]))
        .filter(move |(before, after)| !before.ends_with(in_word) && !after.starts_with(in_word))
        .map(|(before, _)| before)
}

/// Which projects use the marker. A hook is given only the changed files, so the settings and the
/// `conftest.py` files above a file count as well as the files that were checked.
pub struct MarkerUse<'a> {
    config: &'a Config,
    /// Roots of projects in which a checked file uses it. Files in no project share `None`.
    seen: HashSet<Option<PathBuf>>,
    folders: HashMap<PathBuf, Surroundings>,
}

#[derive(Clone, Default)]
struct Surroundings {
    root: Option<PathBuf>,
    registers_marker: bool,
}

impl<'a> MarkerUse<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, seen: HashSet::new(), folders: HashMap::new() }
    }

    pub fn seen_in(&mut self, file: &Path) {
        let root = self.around(file).root;
        self.seen.insert(root);
    }

    /// False for a finding of the marker rule where that rule does not apply.
    pub fn allows(&mut self, finding: &Finding) -> bool {
        finding.rule != Rule::UnmarkedPool
            || self.config.require_marker.unwrap_or_else(|| {
                let around = self.around(&finding.file);
                around.registers_marker || self.seen.contains(&around.root)
            })
    }

    fn around(&mut self, path: &Path) -> Surroundings {
        let Some(folder) = path::absolute(path).ok().and_then(|path| Some(path.parent()?.to_owned())) else {
            return Surroundings::default();
        };
        if let Some(known) = self.folders.get(&folder) {
            return known.clone();
        }
        let read = |name| {
            fs::read(folder.join(name)).ok().map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned())
        };
        let settings: Vec<_> = SETTINGS.into_iter().filter_map(read).collect();
        let is_repository = folder.join(".git").exists();
        let mut around = if is_repository { Surroundings::default() } else { self.around(&folder) };
        if is_repository || !settings.is_empty() {
            around.root = Some(folder.clone());
        }
        around.registers_marker |=
            settings.iter().any(|text| mentions(text, &self.config.marker).next().is_some())
                || read("conftest.py").is_some_and(|source| uses_marker(&source, self.config));
        self.folders.insert(folder, around.clone());
        around
    }
}
