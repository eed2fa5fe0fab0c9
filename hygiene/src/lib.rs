//! Checks Python tests for leaked CUDA memory pools.
//!
//! A test suite shares one process, and so one address space. [`check`] finds the lines that use it up, and
//! [`findings_for_tests`] finds those that given tests can reach.
//!
//! ```
//! use firstfault_hygiene::{Config, Rule, check};
//!
//! let project = tempfile::tempdir()?;
//! std::fs::write(project.path().join("test_a.py"), "options = DeviceMemoryResourceOptions()")?;
//! let checked = check(&[project.path()], &Config::default());
//! assert_eq!(checked.findings[0].rule, Rule::UncappedPool);
//! # Ok::<(), std::io::Error>(())
//! ```

mod config;
mod files;
mod finding;
mod index;
mod module;
mod outline;
mod reach;
mod rules;
mod scope;
mod syntax;

use std::path::Path;

use rayon::prelude::*;

pub use crate::{
    config::Config,
    finding::{Checked, Error, Finding, Rule},
    reach::findings_for_tests,
};
use crate::{files::MarkerUse, module::Module};

/// Checks these files, and the Python files in these folders.
pub fn check(paths: &[impl AsRef<Path>], config: &Config) -> Checked {
    let (files, errors) = files::find(paths);
    let results: Vec<_> = files.par_iter().map(|path| check_file(path, config)).collect();

    let mut checked = Checked { errors, ..Checked::default() };
    let mut marker = MarkerUse::new(config);
    for (path, result) in files.iter().zip(results) {
        match result {
            Ok((findings, uses_marker)) => {
                checked.files += 1;
                checked.findings.extend(findings);
                if uses_marker {
                    marker.seen_in(path);
                }
            }
            Err(error) => checked.errors.push(error),
        }
    }
    checked.findings.retain(|finding| marker.allows(finding));
    checked
}

/// A file's findings, and whether it uses the marker.
fn check_file(path: &Path, config: &Config) -> Result<(Vec<Finding>, bool), Error> {
    let parsed = syntax::parse(path)?;
    let findings = if rules::could_apply(&parsed.source, config) {
        rules::check(&Module::new(&parsed), path, config)
    } else {
        Vec::new()
    };
    Ok((findings, files::uses_marker(&parsed.source, config)))
}
