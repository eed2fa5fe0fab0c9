//! Reads the JSON that travels between a GPU runner and a workstation.

use std::{
    fs,
    io::{self, Read},
    path::Path,
};

use encoding_rs::UTF_8;
use firstfault_report::{Confirmation, Report, Reproduction};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;

/// Reads a report's JSON from a file, or from stdin for `-`.
pub fn read_report(path: &Path) -> Result<Report, Error> {
    read(path, &["jobs", "families"], "a report from `firstfault analyze --format json`")
}

/// Reads the JSON that `probe confirm` printed from a file, or from stdin for `-`.
pub fn read_confirmation(path: &Path) -> Result<Confirmation, Error> {
    read(path, &["trials"], "a result of `probe confirm --format json`")
}

/// What a command found on a GPU runner.
#[derive(Debug)]
#[non_exhaustive]
pub enum Measured {
    /// The result of `probe confirm`.
    Confirmation(Box<Confirmation>),
    /// The result of `reproduce`.
    Reproduction(Box<Reproduction>),
}

impl Measured {
    /// The id of the family that it is about.
    pub fn family(&self) -> Option<&str> {
        match self {
            Self::Confirmation(result) => result.family.as_deref(),
            Self::Reproduction(result) => result.family.as_deref(),
        }
    }
}

/// Reads the JSON that `probe confirm` or `reproduce` printed from a file, or from stdin for `-`.
pub fn read_result(path: &Path) -> Result<Measured, Error> {
    let expected = "a result of `probe confirm --format json` or `reproduce --format json`";
    let value: Value = read(path, &["trials", "culprits"], expected)?;
    let result = match value.get("trials") {
        Some(_) => serde_json::from_value(value).map(Measured::Confirmation),
        None => serde_json::from_value(value).map(Measured::Reproduction),
    };
    result.map_err(|error| Error::WrongFile {
        file: path.display().to_string(),
        expected,
        problem: error.to_string(),
    })
}

/// Every field of these types is optional, so any JSON object would pass without one of `keys`.
fn read<T: DeserializeOwned>(path: &Path, keys: &[&str], expected: &'static str) -> Result<T, Error> {
    let source = || -> io::Result<Box<dyn Read>> {
        Ok(if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(fs::File::open(path)?) })
    };
    let mut bytes = Vec::new();
    source()
        .and_then(|mut source| source.read_to_end(&mut bytes))
        .map_err(Error::io(format!("read {}", path.display())))?;
    let wrong = |problem: String| Error::WrongFile { file: path.display().to_string(), expected, problem };
    // PowerShell's `>` writes UTF-16, or UTF-8 with a byte-order mark.
    let (json, ..) = UTF_8.decode(&bytes);
    let value: Value = serde_json::from_str(&json).map_err(|error| wrong(error.to_string()))?;
    if keys.iter().all(|key| value.get(key).is_none()) {
        return Err(wrong(format!("it has no {:?}", keys[0])));
    }
    serde_json::from_value(value).map_err(|error| wrong(error.to_string()))
}
