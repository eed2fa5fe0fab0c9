//! Lists the commits between a family's last good and first bad one.

use firstfault_report::{Family, Report, State};

use super::files::own_files;
use crate::store::Comparison;

/// In a longer range, no commit is asked for its files.
const LONGEST_RANGE: usize = 50;

/// Fills in each family's `commits`, by priority. `compare` takes a base and a head.
pub fn add_commits(report: &mut Report, mut compare: impl FnMut(&str, &str) -> Option<Comparison>) {
    for at in 0..report.families.len() {
        let family = &report.families[at];
        let Some((good, bad)) = family.last_good.as_ref().zip(family.first_bad.as_ref()) else { continue };
        let Some(range) = compare(good, bad) else { continue };
        let involved = involved_files(report, family);
        let touched = |files: &[String]| -> Vec<_> {
            files.iter().filter(|file| involved.iter().any(|it| is_related(file, it))).cloned().collect()
        };
        let is_worth_asking = !touched(&range.files).is_empty()
            && range.commits.len() <= LONGEST_RANGE
            && family.state != State::Fixed;
        let (mut commits, mut previous) = (Vec::new(), good);
        for (commit, parent) in &range.commits {
            let files = match range.commits.len() {
                1 => Some(range.files.clone()),
                _ if is_worth_asking => {
                    compare(parent.as_ref().unwrap_or(previous), &commit.sha).map(|it| it.files)
                }
                _ => None,
            };
            let mut listed = commit.clone();
            listed.touches = touched(&files.unwrap_or_default());
            commits.push(listed);
            previous = &commit.sha;
        }
        commits.sort_by_key(|commit| commit.touches.is_empty());
        report.families[at].commits = commits;
    }
}

/// Its own files, its suspects', and those in its example's stacks.
fn involved_files<'a>(report: &'a Report, family: &'a Family) -> Vec<&'a str> {
    let events = report.jobs.get(family.example).into_iter().flat_map(|job| &job.events);
    let own = events.filter(|it| {
        it.test.as_ref().is_some_and(|test| family.tests.iter().any(|own| test.starts_with(own)))
    });
    let frames = own.flat_map(|event| event.frames.iter());
    let in_stacks = frames.filter_map(|frame| Some(frame.split_once(" (")?.1.rsplit_once(':')?.0));
    let suspects = family.suspects.iter().filter_map(|suspect| suspect.test.split("::").next());
    own_files(report, family).into_iter().chain(suspects).chain(in_stacks).collect()
}

/// Whether a file of the repository is one that a log names, or the module that it tests.
///
/// A log's paths start at an unknown folder, or in an installed copy, so only their ends are compared.
fn is_related(changed: &str, logged: &str) -> bool {
    let parts = |path| str::rsplit(path, ['/', '\\']);
    let stem = |path| parts(path).next().and_then(|name| name.split('.').next()).unwrap_or_default();
    let subject = stem(logged).strip_prefix("test_").or_else(|| stem(logged).strip_suffix("_test"));
    parts(changed).zip(parts(logged)).take(2).all(|(a, b)| a == b)
        || subject == Some(stem(changed).trim_start_matches('_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_known_by_the_end_of_its_path_or_by_its_test() {
        assert!(is_related("python/lib/pool.py", r"C:\env\site-packages\lib\pool.py"));
        assert!(is_related("core/tests/test_pool.py", "tests/test_pool.py"));
        assert!(is_related("lib/_pool.pyx", "tests/test_pool.py"));
        assert!(
            !is_related("docs/utils.py", "lib/utils.py") && !is_related("lib/pools.py", "tests/test_pool.py")
        );
    }
}
