//! From the log's whole order to its culprits.

use std::slice;

use firstfault_report::{Clue, Conclusion, Reproduction, plural};

use super::{
    case::{Case, Order},
    command,
    conditions::Conditions,
    fault::Fault,
    leads,
    residue::Residue,
    runner::{Halt, Plan, Run, Runner, Step, Test},
    search::{Bench, Found, Part, Search, Seen},
    session::{Limits, Session, ending},
};
use crate::{Error, text::printable};

/// How often the whole order is tried. A fault that strikes half of the time escapes once in 64.
const TRIES: usize = 6;
const MOST_CHECKPOINTS: usize = 64;
/// What the victim's runs at checkpoints may add to a run, unless the whole order takes longer.
const CHECKPOINT_SECONDS: f64 = 30.0;

type Ending = (Conclusion, String);

pub(crate) fn investigate(
    case: &Case,
    command: &[String],
    conditions: &Conditions,
    limits: Limits,
    restart: bool,
) -> Result<Reproduction, Error> {
    let mut session = Session::new(case, command, conditions, limits)?;
    if restart {
        session.folder.forget_runs();
    }
    session.resume();
    if case.faults[0].is_vague() {
        session
            .note("The log has lost the test's error, so any failure of it was taken for the fault.".into());
    }
    let ending = explain_cascade(&mut session);
    session.finish(ending)
}

/// A cascade's first failure can be its cause too. It then fails alone, and is the culprit of the next.
fn explain_cascade(session: &mut Session) -> Result<Ending, Halt> {
    let faults = &session.case.faults;
    let first = explain(session, faults)?;
    if first.0 != Conclusion::FailsAlone || faults.len() == 1 {
        return Ok(first);
    }
    let mut alone = session.result.clone();
    match explain(session, &faults[1..]) {
        Ok(next @ (Conclusion::Culprits, _)) => {
            session.note(format!("{}, the cascade's first failure, fails alone.", alone.victim));
            Ok(next)
        }
        Err(failed @ Halt::Failed(_)) => Err(failed),
        Ok(_) | Err(Halt::Stopped(_)) => {
            (alone.runs, alone.seconds) = (session.result.runs, session.result.seconds);
            session.result = alone;
            Ok(first)
        }
    }
}

fn explain(session: &mut Session, faults: &[Fault]) -> Result<Ending, Halt> {
    let tries = TRIES.min(session.runs_allowed()).max(1);
    let mut last_ending = String::new();
    for attempt in 0..tries {
        // Measuring could hide the fault, so some tries go without.
        let tracer = (attempt % 4 != 2).then(|| leads::tracer_for(&faults[0]));
        let mut orders = session.orders(faults);
        let ways = orders.len();
        let Order { plan, name, note } = orders.swap_remove(attempt % ways);
        let plan = Plan { tracer, ..plan };
        let (seen, run) = session.run(&plan, faults, name, tries - attempt)?;
        session.compare_with_log(&plan, &run)?;
        session.stop_at_a_hang(seen, &run)?;
        if let (Seen::Struck, Some(step)) = (seen, &run.last) {
            session.result.notes.extend(note.map(String::from));
            return shrink(session, faults, &run, step, attempt / ways);
        }
        last_ending = ending(&run, faults);
    }
    Ok((
        Conclusion::NotReproduced,
        format!("Did not reproduce in {}: in the last, {last_ending}.", plural(tries, "run")),
    ))
}

/// `first` is the run of the whole order that struck, in `step`, after so many misses.
fn shrink(
    session: &mut Session,
    faults: &[Fault],
    first: &Run,
    step: &Step,
    misses: usize,
) -> Result<Ending, Halt> {
    let (candidates, victim) = (&first.tests[..step.index], &first.tests[step.index]);
    let mut fault = faults.iter().find(|fault| fault.test == step.test).unwrap_or(&faults[0]).in_test(victim);
    session.result.reproduced = true;
    (session.result.victim, session.result.error) = (victim.id.clone(), fault.text.clone());
    fault.pin_to(&step.outcome);
    let (leads, residues) = leads::leads(&first.residues, candidates, &session.case.suspects, &fault);
    let checkpoints = match session.case.runner {
        Runner::Pytest => {
            ((first.seconds.max(CHECKPOINT_SECONDS) / step.seconds) as usize).clamp(2, MOST_CHECKPOINTS)
        }
        Runner::Googletest => 0,
    };
    let mut trial = Trial { session, candidates, fault, checkpoints, reorders: false };
    let mut search = Search::new(&mut trial, candidates.len(), misses);
    let found = search.find(&leads);
    let guilty: Vec<_> = search.guilty().iter().map(|&test| &candidates[test]).collect();
    let (strikes, tries) = if guilty.is_empty() { search.tally(&[]) } else { search.tally_with_guilty() };
    let Trial { session, fault, reorders, .. } = trial;
    (session.result.strikes, session.result.tries) = (strikes as u32, tries as u32);
    let found = found.inspect_err(|_| {
        session.note(format!(
            "The fault still occurs with {} of the {}.",
            guilty.len(),
            plural(candidates.len(), "earlier test")
        ));
    })?;

    let arguments = session.case.runner.selecting(&[&guilty[..], &[victim]].concat());
    let keeps_order = reorders && !guilty.is_empty();
    session.result.command = command::shell(&first.command, &arguments, keeps_order, session.result.budget)?;
    if session.result.memory.is_some() {
        session
            .note("The command has no ballast, so it shows the fault only on a card like the job's.".into());
    }
    let tally = format!("{strikes} of {}", plural(tries, "run"));
    if guilty.is_empty() {
        look_at_imports(session, &fault, victim)?;
        return Ok((
            Conclusion::FailsAlone,
            format!("The test fails alone, in {tally}, so it is not the order."),
        ));
    }
    name(&mut session.result, &found, candidates, &residues);
    let (culprits, earlier) =
        (plural(found.culprits.len(), "culprit"), plural(candidates.len(), "earlier test"));
    let (them, one) = if guilty.len() == 1 { ("it", "it") } else { ("all the needed tests", "one of them") };
    let summary = format!(
        "Found {culprits} among {earlier}. The fault occurred in {tally} with {them}, and not without {one}."
    );
    Ok((Conclusion::Culprits, summary))
}

