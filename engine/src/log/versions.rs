//! The versions of what a job installed, as package managers and pytest print them.

use std::collections::BTreeMap;

use super::{limits::VERSIONS, line::Line};

/// The words without which a line neither gives a version nor opens a list of them.
pub const MARKERS: &[&str] = &[
    "successfully installed ",
    "requirement already satisfied: ",
    "setting up ",
    "digest: sha256:",
    " package in ",
    " packages in ",
    "packages will be ",
    "  version",
    "test session starts",
];

/// A list has ended after this many lines in a row that are no entry of it.
const LONGEST_BREAK: u8 = 4;

#[derive(Default)]
pub struct Versions {
    found: BTreeMap<String, String>,
    /// The list under way, and how many lines ago its last entry was.
    list: Option<(List, u8)>,
}

/// What spreads over several lines.
#[derive(Clone)]
enum List {
    /// uv's ` + numpy==2.1.0`.
    Uv,
    /// conda's `numpy  conda-forge/linux-64::numpy-2.1.0-py312_0`, and its updates.
    Conda,
    /// `pip list`, `conda list` and mamba's transaction.
    Table,
    /// The lines under pytest's banner.
    Pytest,
    /// A pulled image's digest, which comes before its name.
    Pull(String),
}

impl Versions {
    /// Takes a line of output, which is flagged if it has one of the [`MARKERS`].
    #[inline]
    pub fn read(&mut self, line: &Line<'_>) {
        if line.flagged || self.is_in_list() {
            self.read_slowly(line.text.trim_ascii());
        }
    }

    pub fn is_in_list(&self) -> bool {
        self.list.is_some()
    }

    pub fn finish(self) -> BTreeMap<String, String> {
        self.found
    }

    fn read_slowly(&mut self, text: &str) {
        if let Some(list) = opening(text) {
            self.list = Some((list, 0));
        } else if let Some((list, silence)) = self.list.take() {
            let silence = if self.read_entry(&list, text).is_some() { 0 } else { silence + 1 };
            self.list = (silence <= LONGEST_BREAK).then_some((list, silence));
        }
        self.read_statement(text);
    }

    fn read_statement(&mut self, text: &str) -> Option<()> {
        if let Some(packages) = text.strip_prefix("Successfully installed ") {
            self.add_dashed(packages.split(' '))
        } else if let Some(rest) = text.strip_prefix("Requirement already satisfied: ") {
            let name = rest.split(|it| !is_name_character(it)).next()?;
            self.add(name, rest.strip_suffix(')')?.rsplit_once('(')?.1)
        } else {
            let (name, version) =
                text.strip_prefix("Setting up ")?.strip_suffix(") ...")?.split_once(" (")?;
            self.add(name.split(':').next()?, version)
        }
    }

    fn read_entry(&mut self, list: &List, text: &str) -> Option<()> {
        match list {
            List::Uv if text.starts_with("- ") => Some(()),
            List::Uv => {
                let (name, version) = text.strip_prefix(['+', '~'])?.trim_start().split_once("==")?;
                self.add(name, version.split(' ').next()?)
            }
            List::Conda => {
                let (name, last) = text.split_whitespace().next().zip(text.split_whitespace().last())?;
                let (package, _build) = last.rsplit("::").next()?.rsplit_once('-')?;
                self.add(name, package.rsplit('-').next()?)
            }
            List::Table if text.starts_with("- ") => Some(()),
            List::Table => {
                let mut words = text.trim_start_matches("+ ").split_whitespace();
                let (name, version) = (words.next()?, words.next()?);
                // A sentence has single spaces, and a table's longest name only one.
                (text.contains("  ") || words.next().is_none()).then(|| self.add(name, version))?
            }
            List::Pytest => match text.strip_prefix("plugins: ") {
                Some(plugins) => self.add_dashed(plugins.split(", ")),
                None => {
                    let versions = text.strip_prefix("platform ")?.split(" -- ").nth(1)?;
                    let (python, others) = versions.strip_prefix("Python ")?.split_once(", ")?;
                    self.add("python", python);
                    self.add_dashed(others.split(", "))
                }
            },
            List::Pull(digest) => {
                let (_, image) = text.strip_prefix("Status: ")?.rsplit_once(" for ")?;
                self.insert(format!("container {}", image.split('@').next()?), digest)
            }
        }
    }

