//! The child's side: the one job that a fresh process does on the GPU.

use std::{io, sync::mpsc, thread};

use serde::{Deserialize, Serialize};
use signal_hook::low_level::exit;

use crate::{
    Launcher,
    check::{self, PoolUse},
    confirm::Stage,
    machine::Machine,
    pressure,
    record::{Ending, Message, Stop},
    scenario::Arm,
    sys::Gpu,
};

/// A child's job. It travels as one JSON argument.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Task {
    Identify,
    MeasureBudget,
    MeasureCost(PoolUse),
    Arm(Arm),
    Trial(Stage),
    /// Hold all device memory but this much, until killed.
    Tenant(u64),
}

impl Task {
    /// Does the job, tells the parent, and ends the process.
    pub(crate) fn serve(&self, launcher: &Launcher) -> ! {
        exit_with_parent();
        match self {
            Self::Identify => report(Machine::read),
            Self::MeasureBudget => report(check::measure_budget),
            Self::MeasureCost(pool) => report(|gpu| pool.measure(gpu)),
            Self::Arm(arm) => report(|gpu| arm.perform(gpu, launcher)),
            Self::Trial(stage) => report(|gpu| stage.perform(gpu, launcher)),
            Self::Tenant(leave) => {
                report(|gpu| pressure::fill_device(gpu, *leave).map(|held| held.bytes));
                loop {
                    thread::park();
                }
            }
        }
        // The system frees everything, and the driver's exit handlers would only be another place to hang.
        exit(0)
    }
}

fn report<T: Serialize>(job: impl FnOnce(&Gpu) -> Result<T, Stop>) {
    Message::End(Gpu::open().and_then(|gpu| job(&gpu)).map_or_else(Ending::from, Ending::Finished)).send();
}

/// The parent holds the other end of stdin, so this works however it dies, and on every system.
fn exit_with_parent() {
    let (started, is_started) = mpsc::channel();
    thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        started.send(()).ok();
        io::copy(&mut stdin, &mut io::sink()).ok();
        exit(1)
    });
    // A new thread takes address space, which must not be counted against a pool.
    is_started.recv().ok();
}
