//! `probe confirm`: bring about every mechanism, make the log's request under each, and see which of them
//! leave the log's fingerprint.
//!
//! [`stage`] plans and runs a trial, [`features`] compares two fingerprints, and [`judge`] turns the
//! comparisons into an answer. Only the first touches a GPU.

mod features;
mod judge;
mod stage;
mod target;
#[cfg(test)]
mod tests;

use std::fmt;

use firstfault_report::{Answer, Comparison, Confirmation, Fingerprint, Mechanism, Trial};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::stage::Seen;
pub use self::target::Target;
pub(crate) use self::{stage::Stage, target::family_with};
use crate::{Launcher, machine::Machine, record::Record, text};

/// Every mechanism, tried against one log on one machine. This is what `--record` saves.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Experiment {
    machine: Machine,
    log: Fingerprint,
    attempts: Vec<Attempt>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Attempt {
    stage: Stage,
    /// What the child did, or why none was started.
    record: Result<Record<Seen>, String>,
}

impl Experiment {
    fn run(log: &Fingerprint, machine: Machine, launcher: &Launcher, fill_device: bool) -> Self {
        let attempt = |stage: Stage| {
            let forbidden = machine.forbids_filling(fill_device).filter(|_| stage.fills_device());
            let forbidden = stage.obstacle().or(forbidden);
            let record = forbidden.map_or_else(|| Ok(launcher.run(&stage)), Err);
            Attempt { stage, record }
        };
        let mechanisms = Mechanism::ALL.iter().filter(|&&mechanism| mechanism != Mechanism::Undetermined);
        let attempts = mechanisms.map(|&mechanism| attempt(Stage::plan(mechanism, log, &machine))).collect();
        Self { machine, log: log.clone(), attempts }
    }
}

impl Target {
    /// Tests the claim on this machine's GPU. Trials that fill the device are run only with `fill_device`.
    pub fn confirm(&self, launcher: &Launcher, fill_device: bool) -> Confirmation {
        self.experiment(launcher, fill_device).0
    }

    pub(crate) fn experiment(
        &self,
        launcher: &Launcher,
        fill_device: bool,
    ) -> (Confirmation, Option<Experiment>) {
        let untried = |answer, summary| (Confirmation { answer, summary, ..Default::default() }, None);
        let (judged, experiment) = if features::is_empty(&self.fingerprint) {
            let summary = "The log shows neither the failing call nor any figure, so there is nothing to compare; \
                           `probe plugin` records both.";
            untried(Answer::Inconclusive, summary.into())
        } else {
            match Machine::identify(launcher) {
                Ok(machine) => {
                    let experiment = Experiment::run(&self.fingerprint, machine, launcher, fill_device);
                    (experiment.judge(self.claim), Some(experiment))
                }
                Err(why) => untried(Answer::Unavailable, why),
            }
        };
        let confirmation = Confirmation {
            family: self.family.clone(),
            claim: self.claim,
            fingerprint: self.fingerprint.clone(),
            measured_at: Some(Timestamp::now()),
            ..judged
        };
        (confirmation, experiment)
    }
}

/// A confirmation as text: the answer, and then each trial's table of expected against seen.
pub(crate) struct Tables<'a>(pub(crate) &'a Confirmation);

impl fmt::Display for Tables<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Confirmation { answer, summary, claim, platform, trials, .. } = self.0;
        writeln!(f, "{answer}: {}", text::printable(summary))?;
        if !trials.is_empty() {
            writeln!(f, "\nMeasured on {}. Sizes are shares of each device.", text::platform(platform))?;
        }
        trials.iter().try_for_each(|trial| {
            write!(
                f,
                "\n{}{}: ",
                trial.mechanism,
                if trial.mechanism == *claim { " (the claim)" } else { "" }
            )?;
            write_trial(f, trial)
        })
    }
}

fn write_trial(f: &mut fmt::Formatter<'_>, trial: &Trial) -> fmt::Result {
    match (&trial.not_run, &trial.ruled_out) {
        (Some(_), Some(figure)) => writeln!(f, "not run; the log rules it out ({figure})"),
        (Some(why), None) => writeln!(f, "not run: {}", text::printable(why)),
        (None, _) => {
            writeln!(f, "{}", if trial.fits { "fits" } else { "does not fit" })?;
            let rows = trial.comparisons.iter().map(|row| {
                let mark = match row {
                    Comparison { matches: false, .. } => "<- differs",
                    Comparison { undecided: true, .. } => "(decides nothing)",
                    _ => "",
                };
                [row.feature.as_str(), &row.expected, &row.seen, mark].map(String::from)
            });
            text::table(f, [["", "expected", "seen", ""].map(String::from)].into_iter().chain(rows))
        }
    }
}
