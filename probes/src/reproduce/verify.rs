//! `--verify`: replays after a fix, often enough to say that the fault is gone.

use std::slice;

use firstfault_report::{Conclusion, Reproduction, plural};

use super::{
    case::Case,
    conditions::Conditions,
    fault::Fault,
    runner::{Halt, Plan, Run},
    search::{Seen, doubt},
    session::{Limits, Session, ending},
};
use crate::Error;

/// The greatest chance that a fault which is still there missed every run.
const DOUBT: f64 = 0.025;
/// For a fault that has never been seen here, the share of runs in which it is supposed to strike.
const SUPPOSED_RATE: f64 = 0.5;

pub(crate) fn verify(
    case: &Case,
    command: &[String],
    conditions: &Conditions,
    limits: Limits,
) -> Result<Reproduction, Error> {
    let mut session = Session::new(case, command, conditions, limits)?;
    let known = session.folder.result().or_else(|| case.known.cloned());
    let ending = replay(&mut session, known.as_ref());
    session.finish(ending)
}

/// The whole order runs first, since other tests may do the same harm. The repeats need only the culprits.
fn replay(session: &mut Session, known: Option<&Reproduction>) -> Result<(Conclusion, String), Halt> {
    let faults = &session.case.faults[..];
    let doubt_after = |runs: usize| match known {
        Some(known) => doubt((known.strikes.min(known.tries) as usize, known.tries as usize), runs),
        None => (1.0 - SUPPOSED_RATE).powi(runs as i32),
    };
    let allowed = session.runs_allowed();
    let needed = (1..allowed).find(|&runs| doubt_after(runs) <= DOUBT).unwrap_or(allowed);
    let (mut runs, mut smallest) = (0, None);
    loop {
        let orders = session.orders(faults);
        let runs_left = needed.max(orders.len()).min(allowed) - runs;
        if runs_left == 0 {
            break;
        }
        let (order, is_first_round) = (&orders[runs % orders.len()], runs < orders.len());
        let (plan, faults, what) = match &smallest {
            Some((plan, fault)) if !is_first_round => (plan, slice::from_ref(fault), "the culprits"),
            _ => (&order.plan, faults, order.name),
        };
        let (seen, run) = session.run(plan, faults, what, runs_left)?;
        runs += 1;
        if is_first_round {
            session.compare_with_log(plan, &run)?;
        }
        session.result.reproduced = seen == Seen::Struck;
        let verdict = |words| Ok((Conclusion::NotFixed, format!("Not fixed: in run {runs}, {words}.")));
        match seen {
            Seen::Struck => return verdict("the same fault occurred".into()),
            Seen::Other => return verdict(format!("the fault did not occur, but {}", ending(&run, faults))),
            Seen::Passed => {}
        }
        if let Some(known) = known.filter(|_| is_first_round) {
            smallest = with_only_culprits(known, &run, faults);
        }
    }
    let (passed, sure) = (plural(runs, "run"), (100.0 * (1.0 - doubt_after(runs))).floor());
    let basis = match known {
        Some(known) => {
            format!("The fault occurred in {} of {} before", known.strikes, plural(known.tries, "run"))
        }
        None => {
            session.note(
                "The fault was never seen on this machine, so it might not occur here even without the fix."
                    .into(),
            );
            "If the fault occurred in half of all runs".into()
        }
    };
    let joint = if known.is_some() { ", so" } else { "," };
    Ok((
        Conclusion::Fixed,
        format!("Fixed: the test passed in {runs} of {passed}. {basis}{joint} this is {sure}% sure."),
    ))
}

/// The earlier result's tests, of those that a run of the whole order had, and the fault that they caused.
fn with_only_culprits(known: &Reproduction, whole: &Run, faults: &[Fault]) -> Option<(Plan, Fault)> {
    let victim = whole.tests.iter().find(|test| test.id == known.victim)?;
    let fault = faults.iter().find(|fault| fault.test == victim.name)?.in_test(victim);
    let is_needed = |id: &&String| known.culprits.contains(id) || known.also_needed.contains(id);
    let tests = whole.tests.iter().map(|test| &test.id).filter(is_needed).chain([&victim.id]).cloned();
    Some((
        Plan { tests: Some(tests.collect()), victims: vec![victim.id.clone()], ..Default::default() },
        fault,
    ))
}
