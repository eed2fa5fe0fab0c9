//! The folder in which fetched runs are kept.
//!
//! ```text
//! format-1/HOST-ID/           one repository, which a Store stands for
//!   repository.json           its name, and its API's address
//!   fetch.json                what fetches left undone
//!   published.json            what was last published
//!   reruns.json               the attempts that `rerun` asked for in the last day
//!   runs/RUN-ATTEMPT.json.zst a finished attempt
//!   logs/JOB.log.zst          a job's log; or JOB.gone, if GitHub has none
//!   logs/JOB.clipped          the log was too long, and lacks its middle
//!   logs/JOB.facts.zst        what the log says, which outlives it
//!   logs/JOB.notes.json       the messages of the job's annotations; null if they were refused
//!   logs/JOB.uploads          the log shows an upload, which no fetch has looked into
//!   logs/JOB.junit.zst        the JUnit reports that were found in it
//!   trials-1.zst              every log's tests and versions as numbers, to speed up reports
//!   orders-1.zst              the order in which those tests ran
//!   code/                     CODEOWNERS, and the commits in which families began
//!   probes/                   what a GPU said
//!   reproductions/            what `reproduce` found
//! ```
//!
//! Every file is written under `tmp/` and placed by rename, so readers need no lock.

mod attempts;
mod claims;
mod code;
mod doubts;
mod error;
mod fetch_state;
mod files;
mod gaps;
mod handle;
mod index;
mod junit;
mod locate;
mod logs;
mod open;
mod prune;
mod published;
mod records;
mod results;
mod trials;
mod writer;

pub use self::{
    attempts::Loaded,
    claims::Claim,
    code::{Codeowners, Comparison},
    error::{Error, Result},
    fetch_state::{FetchState, Filter, Gap, Sweep},
    handle::Store,
    junit::JunitReport,
    locate::{default_root, origins},
    logs::Annotations,
    open::BUSY,
    prune::{Bounds, Pruned, prune},
    records::{Attempt, Execution, Origin, Published, Seen, Snapshot},
    trials::TrialsPart,
    writer::LogWriter,
};
