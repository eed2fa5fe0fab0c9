//! From recorded trials to an answer. Nothing here touches a GPU.

use firstfault_report::{Answer, Comparison, Confirmation, Fingerprint, Mechanism, Operation, Trial};

use super::{Attempt, Experiment, features, stage::Seen};
use crate::machine::Machine;

impl Experiment {
    pub(super) fn judge(&self, claim: Mechanism) -> Confirmation {
        let mut trials: Vec<Trial> =
            self.attempts.iter().map(|attempt| attempt.trial(&self.log, &self.machine)).collect();
        trials.sort_by_key(|trial| (trial.mechanism != claim, !trial.fits, trial.not_run.is_some()));
        let fitting: Vec<_> = trials.iter().filter(|trial| trial.fits).collect();
        let open: Vec<_> = trials.iter().filter(|t| t.not_run.is_some() && t.ruled_out.is_none()).collect();
        let supported = match (&fitting[..], &open[..]) {
            ([only], []) => Some(only.mechanism),
            _ => None,
        };
        let claimed = trials.iter().find(|trial| trial.mechanism == claim);
        let (answer, summary) = match (claimed.and_then(contradiction), supported) {
            (Some(why), _) => {
                let caveat =
                    self.emulation(claim).map(|how| format!(". Note that {how}")).unwrap_or_default();
                (Answer::Refuted, format!("{claim} does not fit ({why}); {}{caveat}", field(&fitting, &open)))
            }
            (None, Some(only)) => match self.emulation(only) {
                None => (Answer::Confirmed, format!("Only {only} fits, on a platform like the row's")),
                Some(how) => (Answer::Consistent, format!("Only {only} fits, but {how}")),
            },
            (None, None) => {
                (Answer::Inconclusive, format!("The log does not settle it: {}", field(&fitting, &open)))
            }
        };
        let platform = self.machine.platform.clone();
        Confirmation { answer, supported, summary: summary + ".", platform, trials, ..Default::default() }
    }

    /// How the trial of `mechanism` differed from the row, if it did.
    fn emulation(&self, mechanism: Mechanism) -> Option<String> {
        let (row, here) = (&self.log.platform, &self.machine.platform);
        let budgeted =
            self.attempts.iter().any(|a| a.stage.mechanism == mechanism && a.stage.budget.is_some());
        let differs = |what: &str, row: &Option<String>, here: &Option<String>| match (row, here) {
            (Some(row), Some(here)) if row.eq_ignore_ascii_case(here) => None,
            (Some(row), _) => Some(format!("the row's {what} ({row}) was emulated")),
            (None, _) => Some(format!("the log does not name the row's {what}")),
        };
        differs("system", &row.os, &here.os)
            .or_else(|| differs("GPU", &row.gpu, &here.gpu))
            .or_else(|| {
                row.driver_mode.as_ref().and(differs("driver mode", &row.driver_mode, &here.driver_mode))
            })
            .or_else(|| {
                (budgeted && self.log.address_space_limit.is_none())
                    .then(|| "the address-space budget was emulated, since the log does not give one".into())
            })
    }
}

/// Why a trial's mechanism is not the log's, if the trial shows that.
fn contradiction(trial: &Trial) -> Option<String> {
    if let Some(figure) = &trial.ruled_out {
        return Some(format!("{figure} in the log"));
    }
    let row = trial.comparisons.iter().find(|row| !row.matches)?;
    Some(format!("{}: {} in the log, {} on the GPU", row.feature, row.expected, row.seen))
}

/// The mechanisms that are still standing, in words.
fn field(fitting: &[&Trial], open: &[&Trial]) -> String {
    let names =
        |trials: &[&Trial]| trials.iter().map(|t| t.mechanism.as_str()).collect::<Vec<_>>().join(", ");
    let fits: String = match fitting {
        [] => "no mechanism that was run fits".into(),
        [only] => format!("{} fits", only.mechanism),
        several => format!("{} fit alike", names(several)),
    };
    let of_reason = |alike: &[&Trial]| {
        let why = alike[0].not_run.as_deref().unwrap_or_default();
        format!(", and {} could fit but did not run ({why})", names(alike))
    };
    fits + &open.chunk_by(|a, b| a.not_run == b.not_run).map(of_reason).collect::<String>()
}

impl Attempt {
    fn trial(&self, log: &Fingerprint, machine: &Machine) -> Trial {
        let mechanism = self.stage.mechanism;
        match self.seen(log, machine) {
            Ok(seen) => {
                let comparisons = self.compare(log, seen);
                Trial {
                    mechanism,
                    fits: comparisons.iter().all(|row| row.matches),
                    comparisons,
                    ..Default::default()
                }
            }
            Err(why) => {
                let against = features::compare(log, &self.stage.aim()).into_iter().find(|row| !row.matches);
                let ruled_out = against.map(|row| format!("{}: {}", row.feature, row.expected));
                Trial { mechanism, not_run: Some(why), ruled_out, ..Default::default() }
            }
        }
    }

    /// A trial that missed its own mechanism, as on a busy GPU, must not count against it.
    fn seen(&self, log: &Fingerprint, machine: &Machine) -> Result<&Seen, String> {
        let seen = self.record.as_ref()?.ending.result()?;
        if machine.can_spill() && seen.has_spilled(log) {
            return Err("this driver granted more than was free, by spilling to host memory".into());
        }
        match features::compare(&self.stage.aim(), &seen.fingerprint).into_iter().find(|row| !row.matches) {
            Some(row) => Err(format!("its {} came to {} instead of {}", row.feature, row.seen, row.expected)),
            None => Ok(seen),
        }
    }

    fn compare(&self, log: &Fingerprint, seen: &Seen) -> Vec<Comparison> {
        let row = |feature: String, expected: bool, seen: bool| {
            let word = |refused| if refused { "refused" } else { "granted" }.to_owned();
            Comparison {
                feature,
                expected: word(expected),
                seen: word(seen),
                matches: expected == seen,
                undecided: false,
            }
        };
        let afterwards = |operation: &Operation, refused| {
            row(format!("then {operation}"), refused, seen.fingerprint.also_failed.contains(operation))
        };
        let call = log.call.map_or("the request".into(), |call| call.to_string());
        [row(call, true, seen.refused)]
            .into_iter()
            .chain(features::compare(log, &seen.fingerprint))
            .chain(log.still_worked.iter().map(|operation| afterwards(operation, false)))
            .chain(log.also_failed.iter().map(|operation| afterwards(operation, true)))
            .collect()
    }
}