fn name(result: &mut Reproduction, found: &Found, candidates: &[Test], residues: &[&Residue]) {
    let ids = |tests: &[usize]| tests.iter().map(|&test| candidates[test].id.clone()).collect::<Vec<_>>();
    (result.culprits, result.also_needed) = (ids(&found.culprits), ids(&found.also_needed));
    let clue = |test: &String| Some(Clue::new(test, &leads::worst(residues, test)?.words));
    result.clues = result.culprits.iter().chain(&result.also_needed).filter_map(clue).collect();
    let takes_once = |test: &String| leads::worst(residues, test).is_some_and(|it| it.part != Part::Harms);
    if result.culprits.iter().all(takes_once) {
        result
            .notes
            .push("No culprit takes more when it runs again. Let go of what they keep, or give the suite more room.".into());
    }
    if let alike @ [first, ..] = &leads::alike(residues, &result.culprits)[..] {
        let more = plural(alike.len(), "more test");
        result
            .notes
            .push(format!("The same was measured of {more}, such as {first}; `probe trace` lists them."));
    }
}

/// Every run imports the whole suite, so a test that fails alone can still be another file's victim.
fn look_at_imports(session: &mut Session, fault: &Fault, victim: &Test) -> Result<(), Halt> {
    if session.case.runner != Runner::Pytest
        || session.result.strikes < session.result.tries
        || session.runs_allowed() == 0
    {
        return Ok(());
    }
    let alone = vec![fault.test.clone()];
    let plan = Plan {
        tests: Some(alone.clone()),
        victims: alone,
        files: Some(vec![victim.argument.clone()]),
        ..Default::default()
    };
    if session.run(&plan, slice::from_ref(fault), "the test with only its own file imported", 1)?.0
        == Seen::Passed
    {
        session.note("It passed once with only its own file imported, so another file may do harm when it is imported.".into());
        session.result.command = None;
    }
    Ok(())
}

/// The search's runs, for one victim.
struct Trial<'t, 'a> {
    session: &'t mut Session<'a>,
    candidates: &'t [Test],
    fault: Fault,
    checkpoints: usize,
    /// Whether the project has been seen to reorder tests.
    reorders: bool,
}

impl Trial<'_, '_> {
    /// Runs each leg and the victim after it.
    fn run_legs(&mut self, legs: &[Vec<usize>], what: &str, runs_left: usize) -> Result<(Seen, Run), Halt> {
        let victim = &self.fault.test;
        let names =
            legs.iter().flat_map(|leg| leg.iter().map(|&test| &self.candidates[test].name).chain([victim]));
        let plan = Plan {
            tests: Some(names.cloned().collect()),
            victims: vec![victim.clone()],
            ..Default::default()
        };
        let (seen, run) = self.session.run(&plan, slice::from_ref(&self.fault), what, runs_left)?;
        if run.tests.is_empty() {
            let why =
                format!("the command no longer finds {victim}; a test's name must be the same in every run");
            return Err(Error::no_replay(printable(&why)).into());
        }
        self.reorders |= run.reorders;
        Ok((seen, run))
    }
}

impl Bench for Trial<'_, '_> {
    type Halt = Halt;

    fn run(&mut self, tests: &[usize], runs_left: usize) -> Result<Seen, Halt> {
        let what = if tests.is_empty() {
            "the test alone".into()
        } else {
            format!("after {}", plural(tests.len(), "test"))
        };
        Ok(self.run_legs(&[tests.to_vec()], &what, runs_left)?.0)
    }

    fn checkpoints(&self) -> usize {
        self.checkpoints
    }

    fn scout(&mut self, legs: &[Vec<usize>], runs_left: usize) -> Result<Option<usize>, Halt> {
        let what = format!(
            "{} checkpoints among {}",
            legs.len(),
            plural(legs.iter().map(Vec::len).sum::<usize>(), "test")
        );
        let (seen, run) = self.run_legs(legs, &what, runs_left)?;
        let before = run.last.filter(|_| seen == Seen::Struck).map(|step| &run.tests[..step.index]);
        Ok(before.map(|tests| tests.iter().filter(|test| test.name == self.fault.test).count()))
    }
}
