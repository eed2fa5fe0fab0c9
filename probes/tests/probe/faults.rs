//! A missing, old, hanging or crashing driver is a result, and leaves nothing behind.

use std::{
    env, fs,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::support::{Scratch, json, stdout};

const DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so" };

impl Scratch {
    /// A folder with `faulty_driver.c` built in it, and with this macro defined.
    pub fn with_driver(variant: &str) -> Self {
        let scratch = Self::new();
        scratch.build("faulty_driver", variant, "-shared -fPIC", DRIVER);
        #[cfg(unix)]
        std::os::unix::fs::symlink(DRIVER, scratch.path("libcuda.so.1")).unwrap();
        scratch
    }

    /// On Unix Rust links with `cc`, so it is there. For Windows, `scripts/windows/run` has built each variant.
    fn build(&self, source: &str, variant: &str, flags: &str, output: &str) {
        if cfg!(windows) {
            let built = env::var("FIRSTFAULT_STAND_INS").unwrap();
            fs::copy(format!("{built}/{source}-{variant}.bin"), self.path(output)).unwrap();
        } else {
            let source = format!("{}/tests/probe/{source}.c", env!("CARGO_MANIFEST_DIR"));
            stdout(self.program("cc", &format!("{flags} -D{variant} -o {output}")).arg(source));
        }
    }

    pub fn faulty(&self, mut command: Command, fault: &str) -> Command {
        let path = env::var_os("PATH").unwrap();
        let path = env::join_paths([self.path("")].into_iter().chain(env::split_paths(&path))).unwrap();
        command.env("LD_LIBRARY_PATH", self.path("")).env("PATH", path).env("FAULT", fault);
        command
    }
}

/// Waits for something that takes a moment, but must happen.
pub fn eventually<T>(check: impl Fn() -> Option<T>) -> T {
    (0..3000).find_map(|_| check().or_else(|| (thread::sleep(Duration::from_millis(20)), None).1)).unwrap()
}

#[test]
#[cfg_attr(windows, ignore = "needs the stand-ins of scripts/windows/run")]
fn an_unusable_driver_is_unavailable_with_the_reason() {
    let (whole, partial) = (Scratch::with_driver("WHOLE"), Scratch::with_driver("LACKS_POOLS"));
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
#[cfg_attr(windows, ignore = "needs the stand-ins of scripts/windows/run")]
fn a_hang_or_a_crash_is_a_result_that_names_the_call_and_keeps_the_steps() {
    let scratch = Scratch::with_driver("WHOLE");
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
#[cfg_attr(windows, ignore = "needs the stand-ins of scripts/windows/run")]
fn a_driver_that_grants_everything_reproduces_nothing() {
    let scratch = Scratch::with_driver("WHOLE");
    let text = stdout(&mut scratch.faulty(scratch.probe("run oversized default-pool capped-pool"), ""));
    assert_eq!(text.matches(": not reproduced").count(), 3, "{text}");
}

#[test]
#[cfg_attr(windows, ignore = "needs the stand-ins of scripts/windows/run")]
fn a_device_is_filled_only_with_consent_and_when_idle() {
    let scratch = Scratch::with_driver("WHOLE");
    for (option, fault, reason) in [("", "", "needs --fill-device"), ("--fill-device", "busy", "in use")] {
        let command = scratch.probe(&format!("run full-device co-tenant fragmentation {option}"));
        let text = stdout(&mut scratch.faulty(command, fault));
        assert_eq!(text.matches(reason).count(), 3, "{text}");
    }
    assert!(!scratch.path("allocating").exists());
}

/// What `confirm` says of a log with a full device, where nvidia-smi gives this mode and these processes.
fn confirm_under(mode: &str, processes: &str, claim: &str) -> Value {
    let scratch = Scratch::with_driver("WHOLE");
    scratch.build("nvidia_smi", "WHOLE", "", &format!("nvidia-smi{}", env::consts::EXE_SUFFIX));
    let log = &serde_json::from_str::<Value>(include_str!("../recorded/torch-leak.json")).unwrap()["log"];
    scratch.write("report.json", json!({"jobs": [{"verdict": {"fingerprint": log}}]}).to_string());
    let command =
        scratch.probe(&format!("confirm report.json --mechanism {claim} --fill-device --format json"));
    json(scratch.faulty(command, &mode.to_lowercase()).env("MODE", mode).env("PROCESSES", processes))
}

#[test]
#[cfg_attr(windows, ignore = "needs the stand-ins of scripts/windows/run")]
fn a_driver_without_pools_runs_the_trials_that_need_none() {
    let result = confirm_under("TCC", "", "device_exhausted");
    assert_eq!((&result["answer"], &result["supported"]), (&json!("consistent"), &json!("device_exhausted")));
    assert!(result["trials"].to_string().contains("this driver has none"), "{result}");
    assert_eq!(confirm_under("TCC", "", "oversized_request")["answer"], "refuted");
}

#[test]
#[cfg_attr(windows, ignore = "needs the stand-ins of scripts/windows/run")]
fn a_driver_that_spills_beside_a_desktop_is_inconclusive_with_the_reason() {
    let result = confirm_under("WDDM", "1204, dwm.exe, [N/A]", "device_exhausted");
    assert_eq!(result["answer"], "inconclusive");
    assert!(result["summary"].as_str().unwrap().contains("spilling to host memory"), "{result}");
}

#[test]
#[cfg_attr(windows, ignore = "needs the stand-ins of scripts/windows/run")]
fn no_child_outlives_a_killed_parent() {
    let scratch = Scratch::with_driver("WHOLE");
    // The process that hangs here is a grandchild: the arm's co-tenant.
    let command = scratch.probe("run co-tenant --fill-device");
    let mut parent = scratch.faulty(command, "hang").stdout(Stdio::null()).spawn().unwrap();
    let pid: u32 = eventually(|| fs::read_to_string(scratch.path("allocating")).ok()?.trim().parse().ok());
    // Windows keeps a loaded library from being deleted. On Linux, a dead process has no command line.
    let is_gone = || match cfg!(windows) {
        true => fs::remove_file(scratch.path(DRIVER)).is_ok(),
        false => fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty(),
    };
    assert!(!is_gone());
    parent.kill().unwrap();
    parent.wait().unwrap();
    eventually(|| is_gone().then_some(()));
}
