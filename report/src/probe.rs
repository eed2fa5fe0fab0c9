//! What a GPU said about a verdict.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Fingerprint, Mechanism, Platform};

words! {
    /// The answer of `probe confirm`.
    #[derive(Default)]
    Answer {
        /// Only the claim fits, on a platform like the row's.
        Confirmed = "confirmed",
        /// Only the claim fits, under emulation.
        Consistent = "consistent",
        /// The claim does not fit.
        Refuted = "refuted",
        /// The fingerprint cannot tell the claim from a rival.
        #[default]
        Inconclusive = "inconclusive",
        /// There was no GPU to ask.
        Unavailable = "unavailable",
    }
}

/// The result of comparing a log's fingerprint with mechanisms reproduced on a GPU.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Confirmation {
    /// The id of the family that was tested.
    pub family: Option<String>,
    /// The mechanism that was claimed.
    pub claim: Mechanism,
    /// The answer.
    pub answer: Answer,
    /// The one mechanism that fits, if there is just one.
    pub supported: Option<Mechanism>,
    /// The reasoning, in a sentence.
    pub summary: String,
    /// What the log showed.
    pub fingerprint: Fingerprint,
    /// The machine that ran the probes.
    pub platform: Platform,
    /// When it did.
    #[schemars(with = "Option<String>")]
    pub measured_at: Option<Timestamp>,
    /// The claim and each rival.
    pub trials: Vec<Trial>,
}

/// One mechanism, reproduced and compared with the log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Trial {
    /// The mechanism.
    pub mechanism: Mechanism,
    /// Whether it matches the log in every comparison.
    pub fits: bool,
    /// Why it was not run, if it was not.
    pub not_run: Option<String>,
    /// For one that was not run: the log's own figure that rules it out, if one does.
    pub ruled_out: Option<String>,
    /// The log against the GPU.
    pub comparisons: Vec<Comparison>,
}

/// One feature of a fingerprint, in the log and on the GPU.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Comparison {
    /// What was compared.
    pub feature: String,
    /// What the log shows.
    pub expected: String,
    /// What the GPU did.
    pub seen: String,
    /// Whether they agree.
    pub matches: bool,
    /// Whether that is only because this feature cannot tell them apart.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub undecided: bool,
}
