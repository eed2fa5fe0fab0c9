//! `firstfault.toml`.

use std::{
    collections::BTreeMap,
    fmt::Display,
    fs, io,
    path::{Path, PathBuf},
};

use encoding_rs::UTF_8;
use firstfault_engine::{
    Rule, Rules,
    row::{RowPattern, RowPatterns},
};
use firstfault_report::{Family, Triage};
use serde::Deserialize;
use toml::Spanned;

use crate::blame::Owners;

const FILE_NAME: &str = "firstfault.toml";

/// A project's settings.
#[derive(Debug)]
pub struct Config {
    /// The default rules, with the project's own.
    pub rules: Rules,
    /// Its patterns for job names.
    pub rows: RowPatterns,
    /// What it says about families, by id or by a prefix of one.
    pub triage: BTreeMap<String, Triage>,
    /// Who owns which files, ahead of CODEOWNERS.
    pub owners: Owners,
    /// The names that `hygiene` looks for.
    pub hygiene: firstfault_hygiene::Config,
    /// The ids of the families in the quarantine file, which is a file of its own.
    pub quarantined: Vec<String>,
}

/// Why a settings file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It cannot be read.
    #[error("cannot read the settings in {}: {reason}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        reason: io::Error,
    },
    /// Something in it is wrong.
    #[error("{}:{line}: {message}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// What is wrong there.
        message: String,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    rule: Vec<Spanned<Rule>>,
    row: Vec<Spanned<RowPattern>>,
    family: BTreeMap<String, Remarks>,
    owner: Vec<Spanned<Ownership>>,
    hygiene: firstfault_hygiene::Config,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Remarks {
    note: Option<String>,
    issue: Option<String>,
    accepted: bool,
    owners: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ownership {
    paths: Vec<String>,
    owners: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            rules: Rules::builtin(),
            rows: RowPatterns::default(),
            triage: BTreeMap::new(),
            owners: Owners::default(),
            hygiene: firstfault_hygiene::Config::default(),
            quarantined: Vec::new(),
        }
    }
}

impl Config {
    /// Reads the file at `path`, or else the nearest one from the current folder up, if there is one.
    pub fn load(path: Option<&Path>) -> Result<Self, Error> {
        let Some(path) = path.map(Path::to_owned).or_else(|| nearest(FILE_NAME)) else {
            return Ok(Self::default());
        };
        match read_text(&path) {
            Ok(text) => Self::parse(&text, &path),
            Err(reason) => Err(Error::Unreadable { path, reason }),
        }
    }

    fn parse(text: &str, path: &Path) -> Result<Self, Error> {
        let invalid = |offset: usize, message: &dyn Display| Error::Invalid {
            path: path.to_owned(),
            line: 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count(),
            message: message.to_string(),
        };
        let file: File = toml::from_str(text)
            .map_err(|error| invalid(error.span().map_or(0, |span| span.start), &error.message()))?;
        for spanned in &file.rule {
            let rule = spanned.get_ref();
            rule.check().map_err(|error| {
                invalid(spanned.span().start, &format_args!("rule `{}`: {error}", rule.name))
            })?;
        }
        let mut rows = RowPatterns::default();
        for row in &file.row {
            rows.add(row.get_ref())
                .map_err(|error| invalid(row.span().start, &format_args!("row: {error}")))?;
        }
        let mut owners = Owners::default();
        for rule in &file.owner {
            let added = rule
                .get_ref()
                .paths
                .iter()
                .try_for_each(|path| owners.add(path, rule.get_ref().owners.clone()));
            added.map_err(|error| invalid(rule.span().start, &format_args!("owner: {error}")))?;
        }
        let rules = Rules::with(file.rule.into_iter().map(Spanned::into_inner).collect());
        let mut triage = BTreeMap::new();
        for (id, Remarks { note, issue, accepted, owners: named }) in file.family {
            let id = id.to_ascii_lowercase();
            owners.by_family.extend((!named.is_empty()).then(|| (id.clone(), named)));
            triage.insert(id, Triage { note, issue, accepted });
        }
        Ok(Self { rules, rows, triage, owners, hygiene: file.hygiene, quarantined: Vec::new() })
    }

    /// A warning for each `[family.ID]` that can be no id, or that fits several of these families.
    pub fn doubts<'a>(&'a self, families: &'a [Family]) -> impl Iterator<Item = String> + 'a {
        self.triage.keys().filter_map(|prefix| {
            let is_id = !prefix.is_empty() && prefix.bytes().all(|byte| byte.is_ascii_hexdigit());
            match families.iter().filter(|family| family.has_id(prefix)).count() {
                _ if !is_id => Some(format!("[family.{prefix}] is no family's id; `report` shows them")),
                0 | 1 => None,
                count => Some(format!("[family.{prefix}] applies to {count} families; give more of the id")),
            }
        })
    }
}

/// The file of this name in the current folder, or the first above it.
pub(crate) fn nearest(name: &str) -> Option<PathBuf> {
    std::env::current_dir().ok()?.ancestors().map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// The text of a file as any editor may have saved it.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    Ok(UTF_8.decode(&fs::read(path)?).0.replace("\r\n", "\n").replace('\r', "\n"))
}
