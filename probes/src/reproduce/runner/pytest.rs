//! pytest, through `python/firstfault_replay.py`.

use serde::Deserialize;
use serde_json::json;

use super::{
    harness::Harness,
    run::{Halt, Outcome, Plan, Run, Step, Test, deciding},
};
use crate::{Error, reproduce::residue::residues, suite::Injection};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Uncollected { name: String },
    Selected(Selection),
    Started { name: String },
    Ended { result: Outcome, seconds: f64 },
}

#[derive(Deserialize)]
struct Selection {
    tests: Vec<Test>,
    python: String,
    /// pytest's own arguments.
    invocation: Vec<String>,
    /// Those of them that name tests.
    paths: Vec<String>,
    /// The options that keep tests in one process and in the order given.
    switches: Vec<String>,
    lacking: Vec<String>,
    reorders: bool,
}

pub(super) fn run(harness: &Harness, plan: &Plan, label: &str) -> Result<Run, Halt> {
    let mut settings = json!(plan);
    settings["shuffle"] = json!(harness.replay.shuffle);
    settings["position"] = json!(harness.replay.position.unwrap_or(0));
    let mut topics = vec![("replay", settings)];
    topics.extend(plan.tracer.as_ref().map(|settings| ("trace", json!(settings))));
    let mut command = harness.program();
    let injection = Injection::new(&mut command, &topics)?;
    let ending = harness.watch.run(command, label, || {
        let events = injection.events("replay").ok()?.into_iter().flatten();
        let started =
            events.filter_map(|event| if let Event::Started { name } = event { Some(name) } else { None });
        (1..).zip(started).last()
    })?;
    // A script can start several sessions, of which one has the victim.
    let sessions = injection.events("replay")?;
    if sessions.is_empty() && shows_pytest(&harness.watch.printed()) {
        let why =
            "pytest ran without firstfault's plugin; the command must pass on PYTHONPATH and PYTEST_PLUGINS";
        return Err(Error::no_replay(why.into()).into());
    }
    let sessions = sessions.into_iter().filter_map(|events| read(events, harness, plan, &ending));
    let run = sessions.max_by_key(|run| run.tests.len());
    let mut run = run.ok_or_else(|| harness.watch.never_started("pytest", &ending))?;
    if let Some(settings) = &plan.tracer {
        run.residues = residues(&injection.events("trace")?, settings.threshold);
    }
    Ok(run)
}

/// Whether an output is that of a pytest which ran its tests, or which was told of the plugin but not where it is.
fn shows_pytest(printed: &str) -> bool {
    [" test session starts ", "[100%]", "No module named 'firstfault_"]
        .iter()
        .any(|sign| printed.contains(sign))
}

/// One session, if it got through its collection.
fn read(events: Vec<Event>, harness: &Harness, plan: &Plan, ending: &Outcome) -> Option<Run> {
    let (mut selection, mut uncollected, mut steps) = (None, Vec::new(), Vec::<Step>::new());
    for event in events {
        match event {
            Event::Uncollected { name } => uncollected.push(name),
            Event::Selected(selected) => selection = Some(selected),
            Event::Started { name } => {
                steps.push(Step { index: steps.len(), test: name, outcome: ending.clone(), seconds: 0.0 });
            }
            Event::Ended { result, seconds } => {
                let step = steps.last_mut()?;
                (step.outcome, step.seconds) = (result, seconds);
            }
        }
    }
    let selection = selection?;
    Some(Run {
        last: deciding(steps, &plan.victims),
        command: selection.command(harness.command),
        tests: selection.tests,
        lacking: selection.lacking,
        reorders: selection.reorders,
        uncollected,
        ..Default::default()
    })
}

impl Selection {
    /// The user's command without its tests. A script's own arguments are not pytest's, so it is bypassed.
    fn command(&self, given: &[String]) -> Vec<String> {
        let launcher = given.strip_suffix(&self.invocation[..]).filter(|launcher| {
            launcher
                .last()
                .is_some_and(|word| word.trim_end_matches(".exe").replace('.', "").ends_with("pytest"))
        });
        let mut options = self.invocation.clone();
        for path in &self.paths {
            // An option's value can be the same word, as in `--cov tests tests`.
            if let Some(at) = options.iter().rposition(|word| word == path) {
                options.remove(at);
            }
        }
        let launcher =
            launcher.map_or_else(|| [&self.python, "-m", "pytest"].map(String::from).into(), <[_]>::to_vec);
        [launcher, options, self.switches.clone()].concat()
    }
}
