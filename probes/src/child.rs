//! The child's side: the one task that a fresh process does on the GPU.

use std::{io, sync::mpsc, thread};

use serde::Deserialize;
use signal_hook::low_level::exit;

use crate::{
    check::{MeasureBudget, PoolUse},
    confirm::Stage,
    launcher::{Launcher, Task},
    machine::Identify,
    pressure::Tenant,
    record::{Ending, Message},
    scenario::Arm,
    sys::Gpu,
};

/// Every [`Task`], under its name. It travels as one JSON argument.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AnyTask {
    Identify(Identify),
    MeasureBudget(MeasureBudget),
    MeasureCost(PoolUse),
    Arm(Arm),
    Trial(Stage),
    Tenant(Tenant),
}

impl AnyTask {
    /// Does the task, tells the parent, and ends the process.
    pub(crate) fn serve(&self, launcher: &Launcher) -> ! {
        exit_with_parent();
        match self {
            Self::Identify(task) => report(task, launcher),
            Self::MeasureBudget(task) => report(task, launcher),
            Self::MeasureCost(task) => report(task, launcher),
            Self::Arm(task) => report(task, launcher),
            Self::Trial(task) => report(task, launcher),
            Self::Tenant(task) => {
                report(task, launcher);
                loop {
                    thread::park();
                }
            }
        }
        // The system frees everything, and the driver's exit handlers would only be another place to hang.
        exit(0)
    }
}

fn report(task: &impl Task, launcher: &Launcher) {
    let result = Gpu::open().and_then(|gpu| task.perform(&gpu, launcher));
    Message::End(result.map_or_else(Ending::from, Ending::Finished)).send();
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
