//! The tests that need an idle NVIDIA GPU, which they fill. `docs/probes.md` has the command.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

#[cfg(target_os = "linux")]
use crate::support::tests_with;
use crate::support::{Scratch, json};

/// One test's processes would be another's co-tenants.
fn device() -> (MutexGuard<'static, ()>, Scratch) {
    static DEVICE: Mutex<()> = Mutex::new(());
    (DEVICE.lock().unwrap_or_else(PoisonError::into_inner), Scratch::new())
}

#[test]
#[ignore = "needs a GPU"]
fn every_scenario_is_reproduced() {
    let (_device, scratch) = device();
    for (args, count) in [("--fill-device", 10), ("pools default-pool --ballast", 2)] {
        let result = json(&mut scratch.probe(&format!("run {args} --format json")));
        let scenarios = result["scenarios"].as_array().unwrap();
        assert_eq!(scenarios.len(), count);
        for scenario in scenarios {
            let endings: Vec<_> =
                scenario["arms"].as_array().unwrap().iter().map(|arm| &arm["ending"]).collect();
            assert_eq!(scenario["outcome"], "reproduced", "{}: {endings:?}", scenario["scenario"]);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn as_many_pools_fit_as_on_the_card_that_is_imitated() {
    let (_device, scratch) = device();
    let result = json(&mut scratch.probe("run pools --like l4 --format json"));
    let text = result["scenarios"][0]["arms"][0]["ending"]["finished"]["text"].as_str().unwrap();
    assert!(text.starts_with("22 uncapped pools"), "{text}");
}

#[test]
#[ignore = "needs a GPU"]
fn confirm_supports_each_log_and_refutes_the_swap() {
    let (_device, scratch) = device();
    let cascade = include_str!("../recorded/va-cascade-after-xfails.json");
    let leak = include_str!("../recorded/torch-leak.json");
    for (recording, right, wrong) in
        [(cascade, "address_space", "device_exhausted"), (leak, "device_exhausted", "address_space")]
    {
        let log = &serde_json::from_str::<Value>(recording).unwrap()["log"];
        scratch.write("report.json", json!({"jobs": [{"verdict": {"fingerprint": log}}]}).to_string());
        for (claim, answers) in [(right, &["confirmed", "consistent"][..]), (wrong, &["refuted"])] {
            let args = format!("confirm report.json --mechanism {claim} --fill-device --format json");
            let result = json(&mut scratch.probe(&args));
            assert!(answers.contains(&result["answer"].as_str().unwrap()), "{}", result["summary"]);
            assert_eq!(result["supported"], right);
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs a GPU, and pytest"]
fn trace_reproduces_the_cascade_and_names_the_three_leaks() {
    let (_device, scratch) = device();
    scratch.write("test_leaky.py", include_str!("leaky_suite.py"));
    // On a card of this size 40 bits hold four pools: the default one and the three that leak.
    let trace = json(&mut scratch.probe("trace --like 112GiB --format json -- python3 -m pytest -q"));
    assert_eq!(tests_with(&trace, "leaked"), ["test_copy[40]", "test_copy[90]", "test_copy[150]"]);
    assert_eq!(tests_with(&trace, "unchecked"), [""; 0]);
    assert_eq!((&trace["tests"], &trace["ooms"]), (&json!(240), &json!(15)));
}
