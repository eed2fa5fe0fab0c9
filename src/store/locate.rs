//! Finds the store, and the repositories in it.

use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
};

use url::Url;

use super::{Error, Origin, Result, files};

/// The format's number is a folder's name, which unlike a file's content cannot be damaged.
const FORMAT_PREFIX: &str = "format-";
const FORMAT: u32 = 1;

/// Where the store is when none is named.
pub fn default_root() -> Result<PathBuf> {
    Ok(dirs::data_local_dir().ok_or(Error::NoDataDirectory)?.join("firstfault"))
}

/// The repositories in a store, the most recently fetched first.
pub fn origins(root: &Path) -> Result<Vec<Origin>> {
    Ok(survey(root)?.found.into_iter().map(|(_, origin)| origin).collect())
}

pub(super) fn find(root: &Path, name: Option<&str>) -> Result<(PathBuf, Origin)> {
    let Survey { mut found, unreadable } = survey(root)?;
    let chosen = found.iter().position(|(_, origin)| name.is_none_or(|name| origin.is_called(name)));
    match (chosen, unreadable, name) {
        (Some(index), ..) => Ok(found.swap_remove(index)),
        (None, Some(error), _) => Err(error),
        (None, None, Some(name)) if !found.is_empty() => Err(Error::NoSuchRepository {
            name: name.to_owned(),
            present: found.into_iter().map(|(_, origin)| origin.repository.name).collect(),
        }),
        _ => Err(Error::Empty(root.to_owned())),
    }
}

pub(super) fn find_all(root: &Path) -> Result<Vec<(PathBuf, Origin)>> {
    let Survey { mut found, unreadable } = survey(root)?;
    found.sort_by(|(a, _), (b, _)| a.cmp(b));
    if found.is_empty() {
        Err(unreadable.unwrap_or_else(|| Error::Empty(root.to_owned())))
    } else {
        Ok(found)
    }
}

/// A repository's folder. It is named by id, which survives a rename, and by host, as ids are per host.
pub(super) fn place(root: &Path, origin: &Origin) -> Result<PathBuf> {
    let host = Url::parse(&origin.api_url).ok().and_then(|url| url.host_str().map(str::to_owned));
    let host = host.unwrap_or_else(|| "local".to_owned()).replace([':', '[', ']'], "_");
    Ok(format_folder(root)?.join(format!("{host}-{}", origin.id)))
}

#[derive(Default)]
struct Survey {
    found: Vec<(PathBuf, Origin)>,
    unreadable: Option<Error>,
}

fn survey(root: &Path) -> Result<Survey> {
    let mut survey = Survey::default();
    let dirs = files::entries(&format_folder(root)?)?.into_iter().map(|entry| entry.path());
    for dir in dirs.filter(|dir| dir.join(ORIGIN).exists()) {
        match files::read_json(&dir.join(ORIGIN)) {
            Ok(origin) => survey.found.push((dir, origin)),
            Err(error) => survey.unreadable = Some(error),
        }
    }
    survey.found.sort_by_key(|(_, origin)| Reverse(origin.fetched_at));
    Ok(survey)
}

fn format_folder(root: &Path) -> Result<PathBuf> {
    let formats = files::entries(root)?
        .into_iter()
        .filter_map(|entry| entry.file_name().to_str()?.strip_prefix(FORMAT_PREFIX)?.parse::<u32>().ok());
    match formats.max() {
        Some(format) if format > FORMAT => Err(Error::NewerFormat { root: root.to_owned(), format }),
        _ => Ok(root.join(format!("{FORMAT_PREFIX}{FORMAT}"))),
    }
}

pub(super) const ORIGIN: &str = "repository.json";
