//! Reads the logs in files, folders and standard input.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow};
use firstfault_engine::{Rules, input};
use firstfault_report::Job;
use rayon::prelude::*;
use walkdir::WalkDir;

use super::loaded::{Loaded, Origin, STDIN};

/// Reads every log in `paths`, in order and on all cores.
pub(crate) fn load(paths: &[PathBuf], rules: &Rules) -> Vec<Result<Loaded>> {
    let files: Vec<_> = paths.iter().flat_map(|path| files_in(path)).collect();
    // One at a time, so that a core which draws a large log does not hold up a batch of others.
    let logs = files.into_par_iter().with_max_len(1).flat_map_iter(|file| match file {
        Ok(path) => read(&path, rules),
        Err(error) => vec![Err(error)],
    });
    logs.collect()
}

/// The path itself, or each file under it other than hidden ones and the steps of an unzipped run.
fn files_in(path: &Path) -> Vec<Result<PathBuf>> {
    if !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let visible = walk
        .filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let (mut files, mut faults) = (Vec::new(), Vec::new());
    for entry in visible {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) => faults.push(anyhow!("{error}")),
        }
    }
    if files.is_empty() && faults.is_empty() {
        faults.push(anyhow!("{}: the folder is empty; give one with logs in it", path.display()));
    }
    let repeats = input::repeats(&files);
    let once = files.into_iter().zip(repeats).filter(|(_, repeats)| !repeats).map(|(file, _)| Ok(file));
    once.chain(faults.into_iter().map(Err)).collect()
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
        let source = format!(
            "{}{}",
            path.display(),
            entry.as_ref().map(|entry| format!("!{entry}")).unwrap_or_default()
        );
        let facts = facts.map_err(|error| anyhow!("{source}: {error}"))?;
        let name = facts.job_name.clone().or(name).unwrap_or_default();
        Ok(Loaded {
            facts,
            known: Job { name, source: Some(source), ..Job::default() },
            annotations: Vec::new(),
            origin: Origin::File { path: path.to_owned(), entry },
            is_baseline: false,
        })
    };
    logs.into_iter().map(load).collect()
}
