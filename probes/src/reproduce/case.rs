//! All that a report says about the failure to replay.

use std::fmt;

use firstfault_report::{Kind, Replay, Report, Reproduction, Verdict, plural};

use super::{
    fault::Fault,
    runner::{Plan, Runner},
};
use crate::Error;

pub(crate) struct Case<'r> {
    pub(super) replay: &'r Replay,
    pub(super) runner: Runner,
    /// The failure, and then the next few of its cascade. Never empty.
    pub(super) faults: Vec<Fault>,
    pub(crate) verdict: Option<&'r Verdict>,
    pub(super) suspects: Vec<String>,
    /// What an earlier search found for the same family.
    pub(super) known: Option<&'r Reproduction>,
}

impl<'r> Case<'r> {
    pub(crate) fn new(report: &'r Report, replay: &'r Replay, suspects: &[String]) -> Result<Self, Error> {
        let damaged =
            || Error::no_replay("the report's replay does not fit its jobs; write the report again".into());
        let job = report.jobs.get(replay.job).ok_or_else(damaged)?;
        let faults: Option<Vec<_>> =
            replay.victims.iter().map(|&event| Fault::of(job.events.get(event)?)).collect();
        let faults = faults.filter(|faults| !faults.is_empty()).ok_or_else(damaged)?;
        let runner = match replay.runner.as_str() {
            "pytest" => Runner::Pytest,
            "googletest" => Runner::Googletest,
            _ => return Err(damaged()),
        };
        let family = report.families.iter().find(|family| replay.family.as_ref() == Some(&family.id));
        let from_history =
            family.into_iter().flat_map(|family| &family.suspects).map(|suspect| &suspect.test);
        Ok(Self {
            replay,
            runner,
            verdict: job.verdict.as_ref().filter(|_| faults[0].kind == Kind::Oom),
            faults,
            suspects: from_history.chain(suspects).cloned().collect(),
            known: report
                .reproductions
                .iter()
                .rfind(|known| known.family.is_some() && known.family == replay.family),
        })
    }

    /// The ways to run the whole order up to these faults, the nearest to the log first.
    pub(super) fn orders(&self, faults: &[Fault], is_in_doubt: bool) -> Vec<Order> {
        let Replay { order, neighbours, .. } = self.replay;
        let victims: Vec<_> = faults.iter().map(|fault| fault.test.clone()).collect();
        let plan = |tests| Plan { tests, victims: victims.clone(), ..Default::default() };
        let logged = plan((!order.is_empty()).then(|| order.clone()));
        let mut orders = vec![Order { plan: logged, name: "the log's order", note: None }];
        // Workers share the device, so an OOM can be another worker's doing.
        if faults[0].kind == Kind::Oom && !neighbours.is_empty() {
            orders.push(Order {
                plan: plan(Some([&neighbours[..], order].concat())),
                name: "all workers' tests",
                note: Some("The tests of the other workers were run first, in the same process."),
            });
        }
        if is_in_doubt && self.runner == Runner::Pytest {
            orders.push(Order {
                plan: Plan { victims_last: true, ..plan(None) },
                name: "every other test first",
                note: Some("The test was run after all others, so the job's culprits may be different ones."),
            });
        }
        orders
    }
}

/// One way to run all the tests that could matter.
pub(super) struct Order {
    pub(super) plan: Plan,
    pub(super) name: &'static str,
    /// How it departs from the log.
    pub(super) note: Option<&'static str>,
}

impl fmt::Display for Case<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let victim = &self.faults[0].test;
        match (self.replay.order.iter().position(|test| test == victim), &self.replay.shuffle[..]) {
            (Some(before), _) => {
                write!(f, "{victim} after the {} before it in the log", plural(before, "test"))
            }
            (None, []) => write!(f, "{victim} in collection order, since the log names no passing test"),
            (None, shuffle) => write!(f, "{victim} in the order of {}", shuffle.join(" ")),
        }
    }
}
