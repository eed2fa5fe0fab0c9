//! What to do about a verdict, in words that fit the kind of job.

use firstfault_report::Mechanism;

use crate::classify::{
    fingerprint::Holder,
    verdict::{Setting, Workload},
};

/// How to get figures from the moment of failure.
pub(super) fn how_to_measure(setting: Setting) -> &'static str {
    match setting.workload {
        Workload::Pytest => {
            "the vendored pytest plugin (`firstfault probe plugin`) prints the failing call, free memory, who holds the rest, and address space as each OOM happens"
        }
        Workload::OtherTests | Workload::Program => {
            "where the error is caught, print the failing call, the free memory and nvidia-smi's list of processes"
        }
    }
}

pub(super) fn remedy(setting: Setting, mechanism: Mechanism, holder: Holder) -> Option<&'static str> {
    let is_program = setting.workload == Workload::Program;
    Some(match (mechanism, holder) {
        (Mechanism::AddressSpace, _) => {
            "Cap each pool with a maximum size, close it where it is made, and synchronize so that its reservation returns."
        }
        (Mechanism::DeviceExhausted, _) if setting.follows_reruns => {
            "Mend the test that was run again, or drop each failed try's traceback, which keeps its tensors alive."
        }
        (Mechanism::DeviceExhausted, _) if is_program => {
            "Find what the program keeps from step to step, or make its batch, model or cache smaller."
        }
        (Mechanism::DeviceExhausted, _) => "Free what earlier tests still hold, or make the test smaller.",
        (Mechanism::Fragmentation, _) if is_program => {
            "Turn on expandable segments, or allocate in fewer sizes."
        }
        (Mechanism::Fragmentation, _) => {
            "Empty the allocator's cache between tests, or turn on expandable segments."
        }
        (Mechanism::CoTenant, Holder::Worker) => {
            "Free what the other workers' tests still hold, or run fewer workers on a GPU."
        }
        (Mechanism::CoTenant, Holder::Child) => {
            "End each child process, with its own children, where it was started."
        }
        (Mechanism::CoTenant, Holder::Unknown) if setting.has_workers => {
            "Free what the other workers' tests still hold, or stop the process if it is not the job's own."
        }
        (Mechanism::CoTenant, _) => "Stop the other process, or give the job a GPU of its own.",
        (Mechanism::OversizedRequest, _) if is_program => {
            "Ask for less, and check how the size is worked out."
        }
        (Mechanism::OversizedRequest, _) => "Ask for less, or skip the test on a GPU of this size.",
        (Mechanism::AllocatorCap, _) if is_program => "Raise the limit, or ask for less.",
        (Mechanism::AllocatorCap, _) => "Raise the limit, or restore it in the earlier test that set it.",
        (Mechanism::Undetermined, _) => return None,
    })
}
