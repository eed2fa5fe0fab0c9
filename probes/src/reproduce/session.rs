//! The runs of one `reproduce`: it counts them, tells the user of each, and keeps them for a resumption.
//!
//! The search decides only by what its runs showed. So to resume, it starts over, and is given the kept runs.

use std::{
    collections::{BTreeSet, VecDeque},
    fs,
    time::{Duration, Instant},
};

use firstfault_report::{Conclusion, Reproduction, plural};
use jiff::Timestamp;

use super::{
    case::{Case, Order},
    conditions::Conditions,
    fault::Fault,
    folder::{Folder, digest},
    runner::{Halt, Harness, Outcome, Plan, Run, Step, Watch},
    search::Seen,
};
use crate::{Error, suite::Interrupt, text::printable};

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) runs: u32,
    pub(crate) deadline: Option<Instant>,
    /// How long one test may take.
    pub(crate) test_timeout: Duration,
}

pub(super) struct Session<'a> {
    pub(super) case: &'a Case<'a>,
    pub(super) folder: Folder,
    /// The result so far.
    pub(super) result: Reproduction,
    harness: Harness<'a>,
    most_runs: u32,
    /// The runs of an earlier start that are yet to be used. None if runs are not kept.
    kept: Option<VecDeque<(u64, Run)>>,
    /// What, besides its plan, a kept run must have in common with this one.
    setting: u64,
    /// Whether a run has shown that the runner's own order may not be the log's.
    is_order_in_doubt: bool,
}

impl<'a> Session<'a> {
    pub(super) fn new(
        case: &'a Case<'a>,
        command: &'a [String],
        conditions: &Conditions,
        limits: Limits,
    ) -> Result<Self, Error> {
        let Case { replay, faults, .. } = case;
        let folder = Folder::create(digest(&(&faults[0].test, &replay.order, &replay.shuffle)))?;
        let watch = Watch {
            interrupt: Interrupt::watch()?,
            deadline: limits.deadline,
            test_timeout: limits.test_timeout,
            budget: conditions.budget,
            output: folder.output(),
        };
        let mut result = Reproduction::default();
        (result.family, result.notes) = (replay.family.clone(), conditions.notes.clone());
        (result.victim, result.error) = (faults[0].test.clone(), faults[0].text.clone());
        (result.budget, result.memory) = (conditions.budget, conditions.memory);
        // An edit to a test, or a new build of the program, makes the kept runs worthless.
        let tests = replay.order.iter().chain([&faults[0].test]).filter_map(|test| test.split("::").next());
        let files: BTreeSet<_> = tests.chain(command.iter().map(String::as_str)).collect();
        let edited = |file| fs::metadata(file).ok().filter(|file| file.is_file())?.modified().ok();
        let edits: Vec<_> = files.into_iter().filter_map(edited).collect();
        Ok(Self {
            setting: digest(&(command, conditions.budget, conditions.memory, limits.test_timeout, edits)),
            harness: Harness { command, replay, watch },
            most_runs: limits.runs,
            kept: None,
            is_order_in_doubt: false,
            case,
            folder,
            result,
        })
    }

    pub(super) fn resume(&mut self) {
        self.kept = Some(self.folder.take_runs());
    }

    /// The ways to run the whole order. The first run can add to them.
    pub(super) fn orders(&self, faults: &[Fault]) -> Vec<Order> {
        self.case.orders(faults, self.is_order_in_doubt)
    }

    pub(super) fn runs_allowed(&self) -> usize {
        self.most_runs.saturating_sub(self.result.runs) as usize
    }

    pub(super) fn note(&mut self, note: String) {
        if !self.result.notes.contains(&note) {
            self.result.notes.push(note);
        }
    }

    /// Runs a plan. `what` says what it runs, and `runs_left` how many more are expected, with this one.
    pub(super) fn run(
        &mut self,
        plan: &Plan,
        faults: &[Fault],
        what: &str,
        runs_left: usize,
    ) -> Result<(Seen, Run), Halt> {
        let key = digest(&(self.setting, plan));
        let kept = self.kept.as_mut().and_then(|kept| {
            let run = kept.pop_front().filter(|(plan, _)| *plan == key);
            run.or_else(|| (kept.clear(), None).1)
        });
        let number = self.result.runs + 1;
        let last = self.result.runs as usize + runs_left.min(self.runs_allowed()).max(1);
        let label = format!("run {number} of about {last}: {what}");
        let (run, source) = match kept {
            Some((_, run)) => (run, ", before the stop"),
            None => (self.run_anew(plan, &label)?, ""),
        };
        if self.kept.is_some() {
            self.folder.keep_run(key, &run)?;
        }
        (self.result.runs, self.result.seconds) = (number, self.result.seconds + run.seconds);
        let seen = seen(&run, faults);
        let words = if seen == Seen::Struck { "the fault occurred".into() } else { ending(&run, faults) };
        crate::text::note(format_args!("{label}: {} ({:.1} s{source})", printable(&words), run.seconds));
        Ok((seen, run))
    }