    /// Takes words such as `cuda-bindings-13.0.1`.
    fn add_dashed<'a>(&mut self, packages: impl Iterator<Item = &'a str>) -> Option<()> {
        let added = packages.filter_map(|package| {
            let (name, version) = package.rsplit_once('-')?;
            self.add(name, version)
        });
        (added.count() > 0).then_some(())
    }

    fn add(&mut self, name: &str, version: &str) -> Option<()> {
        let is_package = name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
            && name.chars().all(is_name_character)
            && version.starts_with(|it: char| it.is_ascii_digit())
            && version.chars().all(|it| it.is_ascii_alphanumeric() || "._+-~:!".contains(it));
        // pip and uv spell one package differently.
        is_package.then(|| self.insert(name.to_ascii_lowercase().replace('_', "-"), version))?
    }

    /// What was installed last is what the tests ran with.
    fn insert(&mut self, name: String, version: &str) -> Option<()> {
        const LONGEST: usize = 200;
        let fits = self.found.len() < VERSIONS && name.len() + version.len() <= LONGEST;
        fits.then(|| drop(self.found.insert(name, version.to_owned())))
    }
}

fn opening(text: &str) -> Option<List> {
    let mut words = text.trim_start_matches("# ").split_whitespace();
    Some(match (words.next()?, words.next()?) {
        ("Package" | "Name", "Version") => List::Table,
        ("Installed", count) if count.parse::<u32>().is_ok() => List::Uv,
        ("The", "following") if ["INSTALLED:", "GRADED:", "UPDATED:"].iter().any(|it| text.ends_with(it)) => {
            List::Conda
        }
        (_, "test") if text.contains("= test session starts =") => List::Pytest,
        ("Digest:", digest) => List::Pull(digest.to_owned()),
        _ => return None,
    })
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "._-+".contains(character)
}

#[cfg(test)]
mod tests {
    use crate::{Rules, log::read};

    fn versions(log: &str) -> String {
        let found = read(log.as_bytes(), &Rules::builtin()).unwrap().versions;
        found.iter().map(|(name, version)| format!("{name}={version}")).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_installer_s_versions_are_read() {
        for (log, expected) in [
            ("Successfully installed Cython-3.1.2 cuda_core-0.4.0+cu13", "cuda-core=0.4.0+cu13 cython=3.1.2"),
            ("Requirement already satisfied: numpy>=1.2 in /v/lib (from a==1) (2.1.0)", "numpy=2.1.0"),
            (
                "Installed 2 packages in 9ms\n - six==1.0\n + six==1.16.0\n + a==2 (from file:///a)",
                "a=2 six=1.16.0",
            ),
            (
                "Package    Version\n---------- -------\nsetuptools 80.1\nsix        1.16",
                "setuptools=80.1 six=1.16",
            ),
            ("# Name    Version   Build  Channel\nzlib      1.3.1     h4_2   conda-forge", "zlib=1.3.1"),
            (
                "  Package   Version  Build\n────\n  Install:\n────\n\n  + rmm   25.8  h1  rapidsai  2MB",
                "rmm=25.8",
            ),
            (
                "The following NEW packages will be INSTALLED:\n\n  lib-a  c/noarch::lib-a-1.2-py_0",
                "lib-a=1.2",
            ),
            ("The following packages will be UPDATED:\n\n  zlib   1.2-h1_0 --> 1.3-h2_0", "zlib=1.3"),
            ("Setting up libnccl2:amd64 (2.27.3-1+cuda12.9) ...", "libnccl2=2.27.3-1+cuda12.9"),
            (
                "=== test session starts ===\nplatform linux -- Python 3.12.3, pytest-8.3.4 -- /bin/python\n\
                 rootdir: /a\nplugins: xdist-3.6.1, run-parallel-0.4",
                "pytest=8.3.4 python=3.12.3 run-parallel=0.4 xdist=3.6.1",
            ),
            (
                "Digest: sha256:ab12\nStatus: Downloaded newer image for org/ci:13",
                "container org/ci:13=sha256:ab12",
            ),
        ] {
            assert_eq!(versions(log), expected, "{log}");
        }
    }

    #[test]
    fn the_last_install_counts_and_other_words_do_not() {
        assert_eq!(versions("Successfully installed a-1.0\nSuccessfully installed a-2.0"), "a=2.0");
        assert_eq!(versions("Setting up the cluster (slowly) ...\nSuccessfully installed the hook"), "");
        assert_eq!(versions("Package  Version\nsix      1.0\nRan 3 tests in 2s\n\n\n\n\nstep  4"), "six=1.0");
    }
}
