//! The comparison logic, on what `confirm --fill-device --record` saved on an H200, less the driver calls.

use firstfault_report::{
    Answer::{Confirmed, Consistent, Inconclusive, Refuted},
    Mechanism::{self, *},
    Operation,
};

use super::{Attempt, Experiment, Seen, Stage, features};
use crate::{
    record::{Ending, Record},
    units::{GIB, MIB},
};

const CASCADE: &str = "va-cascade-after-xfails";
const LEAK: &str = "torch-leak";
const CASES: [(&str, Mechanism); 6] = [
    (CASCADE, AddressSpace),
    (LEAK, DeviceExhausted),
    ("torch-co-tenant", CoTenant),
    ("torch-fraction-cap", AllocatorCap),
    ("torch-fragmentation", Fragmentation),
    ("torch-oversized", OversizedRequest),
];

fn recorded(case: &str) -> Experiment {
    let path = format!("{}/tests/recorded/{case}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

impl Experiment {
    fn attempt(&mut self, mechanism: Mechanism) -> &mut Attempt {
        self.attempts.iter_mut().find(|attempt| attempt.stage.mechanism == mechanism).unwrap()
    }

    fn altered(mut self, mechanism: Mechanism, alter: impl FnOnce(&mut Seen)) -> Self {
        let Ok(Record { ending: Ending::Finished(seen), .. }) = &mut self.attempt(mechanism).record else {
            panic!("{mechanism} was not recorded")
        };
        alter(seen);
        self
    }

    fn without_filling(mut self) -> Self {
        for attempt in self.attempts.iter_mut().filter(|attempt| attempt.stage.fills_device()) {
            attempt.record = Err("needs --fill-device".into());
        }
        self
    }
}

#[test]
fn each_log_supports_its_own_mechanism_and_refutes_every_other() {
    for (case, truth) in CASES {
        let experiment = recorded(case);
        for &claim in Mechanism::ALL {
            let expected = match claim {
                _ if claim != truth && claim != Undetermined => Refuted,
                _ if truth == AddressSpace => Consistent,
                _ => Confirmed,
            };
            let result = experiment.judge(claim);
            assert_eq!((result.answer, result.supported), (expected, Some(truth)), "{case} as {claim}");
        }
    }
}

#[test]
fn altering_the_claims_arm_refutes_it() {
    for (case, truth) in CASES {
        assert_eq!(recorded(case).altered(truth, |seen| seen.refused = false).judge(truth).answer, Refuted);
    }
}

#[test]
fn a_request_that_windows_may_have_spilled_refutes_nothing() {
    let oversized = ("torch-oversized", OversizedRequest);
    for (case, truth) in [(LEAK, DeviceExhausted), ("torch-co-tenant", CoTenant), oversized] {
        for (mode, answer) in [(Some("WDDM"), Inconclusive), (None, Inconclusive), (Some("TCC"), Refuted)] {
            let mut granted = recorded(case).altered(truth, |seen| seen.refused = false);
            let platform = &mut granted.machine.platform;
            (platform.os, platform.driver_mode) = (Some("windows".into()), mode.map(String::from));
            assert_eq!(granted.judge(truth).answer, answer, "{case} under {mode:?}");
        }
    }
    let mut cascade = recorded(CASCADE);
    cascade.machine.platform.driver_mode = Some("WDDM".into());
    assert_eq!(cascade.judge(DeviceExhausted).answer, Refuted, "a pool takes no memory that could spill");
}

#[test]
fn altering_a_rivals_arm_to_fit_leaves_it_open() {
    let result = recorded(CASCADE).altered(AllocatorCap, |seen| seen.refused = true).judge(AddressSpace);
    assert_eq!((result.answer, result.supported), (Inconclusive, None));
}

#[test]
fn a_trial_that_missed_its_mechanism_refutes_nothing() {
    let missed = recorded(LEAK).altered(DeviceExhausted, |seen| seen.fingerprint.free = Some(100 * GIB));
    assert_eq!(missed.judge(DeviceExhausted).answer, Inconclusive);
}

#[test]
fn a_rival_that_could_fit_and_did_not_run_leaves_it_open() {
    let mut crashed = recorded(CASCADE);
    crashed.attempt(AllocatorCap).record.as_mut().unwrap().ending = Ending::Crashed("crashed".into());
    assert_eq!(crashed.judge(AddressSpace).answer, Inconclusive);

    let mut silent_on_memory = recorded(CASCADE).without_filling();
    silent_on_memory.log.free = None;
    assert_eq!(silent_on_memory.judge(AddressSpace).answer, Inconclusive);
    assert_eq!(recorded(LEAK).without_filling().judge(DeviceExhausted).answer, Inconclusive);
}

#[test]
fn the_logs_own_figures_rule_out_what_did_not_run() {
    let experiment = recorded(CASCADE).without_filling();
    assert_eq!(experiment.judge(AddressSpace).answer, Consistent);
    assert_eq!(experiment.judge(DeviceExhausted).answer, Refuted);
}

#[test]
fn free_memory_alone_does_not_show_address_space() {
    let from_a_pool = recorded("known-oom-fails-alone");
    assert_eq!(from_a_pool.judge(AddressSpace).answer, Refuted);
    assert_eq!(from_a_pool.judge(Undetermined).answer, Inconclusive);
}

#[test]
fn what_still_worked_and_the_address_space_left_can_refute() {
    let mut window_fitted = recorded(CASCADE)
        .altered(AddressSpace, |seen| seen.fingerprint.also_failed.push(Operation::ReserveWindow));
    window_fitted.log.still_worked.push(Operation::ReserveWindow);
    assert_eq!(window_fitted.judge(AddressSpace).answer, Refuted);

    for (taken, answer) in [(900 * GIB, Confirmed), (20 * GIB, Refuted)] {
        let mut experiment = recorded(CASCADE);
        (experiment.log.address_space, experiment.log.address_space_limit) = (Some(taken), Some(1 << 40));
        assert_eq!(experiment.judge(AddressSpace).answer, answer);
    }
}

#[test]
fn another_platform_is_only_consistent() {
    let mut experiment = recorded(LEAK);
    experiment.log.platform.os = Some("windows".into());
    assert_eq!(experiment.judge(DeviceExhausted).answer, Consistent);
}

#[test]
fn a_full_device_is_short_of_memory_although_a_little_is_free() {
    let mut log = recorded(LEAK).log;
    (log.requested, log.free) = (Some(2 * MIB), Some(3 * MIB));
    assert_eq!(features::is_short(&log), Some(true));
}

#[test]
fn every_plan_matches_its_own_log_on_any_card_and_no_figure_breaks_one() {
    for (case, truth) in CASES {
        let Experiment { mut machine, mut log, .. } = recorded(case);
        for total in [8 * GIB, 80 * GIB, 280 * GIB] {
            machine.total = total;
            let aim = Stage::plan(truth, &log, &machine).aim();
            assert!(features::compare(&log, &aim).iter().all(|row| row.matches), "{case} on {total}");
        }
        for absurd in [0, 1, u64::MAX] {
            (log.requested, log.free, log.others) = (Some(absurd), Some(absurd), Some(absurd));
            let aim = Stage::plan(truth, &log, &machine).aim();
            assert!(aim.free <= aim.total && aim.allocated <= aim.total, "{case} with {absurd}");
        }
    }
}

/// The mechanisms whose trials, if they went as planned, would match these figures in GiB of an 80 GiB card.
fn standing([requested, free, allocated, others, limit]: [Option<u64>; 5]) -> Vec<Mechanism> {
    let gib = |figure: Option<u64>| figure.map(|gib| gib * GIB);
    let Experiment { mut machine, mut log, .. } = recorded(LEAK);
    (machine.total, log.total, log.cached) = (80 * GIB, Some(80 * GIB), None);
    [log.requested, log.free, log.allocated, log.others, log.limit] =
        [requested, free, allocated, others, limit].map(gib);
    let stands = |&mechanism: &Mechanism| {
        features::compare(&log, &Stage::plan(mechanism, &log, &machine).aim()).iter().all(|row| row.matches)
    };
    [DeviceExhausted, Fragmentation, CoTenant, OversizedRequest, AllocatorCap]
        .into_iter()
        .filter(stands)
        .collect()
}

#[test]
fn an_allocators_one_figure_counts_its_cache() {
    assert_eq!(standing([Some(9), Some(6), Some(0), None, None]), [CoTenant]);
    assert_eq!(standing([Some(12), Some(9), Some(25), Some(45), None]), [CoTenant]);
    assert_eq!(standing([Some(50), Some(29), Some(50), Some(0), None]), [DeviceExhausted, Fragmentation]);
}

#[test]
fn figures_that_do_not_add_up_clear_nobody() {
    assert_eq!(
        standing([Some(9), Some(6), Some(0), Some(0), None]),
        [DeviceExhausted, Fragmentation, CoTenant]
    );
}

#[test]
fn a_limit_stands_although_the_device_would_have_refused_too() {
    assert_eq!(standing([Some(60), None, Some(30), None, Some(37)]), [AllocatorCap]);
    assert!(standing([Some(60), Some(49), Some(30), None, Some(37)]).contains(&AllocatorCap));
    assert_eq!(standing([Some(200), None, Some(0), None, Some(37)]), [OversizedRequest, AllocatorCap]);
    assert!(
        !standing([Some(6), Some(1), Some(30), None, Some(37)]).contains(&AllocatorCap),
        "it was within it"
    );
}
