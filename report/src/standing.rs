//! How urgent a family is, and whom it concerns.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Rate;

words! {
    /// Whose trouble a family is.
    Scope {
        /// The default branch has it, or its merge queue, or it strikes branches whatever they change.
        DefaultBranch = "default_branch",
        /// Only other branches have it, so it is their own mistake.
        Branch = "branch",
    }
}

words! {
    /// What a family asks of a maintainer today, the most urgent first.
    Standing {
        /// It fails the newest jobs of the default branch or its merge queue.
        Blocking = "blocking",
        /// It does that too, and has since before the report's first job.
        Backlog = "backlog",
        /// It strikes now and then.
        Intermittent = "intermittent",
        /// It fails no job.
        Background = "background",
        /// It has not been seen lately, or its tests no longer run.
        Dormant = "dormant",
        /// It is proved to be fixed.
        Mended = "mended",
        /// Its scope is `branch`.
        Branch = "branch",
    }
}

impl Standing {
    /// Whether drawings only count such families, unless they are asked for everything.
    pub fn is_folded(self) -> bool {
        matches!(self, Self::Mended | Self::Branch)
    }
}

/// A runner on which a family is commoner than on the other runners of the same rows, over the same time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct RunnerHealth {
    /// Its name. If a few runners have it alike, their names with commas between.
    pub name: String,
    /// The rate on it.
    pub own: Rate,
    /// The rate on its siblings.
    pub siblings: Rate,
    /// Whether they are all but free of it, so that taking the runner out of service would end it.
    pub drain: bool,
}

/// A rise in a family's rate, on the rows that it strikes and since it first did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Rise {
    /// When it most likely rose.
    #[schemars(with = "Option<String>")]
    pub at: Option<Timestamp>,
    /// The rate until then.
    pub before: Rate,
    /// The rate from then on.
    pub after: Rate,
}
