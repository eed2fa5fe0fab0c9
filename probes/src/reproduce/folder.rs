//! What `reproduce` keeps in the checkout: an unfinished search's runs, the last output, and the result.

use std::{
    collections::VecDeque,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use firstfault_report::Reproduction;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::runner::Run;
use crate::Error;

pub(super) const ROOT: &str = ".firstfault";
const RUNS: &str = "runs.jsonl";
const RESULT: &str = "result.json";

pub(super) fn digest(value: &impl Serialize) -> u64 {
    xxh3_64(&serde_json::to_vec(value).unwrap_or_default())
}

/// One failure's folder.
pub(super) struct Folder(PathBuf);

impl Folder {
    pub(super) fn create(failure: u64) -> Result<Self, Error> {
        let path = Path::new(ROOT).join(format!("{failure:016x}"));
        fs::create_dir_all(&path)
            .and_then(|()| fs::write(Path::new(ROOT).join(".gitignore"), "*\n"))
            .and_then(|()| std::path::absolute(&path))
            .map(Self)
            .map_err(Error::io(format!("create {}", path.display())))
    }

    pub(super) fn output(&self) -> PathBuf {
        self.0.join("output.log")
    }

    /// Takes out the runs that were kept, each with the digest of what it was to do.
    pub(super) fn take_runs(&self) -> VecDeque<(u64, Run)> {
        let text = fs::read_to_string(self.0.join(RUNS)).unwrap_or_default();
        self.forget_runs();
        // A kill can cut the last line short.
        text.lines().map_while(|line| serde_json::from_str(line).ok()).collect()
    }

    pub(super) fn keep_run(&self, plan: u64, run: &Run) -> Result<(), Error> {
        let path = self.0.join(RUNS);
        let append = || -> io::Result<()> {
            let line = serde_json::to_string(&(plan, run))? + "\n";
            File::options().create(true).append(true).open(&path)?.write_all(line.as_bytes())
        };
        append().map_err(Error::io(format!("write {}", path.display())))
    }

    pub(super) fn forget_runs(&self) {
        fs::remove_file(self.0.join(RUNS)).ok();
    }

    pub(super) fn result(&self) -> Option<Reproduction> {
        serde_json::from_slice(&fs::read(self.0.join(RESULT)).ok()?).ok()
    }

    pub(super) fn keep_result(&self, result: &Reproduction) -> Result<(), Error> {
        let path = self.0.join(RESULT);
        let written =
            serde_json::to_vec(result).map_err(io::Error::from).and_then(|json| fs::write(&path, json));
        written.map_err(Error::io(format!("write {}", path.display())))
    }
}
