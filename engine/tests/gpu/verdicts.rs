//! Each mechanism, from each source of figures.

use firstfault_report::{
    Mechanism::{self, *},
    Operation, Verdict,
};

use crate::suite::{OOM, Suite, alone};

fn smi(used_mib: u32) -> String {
    format!(
        "| NVIDIA-SMI 610.43.02    KMD Version: 610.43.02    CUDA UMD Version: 13.3 |
|   0  NVIDIA L4                    MCDM  |   00000000:31:00.0 Off |                    0 |
| N/A   35C    P0             11W /   72W |  {used_mib}MiB /  24576MiB |      0%      Default |\n"
    )
}

/// The verdict on a log, whose evidence must quote the lines that it names.
#[track_caller]
fn verdict(log: &str) -> Verdict {
    let verdict = alone(log).verdict.unwrap();
    assert!(!verdict.evidence.is_empty());
    for quote in &verdict.evidence {
        assert!(log.lines().nth(quote.line as usize - 1).unwrap().contains(&quote.text), "{quote:?}");
    }
    assert_eq!(verdict.remedy.is_none(), verdict.mechanism == Undetermined);
    assert!(verdict.mechanism != Undetermined || verdict.would_settle.is_some());
    verdict
}

#[track_caller]
fn check(used_mib: u32, error: &str, expected: Mechanism) {
    let verdict = verdict(&(smi(used_mib) + &Suite::default().fails("a", error).ends()));
    assert_eq!(verdict.mechanism, expected, "{error}\n{verdict:#?}");
}

fn torch(requested: u32, free: u32, processes: &str, allocated: u32, cached: u32) -> String {
    format!(
        "CUDA out of memory. Tried to allocate {requested}.00 GiB. GPU 0 has a total capacty of 24.00 GiB of which \
         {free}.00 GiB is free. {processes} Of the allocated memory {allocated}.00 GiB is allocated by PyTorch, and \
         {cached}.00 GiB is reserved by PyTorch but unallocated. Try expandable segments to avoid fragmentation."
    )
}

#[test]
fn pytorch_s_figures() {
    let own = "Including non-PyTorch memory, this process has 1.00 GiB memory in use.";
    check(0, &torch(30, 23, "", 0, 0), OversizedRequest);
    check(0, &torch(2, 22, "1.20 GiB allowed;", 1, 0), AllocatorCap);
    check(0, &torch(6, 2, "", 12, 9), Fragmentation);
    check(0, &torch(2, 1, "", 21, 1), DeviceExhausted);
    check(0, &torch(2, 1, &format!("Process 9 has 22.00 GiB memory in use. {own}"), 0, 0), CoTenant);
}

#[test]
fn a_lone_foreign_pid_can_be_the_process_itself() {
    check(0, &torch(2, 1, "Process 9 has 23.00 GiB memory in use.", 22, 0), DeviceExhausted);
    let two = "Process 9 has 20.00 GiB memory in use. Process 8 has 3.00 GiB memory in use.";
    check(0, &torch(2, 1, two, 2, 0), CoTenant);
    check(20_000, &torch(2, 1, "Process 9 has 3.00 GiB memory in use.", 2, 0), CoTenant);
}

#[test]
fn older_and_asynchronous_pytorch() {
    let old = |tail| {
        format!(
            "CUDA out of memory. Tried to allocate 4.00 GiB (GPU 0; 24.00 GiB total capacity; 12.00 GiB already allocated; 1.00 GiB free; {tail})"
        )
    };
    check(0, &old("10.00 GiB cached"), Fragmentation);
    check(0, &old("12.50 GiB reserved in total by PyTorch"), DeviceExhausted);
    let asynchronous = "Allocation on device 0 would exceed allowed memory. (out of memory)\nCurrently allocated     : 23.00 GiB\n\
                        Requested               : 2.00 GiB\nDevice limit            : 24.00 GiB\nFree (according to CUDA): 12.00 MiB";
    check(0, asynchronous, DeviceExhausted);
}

#[test]
fn other_libraries_figures_with_nvidia_smi_s() {
    let cupy = |tail| {
        format!("OutOfMemoryError: Out of memory allocating 2,147,483,648 bytes (allocated so far: {tail}).")
    };
    check(0, &cupy("25,000,000,000 bytes"), DeviceExhausted);
    check(0, &cupy("0 bytes, limit set to: 1,024 bytes"), AllocatorCap);
    check(23_000, &cupy("0 bytes"), CoTenant);
    check(0, &cupy("0 bytes"), Undetermined);
    check(0, "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 40.00GiB.", OversizedRequest);
    check(
        0,
        "std::bad_alloc: out_of_memory: RMM failure at:pool.hpp:9: Maximum pool size exceeded",
        AllocatorCap,
    );
    check(
        0,
        "Free memory on device (9.50/24.00 GiB) on startup is less than desired GPU memory utilization (0.9, 21.6 GiB).",
        CoTenant,
    );
    check(24_400, "CUDA error: out of memory", CoTenant);
    check(0, "CUDA error: out of memory", Undetermined);
}

#[test]
fn nvidia_smi_describes_the_platform() {
    let platform = verdict(&(smi(0) + &Suite::default().fails("a", OOM).ends())).fingerprint.platform;
    let described = [platform.gpu, platform.driver, platform.driver_mode].map(Option::unwrap);
    assert_eq!(described, ["NVIDIA L4", "610.43.02", "MCDM"]);
}

