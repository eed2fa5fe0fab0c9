//! Picks one copy of each job from the entries of a run's zip.
//!
//! A job's whole log is `{number}_{job}.txt`. Beside it, the folder `{job}/` holds `system.txt` and, in one of
//! the two layouts, the same output again as `{number}_{step}.txt`. Sometimes only the folder is there.

use std::{collections::BTreeMap, path::Path};

use rustc_hash::FxHashSet;

/// A log in a zip.
#[derive(Debug, PartialEq)]
pub struct Member<'a> {
    /// Its entry, or the folder of its steps.
    pub path: &'a str,
    pub job: Option<&'a str>,
    /// The entries that make it up, in order.
    pub parts: Vec<usize>,
}

/// An entry named `{number}_{title}.txt`.
#[derive(Clone, Copy)]
struct Numbered<'a> {
    folder: &'a str,
    number: i64,
    title: &'a str,
}

impl<'a> Numbered<'a> {
    fn parse(path: &'a str) -> Option<Self> {
        let (folder, file) = split(path);
        let (number, title) = file.strip_suffix(".txt")?.split_once('_')?;
        Some(Self { folder, number: number.parse().ok()?, title })
    }
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// GitHub does not always drop the same punctuation from a job's file and from its folder.
fn key<'a>((parent, job): (&'a str, &str)) -> (&'a str, String) {
    (parent, job.chars().filter(|character| character.is_alphanumeric()).collect())
}

/// The logs among these entries, in order. Entries that are no part of a run stand for themselves.
pub fn members(paths: &[String]) -> Vec<Member<'_>> {
    let numbered = || paths.iter().filter_map(|path| Numbered::parse(path));
    let whole: FxHashSet<_> = numbered().map(|file| key((file.folder, file.title))).collect();
    let renumbered: FxHashSet<_> =
        numbered().filter(|file| file.number >= 0).map(|file| (file.folder, file.title)).collect();
    let set_up: FxHashSet<_> =
        numbered().filter(|file| file.title == "Set up job").map(|file| file.folder).collect();
    let has_whole = |folder: &str| !folder.is_empty() && whole.contains(&key(split(folder)));

    let mut members = Vec::new();
    let mut steps = BTreeMap::<&str, Vec<(i64, usize)>>::new();
    for (index, path) in paths.iter().enumerate() {
        let (folder, file) = split(path);
        match Numbered::parse(path) {
            Some(_) if has_whole(folder) => {}
            Some(step) if set_up.contains(folder) => {
                steps.entry(folder).or_default().push((step.number, index))
            }
            Some(job) if job.number < 0 && renumbered.contains(&(folder, job.title)) => {}
            None if file.is_empty() || (file == "system.txt" && !whole.is_empty()) => {}
            job => members.push(Member { path, job: job.map(|job| job.title), parts: vec![index] }),
        }
    }
    members.extend(steps.into_iter().map(|(folder, mut steps)| {
        steps.sort_unstable();
        let job = Some(split(folder).1).filter(|job| !job.is_empty());
        Member { path: folder, job, parts: steps.into_iter().map(|(_, index)| index).collect() }
    }));
    members
}

/// For each file of a folder, whether it only repeats another, as the steps of an unzipped run do their job's.
///
/// ```
/// let files = ["run/0_test.txt", "run/test/1_Set up job.txt", "run/test/system.txt", "other.log"];
/// assert_eq!(firstfault_engine::input::repeats(&files), [false, true, true, false]);
/// ```
pub fn repeats(files: &[impl AsRef<Path>]) -> Vec<bool> {
    let paths: Vec<_> = files.iter().map(|file| file.as_ref().to_string_lossy().replace('\\', "/")).collect();
    let mut repeats = vec![true; paths.len()];
    members(&paths).iter().flat_map(|member| &member.parts).for_each(|&index| repeats[index] = false);
    repeats
}
