//! The parts that a line can play in a failure. `docs/causes.md` describes them.

use serde::{Deserialize, Serialize};

/// What sort of evidence a line is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// An original error that programs seldom survive: a GPU's, a compiler's, a failed assertion.
    Fault,
    /// An original error of a known sort, which a program may survive.
    Error,
    /// A line that calls itself an error, of no known sort.
    Unspecific,
    /// What another process's failure looks like from outside: a lost connection, a watchdog.
    Symptom,
    /// A report that a child failed, without the child's error.
    Wrapper,
    /// A tool's closing words, which say that something failed but not what.
    Summary,
    /// A line near a step's end that is worded like a complaint.
    Complaint,
    /// One of a step's last lines, whatever it says.
    #[default]
    LastWords,
    /// An error that the program went on after: a warning, a try that is repeated, noise at shutdown.
    Survived,
    /// Advice and boilerplate, which is never a cause.
    Routine,
}

impl Evidence {
    /// The weight of a line of this sort, where no rule gives it one.
    pub(crate) fn weight(self) -> u8 {
        match self {
            Self::Fault => 90,
            Self::Error | Self::Symptom | Self::Wrapper | Self::Survived => 62,
            Self::Unspecific => 58,
            Self::Summary => 45,
            Self::Complaint => 34,
            Self::LastWords => 15,
            Self::Routine => 0,
        }
    }

    /// The sort that a weight stands for, in rules and stored facts that give nothing else.
    pub(crate) fn of_weight(weight: u8) -> Self {
        match weight {
            76.. => Self::Fault,
            60.. => Self::Error,
            50.. => Self::Unspecific,
            40.. => Self::Summary,
            16.. => Self::Complaint,
            1.. => Self::LastWords,
            0 => Self::Routine,
        }
    }

    /// Whether it is an error of a known sort, in the process where it arose.
    pub(crate) fn is_original(self) -> bool {
        matches!(self, Self::Fault | Self::Error)
    }

    /// Whether it shows only that something else went wrong first.
    pub(crate) fn is_secondhand(self) -> bool {
        matches!(self, Self::Symptom | Self::Wrapper)
    }

    /// Whether it states an error, of whatever sort and whoever's.
    pub(crate) fn states_error(self) -> bool {
        self.is_original() || self.is_secondhand() || self == Self::Unspecific
    }
}