fn with_banner(test: &str, probes: &str, function: &str) -> String {
    let rule = "=".repeat(78);
    let banner = format!(
        "{rule}\ncuda_core OOM reason checker: first CUDA_ERROR_OUT_OF_MEMORY of this session\n{rule}\ntest:      t.py::{test}\n\
         phase:     call\nexception: {OOM}\n\nCUDA_ERROR_OUT_OF_MEMORY has several causes.\n--- direct driver probe ---\n{probes}\n{rule}"
    );
    Suite::default().prints(&banner).fails_in("a", function, OOM).ends()
}

const FREE: &str =
    "cuMemGetInfo() -> free=22.32 GiB, total=24.00 GiB (93.0% free)\nsmall cuMemAlloc(4 KiB) -> ok, freed";
const WINDOW: &str =
    "cuMemAddressReserve(51539607552 bytes, observed default pool window, not a documented guarantee) -> ";

#[test]
fn free_memory_proves_address_space_only_with_the_right_call() {
    let first_version = "cuMemGetInfo() -> (<CUresult.CUDA_SUCCESS: 0>, 24000000000, 25769803776)";
    for probes in [FREE, first_version] {
        let settled = verdict(&with_banner("a", probes, "cuMemPoolCreate"));
        assert_eq!((settled.mechanism, settled.would_settle), (AddressSpace, None));
        assert_eq!(verdict(&with_banner("a", probes, "cuMemAllocFromPoolAsync")).mechanism, Undetermined);
        assert_eq!(verdict(&with_banner("a", probes, "helper")).mechanism, Undetermined);
    }
}

#[test]
fn the_checker_s_probes_are_evidence() {
    let refused =
        verdict(&with_banner("a", &format!("{FREE}\n{WINDOW}<failed: CUDA_ERROR_OUT_OF_MEMORY>"), "helper"));
    assert_eq!(refused.mechanism, AddressSpace);
    assert_eq!(refused.fingerprint.still_worked, [Operation::SmallAllocate]);
    assert_eq!(refused.fingerprint.also_failed, [Operation::ReserveWindow]);
    assert_eq!(
        verdict(&with_banner("a", &format!("{FREE}\n{WINDOW}ok, freed"), "cuMemPoolCreate")).mechanism,
        Undetermined
    );
    let full = "cuMemGetInfo() -> free=0.01 GiB, total=24.00 GiB (0.0% free)";
    let unowned = verdict(&(smi(0) + &with_banner("a", full, "helper")));
    assert!(unowned.mechanism == Undetermined && unowned.summary.starts_with("The device is full"));
}

#[test]
fn a_banner_about_another_test_is_not_evidence() {
    assert_eq!(verdict(&with_banner("other", FREE, "helper")).fingerprint.free, None);
}

#[test]
fn the_plugin_s_line_outlives_a_crash() {
    let line = format!(
        r#"[firstfault] oom {{"test": "t.py::a", "phase": "call", "error": "{OOM}", "frames": ["check", "cuMemPoolCreate"], "free": 24000000000, "total": 25769803776, "address_space": 1090000000000}}"#
    );
    let log = Suite::default().prints(&line).all_fail("a b c", OOM).crashes();
    let verdict = verdict(&log);
    assert_eq!(
        (verdict.mechanism, verdict.fingerprint.address_space),
        (AddressSpace, Some(1_090_000_000_000))
    );
}

fn with_plugin(figures: &str) -> String {
    let line = format!(
        r#"[firstfault] oom {{"test": "t.py::a", "error": "{OOM}", "total": 24000000000, {figures}}}"#
    );
    smi(0) + &Suite::default().prints(&line).fails("a", OOM).ends()
}

#[test]
fn the_plugin_s_figures_show_who_holds_the_device() {
    let holder = |relation| {
        format!(r#""free": 1, "holders": [{{"pid": 7, "bytes": 23000000000, "relation": "{relation}"}}]"#)
    };
    for (figures, mechanism, words) in [
        (holder("child"), CoTenant, "own child processes"),
        (holder("worker"), CoTenant, "other workers"),
        (r#""free": 1, "address_space": 9000000000"#.into(), CoTenant, "came after the job began"),
        (r#""free": 1, "own": 23000000000"#.into(), DeviceExhausted, "The process itself"),
        (r#""free": 1"#.into(), Undetermined, "does not show whether"),
        (
            r#""free": 23000000000, "address_space": 990, "address_space_limit": 1000"#.into(),
            AddressSpace,
            "that it may",
        ),
    ] {
        let verdict = verdict(&with_plugin(&figures));
        assert!(verdict.mechanism == mechanism && verdict.summary.contains(words), "{figures}: {verdict:#?}");
        assert!(
            verdict.evidence.iter().all(|quote| !quote.text.contains("0MiB")),
            "an empty device is no evidence"
        );
    }
}

#[test]
fn advice_fits_what_was_running() {
    let exit = "\n##[error]Process completed with exit code 1.\n";
    let script = verdict(&(torch(2, 1, "", 21, 1) + exit));
    assert!(script.remedy.unwrap().starts_with("Find what the program keeps"));
    let googletest =
        verdict(&format!("[ RUN      ] A.B\na.cu:1: Failure\n{OOM}\n[  FAILED  ] A.B (1 ms){exit}"));
    assert!(!googletest.would_settle.unwrap().contains("pytest"));
    let reruns =
        verdict(&Suite::default().prints("t.py::a RERUN [ 50%]").fails("a", &torch(2, 1, "", 21, 1)).ends());
    assert!(reruns.summary.contains("each failed try keeps its memory"));
}
