//! Scores the engine on folders of labelled logs, by project, so that it can be tuned on some projects and
//! measured on the rest.
//!
//! ```sh
//! cargo run -p firstfault-engine --example score -- [--only PROJECT]... [--skip PROJECT]... FOLDER...
//! ```
//!
//! A folder has a `labels.jsonl`, with a [`Label`] for each log. A log's project is its name up to the first `__`.

use std::{collections::BTreeMap, env, error::Error, fs, path::Path};

use firstfault_engine::{
    Rules,
    classify::{Baseline, Context, diagnose},
    input,
};
use firstfault_report::{Category, Job, Mechanism, Outcome, Role};
use serde::Deserialize;
use serde_json::Value;

/// What is known of a log. Whatever is left out is not compared.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Label {
    file: String,
    /// A green log of the same row.
    baseline: Option<String>,
    /// Compared only if there is no category.
    outcome: Option<Outcome>,
    alt_categories: Vec<Category>,
    /// The first and last lines of each right answer.
    cause_lines: Vec<(u64, u64)>,
    cause_test: Option<String>,
    mechanisms: Vec<Option<Mechanism>>,
    no_cascade: bool,
    onset_tests: Vec<String>,
    min_victims: usize,
    /// For `category`, where null differs from absent.
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

impl Label {
    /// The parts of a diagnosis that are wrong.
    fn misses(&self, job: &Job) -> Vec<String> {
        let cause = job.cause.clone().unwrap_or_default();
        let onsets: Vec<_> =
            job.events_as(Role::Onset).map(|it| it.test.as_deref().unwrap_or_default()).collect();
        let victims = job.events_as(Role::Victim).count();
        let mechanism = job.verdict.as_ref().map(|verdict| verdict.mechanism);
        let is_kind_right = match self.rest.get("category") {
            Some(category) => {
                category.as_str() == job.category.map(Category::as_str)
                    || job.category.is_some_and(|it| self.alt_categories.contains(&it))
            }
            None => self.outcome.is_none_or(|outcome| outcome == job.outcome),
        };
        let is_cause =
            |&(first, last): &(u64, u64)| cause.line.is_some_and(|line| (first..=last).contains(&line));
        let checks = [
            (is_kind_right, format!("{} as {:?}", job.outcome, job.category)),
            (
                self.cause_lines.is_empty() || self.cause_lines.iter().any(is_cause),
                format!("cause {cause:.120?}"),
            ),
            (self.cause_test.is_none() || self.cause_test == cause.test, format!("test {:?}", cause.test)),
            (self.mechanisms.is_empty() || self.mechanisms.contains(&mechanism), format!("{mechanism:?}")),
            (
                onsets == self.onset_tests || self.onset_tests.is_empty() && !self.no_cascade,
                format!("onsets {onsets:?}"),
            ),
            (victims >= self.min_victims, format!("{victims} victims")),
        ];
        checks.into_iter().filter(|(is_right, _)| !is_right).map(|(_, miss)| miss).collect()
    }
}

/// The first job of a file that has a category, or else its first.
fn diagnosis(folder: &Path, label: &Label, rules: &Rules) -> Result<Job, Box<dyn Error>> {
    let read = |name: &str| {
        let logs = input::read(fs::File::open(folder.join(name))?, rules);
        Ok::<_, Box<dyn Error>>(logs.into_iter().filter_map(|log| log.facts.ok()))
    };
    let mut baseline = Baseline::default();
    for facts in label.baseline.as_deref().map(read).transpose()?.into_iter().flatten() {
        baseline.learn_healthy(&facts);
    }
    let context = Context { baseline: Some(&baseline), explain: true, ..Context::default() };
    let jobs = read(&label.file)?.map(|facts| diagnose(&facts, context));
    Ok(jobs.min_by_key(|job| job.category.is_none()).unwrap_or_default())
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut only, mut skip, mut folders) = (Vec::new(), Vec::new(), Vec::new());
    let mut args = env::args().skip(1);
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--only" => only.extend(args.next()),
            "--skip" => skip.extend(args.next()),
            _ => folders.push(arg),
        }
    }
    let rules = Rules::builtin();
    for folder in folders.iter().map(Path::new) {
        let labels = folder.join("labels.jsonl");
        let labels = fs::read_to_string(&labels).map_err(|error| format!("{}: {error}", labels.display()))?;
        let mut projects = BTreeMap::<String, (usize, usize)>::new();
        for line in labels.lines() {
            let label: Label = serde_json::from_str(line)?;
            let project = label.file.split_once("__").map_or("(none)", |(project, _)| project).to_owned();
            if skip.contains(&project) || !only.is_empty() && !only.contains(&project) {
                continue;
            }
            let job = diagnosis(folder, &label, &rules)?;
            let misses = label.misses(&job);
            if !misses.is_empty() {
                println!("miss {}: {}", label.file, misses.join("; "));
                job.explanation.iter().for_each(|sentence| println!("     {sentence}"));
            }
            let (right, all) = projects.entry(project).or_default();
            (*right, *all) = (*right + usize::from(misses.is_empty()), *all + 1);
        }
        let (right, all) = projects.values().fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
        let each: Vec<_> =
            projects.iter().map(|(project, (right, all))| format!("{project} {right}/{all}")).collect();
        println!("{}: {right}/{all} right\n  {}", folder.display(), each.join(", "));
    }
    Ok(())
}
