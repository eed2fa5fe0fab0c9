//! `probe run`: each scenario shows one mechanism with a pressure arm, a control and a remedy.

mod arm;
mod finding;
mod pools;
mod rivals;
mod runs;

pub(crate) use self::{
    arm::{Arm, Scenario},
    runs::{Runs, Settings},
};
