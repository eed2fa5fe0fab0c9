//! A missing, old, hanging or crashing driver is a result, and leaves nothing behind.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::support::{Scratch, json, stdout};

impl Scratch {
    /// A folder with `faulty_driver.c` built in it. Rust links with `cc`, so it is there.
    pub fn with_driver(flags: &str) -> Self {
        let scratch = Self::new();
        scratch.write("driver.c", include_str!("faulty_driver.c"));
        stdout(&mut scratch.program("cc", &format!("-shared -fPIC driver.c -o libcuda.so {flags}")));
        std::os::unix::fs::symlink("libcuda.so", scratch.path("libcuda.so.1")).unwrap();
        scratch
    }

    pub fn faulty(&self, mut command: Command, fault: &str) -> Command {
        command.env("LD_LIBRARY_PATH", self.path("")).env("FAULT", fault);
        command
    }
}

/// Waits for something that takes a moment, but must happen.
pub fn eventually<T>(check: impl Fn() -> Option<T>) -> T {
    (0..3000).find_map(|_| check().or_else(|| (thread::sleep(Duration::from_millis(20)), None).1)).unwrap()
}

#[test]
fn an_unusable_driver_is_unavailable_with_the_reason() {
    let (whole, partial) = (Scratch::with_driver(""), Scratch::with_driver("-DLACKS_POOLS"));
    for (scratch, fault, reason) in [
        (&whole, "no-device", "cuInit returned CUDA_ERROR_NO_DEVICE"),
        (&whole, "new-code", "cuInit returned CUDA error 7777"),
        (&whole, "old", "the driver is for CUDA 12.1"),
        (&partial, "", "the driver has no cuMemPoolCreate"),
    ] {
        for command in ["check", "run pools"] {
            let text = stdout(&mut scratch.faulty(scratch.probe(command), fault));
            assert!(text.starts_with("unavailable: ") && text.contains(reason), "{text}");
        }
    }
}

#[test]
fn a_hang_or_a_crash_is_a_result_that_names_the_call_and_keeps_the_steps() {
    let scratch = Scratch::with_driver("");
    for (fault, ending) in [("hang", "hung"), ("crash", "crashed")] {
        let result =
            json(&mut scratch.faulty(scratch.probe("run oversized --timeout 2 --format json"), fault));
        let scenario = &result["scenarios"][0];
        assert_eq!(scenario["outcome"], "not_reproduced");
        let arm = &scenario["arms"][0];
        assert!(arm["ending"][ending].as_str().unwrap().contains("in cuMemAlloc"), "{arm}");
        assert_eq!(arm["steps"][0]["call"], "cuInit");
    }
}

#[test]
fn a_driver_that_grants_everything_reproduces_nothing() {
    let scratch = Scratch::with_driver("");
    let text = stdout(&mut scratch.faulty(scratch.probe("run oversized default-pool capped-pool"), ""));
    assert_eq!(text.matches(": not reproduced").count(), 3, "{text}");
}

#[test]
fn a_device_is_filled_only_with_consent_and_when_idle() {
    let scratch = Scratch::with_driver("");
    for (option, fault, reason) in [("", "", "needs --fill-device"), ("--fill-device", "busy", "in use")] {
        let command = scratch.probe(&format!("run full-device co-tenant fragmentation {option}"));
        let text = stdout(&mut scratch.faulty(command, fault));
        assert_eq!(text.matches(reason).count(), 3, "{text}");
    }
    assert!(!scratch.path("allocating").exists());
}

/// What `confirm` says of a log with a full device, where nvidia-smi gives this mode and these processes.
fn confirm_under(mode: &str, processes: &str, claim: &str) -> Value {
    let scratch = Scratch::with_driver("");
    let answers = format!("case $1 in *apps*) echo '{processes}' ;; *) echo '580.1, {mode}' ;; esac");
    scratch.write("nvidia-smi", format!("#!/bin/sh\n{answers}\n"));
    fs::set_permissions(scratch.path("nvidia-smi"), fs::Permissions::from_mode(0o755)).unwrap();
    let log = &serde_json::from_str::<Value>(include_str!("../recorded/torch-leak.json")).unwrap()["log"];
    scratch.write("report.json", json!({"jobs": [{"verdict": {"fingerprint": log}}]}).to_string());
    let command =
        scratch.probe(&format!("confirm report.json --mechanism {claim} --fill-device --format json"));
    let path = format!("{}:{}", scratch.path("").display(), env::var("PATH").unwrap());
    json(scratch.faulty(command, &mode.to_lowercase()).env("PATH", path))
}

#[test]
fn a_driver_without_pools_runs_the_trials_that_need_none() {
    let result = confirm_under("TCC", "", "device_exhausted");
    assert_eq!((&result["answer"], &result["supported"]), (&json!("consistent"), &json!("device_exhausted")));
    assert!(result["trials"].to_string().contains("this driver has none"), "{result}");
    assert_eq!(confirm_under("TCC", "", "oversized_request")["answer"], "refuted");
}

#[test]
fn a_driver_that_spills_beside_a_desktop_is_inconclusive_with_the_reason() {
    let result = confirm_under("WDDM", "1204, dwm.exe, [N/A]", "device_exhausted");
    assert_eq!(result["answer"], "inconclusive");
    assert!(result["summary"].as_str().unwrap().contains("spilling to host memory"), "{result}");
}

#[test]
fn no_child_outlives_a_killed_parent() {
    let scratch = Scratch::with_driver("");
    // The process that hangs here is a grandchild: the arm's co-tenant.
    let command = scratch.probe("run co-tenant --fill-device");
    let mut parent = scratch.faulty(command, "hang").stdout(Stdio::null()).spawn().unwrap();
    let pid: u32 = eventually(|| fs::read_to_string(scratch.path("allocating")).ok()?.trim().parse().ok());
    // A process that has died but has not been reaped has no command line.
    let is_gone = || fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty();
    assert!(!is_gone());
    parent.kill().unwrap();
    parent.wait().unwrap();
    eventually(|| is_gone().then_some(()));
}