    fn run_anew(&self, plan: &Plan, label: &str) -> Result<Run, Halt> {
        let spent = (self.runs_allowed() == 0).then_some("Stopped at --max-runs");
        if let Some(reason) = self.harness.watch.reason_to_stop().or(spent) {
            return Err(Halt::Stopped(reason.into()));
        }
        let started = Instant::now();
        let run = self.case.runner.run(&self.harness, plan, label)?;
        Ok(Run { seconds: started.elapsed().as_secs_f64(), ..run })
    }

    /// Checks that a run of the whole order had the log's tests, and notes how it differed.
    pub(super) fn compare_with_log(&mut self, plan: &Plan, run: &Run) -> Result<(), Halt> {
        let refuse = |why: String| Err(Error::no_replay(printable(&why)).into());
        let names: BTreeSet<_> = run.tests.iter().map(|test| &test.name).collect();
        let victim = &plan.victims[0];
        if !names.contains(victim) {
            let hint = match run.uncollected.first() {
                Some(file) => format!("{file} cannot be imported"),
                None => "check out the job's commit, and run this from the same folder".into(),
            };
            return refuse(format!("the command finds no test {victim}; {hint}"));
        }
        if let (None, Some(option)) = (&plan.tests, run.lacking.first()) {
            return refuse(format!(
                "the log gives its order only as {option}; install the plugin that takes it"
            ));
        }
        let missing: Vec<_> = plan.tests.iter().flatten().filter(|test| !names.contains(test)).collect();
        if let Some(first) = missing.first() {
            self.note(format!(
                "The checkout lacks {} of the log, such as {first}.",
                plural(missing.len(), "test")
            ));
        }
        if plan.tests.is_none() && !plan.victims_last && *victim == self.case.faults[0].test {
            self.compare_positions(run.tests.iter().position(|test| test.name == *victim).unwrap_or(0));
        }
        Ok(())
    }

    /// Of a log's dots, only their number can be checked. `here` is how many tests came before the victim.
    fn compare_positions(&mut self, here: usize) {
        let difference = match self.case.replay.position {
            Some(there) if there as usize == here => return,
            Some(there) => format!("the test is number {} here, and number {} there", here + 1, there + 1),
            None => "it does not show which tests shared a process".into(),
        };
        self.is_order_in_doubt = true;
        self.note(format!(
            "The log has no order in it, and this one may differ: {difference}. A log made with -v has the order."
        ));
    }

    /// The result, given the conclusion and its sentence or the reason why there is none.
    pub(super) fn finish(
        mut self,
        ending: Result<(Conclusion, String), Halt>,
    ) -> Result<Reproduction, Error> {
        let runs = plural(self.result.runs, "run");
        (self.result.conclusion, self.result.summary) = match ending {
            Ok(ending) => ending,
            Err(Halt::Stopped(why)) => (Conclusion::Unfinished, format!("{why}. No answer after {runs}.")),
            Err(Halt::Failed(error)) => {
                self.folder.forget_runs();
                return Err(error);
            }
        };
        self.result.measured_at = Some(Timestamp::now());
        match self.result.conclusion {
            Conclusion::Unfinished if self.kept.is_some() && self.result.runs > 0 => {
                self.note("The same command goes on from here, and --restart starts over.".into());
            }
            Conclusion::Culprits | Conclusion::FailsAlone => {
                self.folder.forget_runs();
                self.folder.keep_result(&self.result)?;
            }
            Conclusion::NotReproduced => self.folder.forget_runs(),
            _ => {}
        }
        Ok(self.result)
    }

    /// Stops the work if a run never got to its victim because another test hung.
    pub(super) fn stop_at_a_hang(&mut self, seen: Seen, run: &Run) -> Result<(), Halt> {
        match &run.last {
            Some(step) if seen != Seen::Struck && matches!(step.outcome, Outcome::Hung) => {
                // To resume would only be to read of the hang again.
                self.folder.forget_runs();
                self.kept = None;
                let seconds = self.harness.watch.test_timeout.as_secs();
                Err(Halt::Stopped(format!(
                    "{} hung, and was killed after {seconds} s (--test-timeout)",
                    step.test
                )))
            }
            _ => Ok(()),
        }
    }
}

fn seen(run: &Run, faults: &[Fault]) -> Seen {
    let judge = |step: &Step| {
        let fault = faults.iter().find(|fault| fault.test == step.test)?;
        let has_passed = matches!(step.outcome, Outcome::Passed).then_some(Seen::Passed);
        fault.is(&step.outcome).then_some(Seen::Struck).or(has_passed)
    };
    run.last.as_ref().and_then(judge).unwrap_or(Seen::Other)
}

/// How a run ended in which the fault did not strike.
pub(super) fn ending(run: &Run, faults: &[Fault]) -> String {
    match &run.last {
        Some(step)
            if step.test == faults[0].test
                || matches!(step.outcome, Outcome::Passed)
                    && faults.iter().any(|it| it.test == step.test) =>
        {
            format!("the test {}", step.outcome.words())
        }
        Some(step) => format!("{} {}", step.test, step.outcome.words()),
        None => "no test ran".into(),
    }
}
