//! The steps by which a cause was chosen, which `--explain` shows.

use firstfault_report::Outcome;

use crate::{
    classify::{gate, outcome::Basis, rank::Candidate, remarks::Trouble},
    log::{Signal, Step},
};

pub(in crate::classify) enum Reason<'a> {
    Outcome(Outcome, Basis),
    FailedStep(&'a Step),
    /// The cause is the test's failure on this line.
    Test(u64, Pick),
    /// The rule that matches that failure.
    Rule(&'a str),
    Won(Candidate<'a>),
    Lost(Candidate<'a>),
    /// This line shows that the network was down.
    Outage(u64),
    CategoryOfLine(u64),
    CategoryOfCommand,
    EarlierError(&'a Signal, Trouble),
    /// The service's words for why it stopped the job.
    Stopped(String),
    Gate(gate::Sign),
    HeaviestAnnotation,
}

/// Why one of the failing tests was picked.
#[derive(Clone, Copy)]
pub(in crate::classify) enum Pick {
    Onset,
    First,
    CommonFault,
}
