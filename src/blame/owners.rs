//! Who owns a file, by rules in the form of CODEOWNERS.

use std::{collections::BTreeMap, path::Path};

use firstfault_report::{Nature, Report};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::files::own_files;

/// Patterns for paths, each with its owners. The last that matches decides.
#[derive(Clone, Debug, Default)]
pub struct Owners {
    rules: Vec<Rule>,
    /// The owners of single families, by the start of the id. They come before any rule.
    pub by_family: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug)]
struct Rule {
    pattern: Gitignore,
    /// Unlike in git, `docs/*` does not reach into the folders of `docs`.
    is_deep: bool,
    owners: Vec<String>,
}

impl Owners {
    /// The rules of a CODEOWNERS file. Like GitHub, it passes over the lines that it cannot use.
    pub fn parse(text: &str) -> Self {
        let mut owners = Self::default();
        for line in text.lines() {
            let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
            if let Some(pattern) = words.next().filter(|pattern| !pattern.starts_with('!')) {
                let _ = owners.add(pattern, words.map(str::to_owned).collect());
            }
        }
        owners
    }

    /// Adds a rule after the others, or says what is wrong with its pattern.
    pub fn add(&mut self, pattern: &str, owners: Vec<String>) -> Result<(), String> {
        let matcher = GitignoreBuilder::new("").add_line(None, pattern).and_then(|builder| builder.build());
        let is_deep = !pattern.ends_with("/*");
        self.rules.push(Rule { pattern: matcher.map_err(|error| error.to_string())?, is_deep, owners });
        Ok(())
    }

    fn of(&self, file: &str) -> Option<&[String]> {
        let file = file.replace('\\', "/");
        let file = Path::new(file.trim_start_matches("./"));
        let rule = self.rules.iter().rfind(|Rule { pattern, is_deep, .. }| {
            let mut folders = file.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
            pattern.matched(file, false).is_ignore()
                || *is_deep && folders.any(|it| pattern.matched(it, true).is_ignore())
        });
        rule.map(|rule| &rule.owners[..])
    }
}

/// Fills in each family's `owners`: those named for it, or for each of its files from the first rules that have it.
pub fn add_owners(report: &mut Report, rules: &[&Owners]) {
    for at in 0..report.families.len() {
        let family = &report.families[at];
        let named = rules.iter().flat_map(|rules| &rules.by_family).rfind(|(id, _)| family.has_id(id));
        let mut owners = named.map(|(_, owners)| owners.clone()).unwrap_or_default();
        // The tests that an outage strikes are not at fault.
        let files = if owners.is_empty() && family.nature != Nature::Infrastructure {
            own_files(report, family)
        } else {
            Vec::new()
        };
        for owner in
            files.into_iter().filter_map(|file| rules.iter().find_map(|rules| rules.of(file))).flatten()
        {
            if !owners.contains(owner) {
                owners.push(owner.clone());
            }
        }
        report.families[at].owners = owners;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_rule_that_matches_decides() {
        let text =
            "* @all\r\n/tests/ @qa # and more\n*.cu @gpu @cuda\ndocs/* @writers\n/tests/free\n!x @no\n";
        let rules = Owners::parse(text);
        let files =
            ["a.py", r"tests\deep\a.py", "tests/k.cu", "docs/a.md", "docs/deep/a.md", "tests/free/a.py"];
        let owners = files.map(|file| rules.of(file).unwrap().join(" "));
        assert_eq!(owners, ["@all", "@qa", "@gpu @cuda", "@writers", "@all", ""]);
    }
}
