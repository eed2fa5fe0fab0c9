//! Reads the inputs of `analyze`: files, folders and standard input.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use anyhow::{Error, Result, anyhow};
use firstfault_engine::{
    Rules,
    classify::{self, Context},
    input,
    log::Facts,
};
use firstfault_report::{Job, Outcome};
use rayon::prelude::*;
use walkdir::WalkDir;

const STDIN: &str = "-";

/// A log that has been read.
pub(super) struct Loaded {
    pub facts: Facts,
    path: PathBuf,
    entry: Option<String>,
    /// The job's name, if an archive gave it.
    name: Option<String>,
}

impl Loaded {
    /// The name of the job that wrote the log, if anything gives it.
    pub fn job_name(&self) -> Option<&str> {
        self.facts.job_name.as_deref().or(self.name.as_deref())
    }

    /// Where it is from, as [`Job::source`] has it.
    pub fn source(&self) -> String {
        let entry = self.entry.as_ref().map(|entry| format!("!{entry}"));
        format!("{}{}", self.path.display(), entry.unwrap_or_default())
    }

    pub fn context(&self) -> Context<'_> {
        Context::default()
    }

    pub fn outcome(&self) -> Outcome {
        classify::outcome(&self.facts)
    }

    /// Fills in what only the input knows of its job.
    pub fn identify(&self, job: Job) -> Job {
        let file_name = || match self.path.file_name() {
            Some(name) if name != STDIN => name.to_string_lossy().into_owned(),
            _ => "standard input".to_owned(),
        };
        let name = self.job_name().or(self.entry.as_deref()).map_or_else(file_name, Into::into);
        Job { name, source: Some(self.source()), ..job }
    }
}

/// Reads every log in `paths`, in order and on all cores, and says what is wrong with the rest.
pub(super) fn load(paths: &[PathBuf], rules: &Rules) -> (Vec<Loaded>, Vec<Error>) {
    let files: Vec<_> = paths.iter().flat_map(|path| files_in(path)).collect();
    // One at a time, so that a core which draws a large log does not hold up a batch of others.
    let logs = files.into_par_iter().with_max_len(1).flat_map_iter(|file| match file {
        Ok(path) => read(&path, rules),
        Err(error) => vec![Err(error)],
    });
    logs.partition_map(|log| log.map_or_else(rayon::iter::Either::Right, rayon::iter::Either::Left))
}

/// The path itself, or each file under it other than hidden ones.
fn files_in(path: &Path) -> Vec<Result<PathBuf>> {
    if !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let visible = walk
        .filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let files = visible.filter(|entry| entry.as_ref().map_or(true, |entry| entry.file_type().is_file()));
    let files: Vec<_> =
        files.map(|entry| entry.map(|entry| entry.into_path()).map_err(|error| anyhow!("{error}"))).collect();
    if files.is_empty() {
        vec![Err(anyhow!("{}: the folder is empty; give one with logs in it", path.display()))]
    } else {
        files
    }
}

fn read(path: &Path, rules: &Rules) -> Vec<Result<Loaded>> {
    let logs = if path == Path::new(STDIN) {
        input::read_stream(io::stdin().lock(), rules)
    } else {
        match File::open(path) {
            Ok(file) => input::read(file, rules),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return vec![Err(anyhow!("{}: no such file or folder; check the path", path.display()))];
            }
            Err(error) => return vec![Err(anyhow!("{}: cannot open it: {error}", path.display()))],
        }
    };
    let load = |input::Log { entry, name, facts }| {
        let log = Loaded { facts: Facts::default(), path: path.to_owned(), entry, name };
        match facts {
            Ok(facts) => Ok(Loaded { facts, ..log }),
            Err(error) => Err(anyhow!("{}: {error}", log.source())),
        }
    };
    logs.into_iter().map(load).collect()
}
