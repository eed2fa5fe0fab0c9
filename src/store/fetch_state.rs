//! What fetches have covered, and what they left undone. A field may be added, but never renamed or reused.

use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    error::{Error, Result},
    files,
    handle::Store,
};

const FILE: &str = "fetch.json";

/// How the fetches of a repository's history have gone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FetchState {
    /// What they left undone.
    pub gaps: Vec<Gap>,
    /// Why the store may be out of date, as a sentence. Any fetch settles it, whatever its filter.
    pub doubt: Option<String>,
    /// The last time that every run was listed.
    pub sweep: Option<Sweep>,
    /// When a fetch last got to the far end of its window.
    pub covered_until: Option<Timestamp>,
    /// The times between one fetch and the start of the next one's window.
    pub holes: Vec<Range<Timestamp>>,
}

impl FetchState {
    /// Replaces the gaps that a fetch under this filter deals with. A narrower fetch cannot close a wider one's.
    pub fn set_gaps(&mut self, filter: &Filter, texts: &[String]) {
        self.doubt = None;
        self.gaps.retain(|gap| !filter.includes(&gap.filter));
        self.gaps.extend(texts.iter().map(|text| Gap { text: text.clone(), filter: filter.clone() }));
    }

    /// Notes that the runs of a window have been fetched.
    pub fn cover(&mut self, window: Range<Timestamp>) {
        self.holes.extend(self.covered_until.replace(window.end).map(|last| last..window.start));
        self.holes.retain_mut(|hole| {
            hole.end = hole.end.min(window.start);
            !hole.is_empty()
        });
    }
}

/// Something that a fetch left undone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gap {
    /// What is missing and why, as a sentence.
    pub text: String,
    /// What the fetch was confined to.
    pub filter: Filter,
}

/// What a fetch is confined to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    /// These workflows, by id. All, if there is none.
    pub workflows: Vec<u64>,
    /// This branch.
    pub branch: Option<String>,
}

impl Filter {
    /// Whether it lets through the runs of this workflow.
    pub fn has_workflow(&self, id: u64) -> bool {
        self.workflows.is_empty() || self.workflows.contains(&id)
    }

    /// Whether it lets through the runs of this branch.
    pub fn has_branch(&self, branch: &Option<String>) -> bool {
        self.branch.is_none() || self.branch == *branch
    }

    /// Whether it lets through all that another does.
    pub fn includes(&self, other: &Self) -> bool {
        let has_workflows = match &other.workflows[..] {
            [] => self.workflows.is_empty(),
            ids => ids.iter().all(|&id| self.has_workflow(id)),
        };
        has_workflows && self.has_branch(&other.branch)
    }
}

/// A listing of runs that reached its end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sweep {
    /// When it began.
    pub at: Timestamp,
    /// How far back it went.
    pub since: Timestamp,
    /// What it was confined to.
    #[serde(flatten)]
    pub filter: Filter,
    /// Every run created before this had finished, and was stored.
    pub settled_before: Timestamp,
}

impl Store {
    /// How the fetches have gone. The default if there has been none.
    pub fn fetch_state(&self) -> FetchState {
        match files::read_json(&self.dir.join(FILE)) {
            Err(error @ Error::Damaged { .. }) => {
                let doubt = Some(format!("What the fetches left undone is not known: {error}."));
                FetchState { doubt, ..FetchState::default() }
            }
            fetch_state => fetch_state.unwrap_or_default(),
        }
    }

    /// Replaces the record of the fetches.
    pub fn save_fetch_state(&self, fetch_state: &FetchState) -> Result<()> {
        self.write_json(&self.dir.join(FILE), fetch_state)
    }
}
