//! The quarantine file. Entries are only ever appended, so whatever else people wrote in it stays.

use std::{
    env, fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use firstfault_report::answer::Excuse;
use jiff::civil::Date;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::pattern;
use crate::{
    config::{nearest, read_text},
    filled::filled,
};

pub const FILE_NAME: &str = "firstfault-quarantine.toml";

const ID_DIGITS: usize = 12;

const PREAMBLE: &str = "\
# Each entry excuses these tests only when they fail with this error on these rows, until it expires.
# In `error` and `rows`, * stands for any text. `firstfault quarantine check` says which entries can go.
";

#[derive(Clone, Debug)]
pub struct Entry {
    /// 0 until it is in a file.
    pub line: u64,
    pub excuse: Excuse,
    pub owner: String,
    pub ticket: String,
    /// Its last day.
    pub expires: Date,
}

#[derive(Debug)]
pub struct File {
    pub path: PathBuf,
    pub entries: Vec<Entry>,
    text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tables {
    #[serde(default)]
    entry: Vec<Spanned<Table>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    family: String,
    runner: Option<String>,
    tests: Vec<String>,
    error: String,
    rows: Vec<String>,
    owner: String,
    ticket: String,
    expires: Value,
}

impl File {
    /// The file that is named, here or in the environment, or else the nearest one.
    pub fn locate(named: Option<&Path>) -> Option<PathBuf> {
        let from_environment = || env::var_os("FIRSTFAULT_QUARANTINE").filter(|it| !it.is_empty());
        named.map(Path::to_owned).or_else(|| from_environment().map(PathBuf::from)).or_else(|| {
            let path = nearest(FILE_NAME)?;
            Some(if Path::new(FILE_NAME).is_file() { FILE_NAME.into() } else { path })
        })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text =
            read_text(path).with_context(|| format!("cannot read the quarantine file {}", path.display()))?;
        Self::parse(text, path)
    }

    /// The same, or an empty one if it does not exist yet.
    pub fn read_or_new(path: &Path) -> Result<Self> {
        if path.exists() { Self::read(path) } else { Self::parse(String::new(), path) }
    }

    fn parse(text: String, path: &Path) -> Result<Self> {
        let line = |offset: usize| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u64;
        let place = |offset: usize| format!("{}:{}", path.display(), line(offset));
        let tables: Tables = toml::from_str(&text).map_err(|error| {
            anyhow!("{}: {}", place(error.span().map_or(0, |span| span.start)), error.message())
        })?;
        let entry = |table: Spanned<Table>| {
            let start = table.span().start;
            table.into_inner().into_entry(line(start)).with_context(|| place(start))
        };
        let entries = tables.entry.into_iter().map(entry).collect::<Result<_>>()?;
        Ok(Self { path: path.to_owned(), entries, text })
    }

    /// The entry that has this id for its family.
    pub fn entry_for(&self, id: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.excuse.family == id)
    }

    /// Adds entries at the end, in the file's own encoding and line endings. Gives the text that was added.
    pub fn append(&self, entries: &[Entry]) -> Result<String> {
        let tables: String = entries.iter().map(|entry| format!("\n{}", entry.table())).collect();
        let opening = match self.text.as_bytes() {
            [] => PREAMBLE,
            [.., b'\n'] => "",
            _ => "\n",
        };
        let added = format!("{opening}{tables}");
        Self::parse(format!("{}{added}", self.text), &self.path).context("nothing was added")?;
        let write = || {
            let old = match fs::read(&self.path) {
                Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
                old => old?,
            };
            let mut file = fs::OpenOptions::new().create(true).append(true).open(&self.path)?;
            file.write_all(&encoded_like(&old, &added))
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(tables.trim_start().to_owned())
    }
}

fn encoded_like(old: &[u8], text: &str) -> Vec<u8> {
    let text = if old.contains(&b'\r') { text.replace('\n', "\r\n") } else { text.to_owned() };
    match old {
        [0xff, 0xfe, ..] => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into_bytes(),
    }
}

impl Table {
    fn into_entry(self, line: u64) -> Result<Entry> {
        let Self { family, runner, tests, error, rows, owner, ticket, expires } = self;
        ensure!(
            family.len() == ID_DIGITS && family.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "`family` must be a family's whole id, of {ID_DIGITS} digits, as `quarantine propose` shows it"
        );
        ensure!(
            runner.iter().flat_map(|it| it.chars()).all(|it| it.is_ascii_lowercase() || it == ' '),
            "`runner` must be a runner's name as reports give it, such as \"googletest\""
        );
        ensure!(!tests.is_empty(), "`tests` names no test");
        ensure!(
            pattern::is_telling(&error),
            "`error` would excuse nearly any failure; give the error's words"
        );
        ensure!(!rows.is_empty(), "`rows` names no job; for all of them, write [\"*\"]");
        ensure!(!owner.trim().is_empty(), "`owner` is empty; name who is to fix it");
        ensure!(!ticket.trim().is_empty(), "`ticket` is empty; say where the fix is tracked");
        let written = match &expires {
            Value::String(text) => text.clone(),
            Value::Datetime(date) => date.to_string(),
            _ => String::new(),
        };
        let Some(expires) = written.parse().ok().filter(|date: &Date| date.to_string() == written) else {
            bail!("`expires` must be a date, written as 2030-01-31")
        };
        let excuse = filled!(Excuse { family: family.to_ascii_lowercase(), runner, tests, error, rows });
        Ok(Entry { line, excuse, owner, ticket, expires })
    }
}

impl Entry {
    pub(super) fn is_in_force(&self, today: Date) -> bool {
        today <= self.expires
    }

    fn table(&self) -> String {
        let quoted = |text: &str| Value::from(text).to_string();
        let list = |names: &[String]| match names {
            [name] => format!("[{}]", quoted(name)),
            _ => format!("[\n{}]", String::from_iter(names.iter().map(|it| format!("  {},\n", quoted(it))))),
        };
        let Excuse { family, runner, tests, error, rows, .. } = &self.excuse;
        let fields = [
            ("family", Some(quoted(family))),
            ("runner", runner.as_deref().map(quoted)),
            ("tests", Some(list(tests))),
            ("error", Some(quoted(error))),
            ("rows", Some(list(rows))),
            ("owner", Some(quoted(&self.owner))),
            ("ticket", Some(quoted(&self.ticket))),
            ("expires", Some(self.expires.to_string())),
        ];
        let lines = fields.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?)));
        format!("[[entry]]\n{}", String::from_iter(lines))
    }
}
