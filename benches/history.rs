//! Times `report` and `test` over stores of 10,000 and 100,000 jobs that are already parsed.
//!
//! Run it with `cargo bench --bench history`. With `FIRSTFAULT_BASELINE` naming another build's binary, it
//! runs that one too, in turns. CPU time and memory are read from Linux's `/proc`.

#[path = "../tests/cli/history/simulate.rs"]
#[expect(dead_code, reason = "the tests use more of it")]
mod simulate;

use std::{
    env, fmt, fs,
    path::{Path, PathBuf},
    process::{Command, ExitCode, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use firstfault::store::{Origin, Store};
use firstfault_engine::{Rules, log::Facts};

use self::simulate::{Ci, Fate, Push, log};

const ROWS: usize = 65;
const TESTS: usize = 3000;
const FLAKY_TESTS: usize = 200;
const REPEATS: usize = 5;

/// Set for the process that is measured, which is this program acting as `firstfault`.
const MEASURED: &str = "FIRSTFAULT_BENCH_MEASURED";

fn main() -> Result<ExitCode> {
    if env::var_os(MEASURED).is_some() {
        let exit = firstfault::cli::main();
        eprintln!("{}", peak_memory().unwrap_or_default());
        return Ok(exit);
    }
    let stores = [tempfile::tempdir()?, tempfile::tempdir()?];
    let sizes = [10_000, 100_000];
    for (store, jobs) in stores.iter().zip(sizes) {
        fill(store.path(), jobs)?;
    }
    let own = env::current_exe()?;
    let baseline = env::var_os("FIRSTFAULT_BASELINE").map(PathBuf::from);
    for (store, jobs) in stores.iter().zip(sizes) {
        println!("{jobs:>7} jobs, with no record of trials yet: {}", report(&own, store.path(), "text")?);
    }
    for format in ["text", "json"] {
        let mut seconds = Vec::new();
        for (store, jobs) in stores.iter().zip(sizes) {
            let (mut runs, mut baseline_runs) = (Vec::new(), Vec::new());
            for _ in 0..REPEATS {
                runs.push(report(&own, store.path(), format)?);
                baseline_runs
                    .extend(baseline.as_ref().map(|it| report(it, store.path(), format)).transpose()?);
            }
            let usage = median(runs).context("there is a run")?;
            println!("{jobs:>7} jobs as {format}: {usage}");
            if let Some(baseline) = median(baseline_runs) {
                println!("        {:.2} of the baseline's CPU time", usage.cpu / baseline.cpu);
            }
            seconds.push(usage.seconds);
        }
        println!("        ten times the jobs take {:.1} times as long", seconds[1] / seconds[0]);
    }
    compare_test_with_report(&own, stores[1].path())?;
    Ok(ExitCode::SUCCESS)
}

/// The test is both flaky and a cascade's victim, so two families are judged for it.
fn compare_test_with_report(binary: &Path, store: &Path) -> Result<()> {
    let (mut tests, mut reports) = (Vec::new(), Vec::new());
    for _ in 0..REPEATS {
        tests.push(measure(binary, store, &["test", "test_behaviour_10"])?);
        reports.push(report(binary, store, "text")?);
    }
    let (test, report) = median(tests).zip(median(reports)).context("there is a run")?;
    let (time, cpu) = (test.seconds / report.seconds, test.cpu / report.cpu);
    println!("one test's record: {test}; {time:.2} of a report's time, and {cpu:.2} of its CPU time");
    Ok(())
}

struct Usage {
    seconds: f64,
    cpu: f64,
    memory: String,
}

impl fmt::Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.2} s, {:.2} s of CPU, {}", self.seconds, self.cpu, self.memory)
    }
}

fn median(mut runs: Vec<Usage>) -> Option<Usage> {
    runs.sort_by(|a, b| a.cpu.total_cmp(&b.cpu));
    runs.into_iter().nth(REPEATS / 2)
}

fn report(binary: &Path, store: &Path, format: &str) -> Result<Usage> {
    measure(binary, store, &["report", "--format", format])
}

fn measure(binary: &Path, store: &Path, args: &[&str]) -> Result<Usage> {
    let mut command = Command::new(binary);
    command.args(args).arg("--store").arg(store).env(MEASURED, "1").stdout(Stdio::null());
    let (start, cpu_before) = (Instant::now(), cpu_of_children());
    let output = command.output()?;
    let (seconds, stderr) = (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{stderr}");
    Ok(Usage { seconds, cpu: cpu_of_children() - cpu_before, memory: stderr.trim().to_owned() })
}

fn cpu_of_children() -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    fields.skip(13).take(2).flat_map(str::parse::<f64>).sum::<f64>() / TICKS_A_SECOND
}

fn peak_memory() -> Option<String> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let peak: u64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(format!("{} MiB at most", peak / 1024))
}

/// 5% of jobs fail. They have logs, and so do the jobs of the newest three runs.
fn fill(root: &Path, jobs: usize) -> Result<()> {
    let row = |n: usize| {
        let (system, python) = (["linux-64", "linux-aarch64", "win-64"][n % 3], 10 + n % 5);
        format!(
            "Test {system} / Python 3.{python}, CUDA 13.4.2 (wheels), GPU {}",
            ["l4", "t4", "a100", "h100", "v100"][n / 15]
        )
    };
    let name =
        |n: usize| format!("tests/unit/test_module_{}.py::test_behaviour_{}[case{}]", n / 60, n / 3, n % 3);
    let names: Vec<_> = (0..TESTS).map(name).collect();
    let mut ci = Ci::new(0, &(0..ROWS).map(row).collect::<Vec<_>>());
    let origin = Origin {
        id: 1,
        repository: ci.history.repository.clone(),
        api_url: "http://127.0.0.1:1".into(),
        ..Origin::default()
    };
    let (store, rules) = (Store::create(root, origin)?, Rules::builtin());
    let runs = jobs.div_ceil(ROWS);
    for commit in 0..runs {
        let branch = if commit % 3 == 0 { "main".to_owned() } else { format!("pull-request/{}", commit / 9) };
        ci.run(Push { branch: &branch, ..Push::main(commit, 1) }, |rng, _| {
            let fails = rng.f64() < 0.05;
            (fails || commit + 3 >= runs).then(|| job(rng, &names, fails))
        });
        for (job, facts) in ci.logs.drain() {
            // Facts without a log are a pruned job's, which any build takes as they are.
            store.save_facts(job, &rules, &facts)?;
        }
        store.save_attempt(&ci.history.attempts.pop().context("a run has an attempt")?)?;
    }
    Ok(())
}

/// Tests run in random order, and ten hide an OOM. A fifth of failures are cascades, and a twentieth crashes.
fn job(rng: &mut Rng, names: &[String], fails: bool) -> Facts {
    let mut order: Vec<_> = (0..TESTS).collect();
    rng.shuffle(&mut order);
    let fault = if fails { rng.usize(1..=20) } else { 0 };
    let (flake, onset) = (15 * rng.usize(..FLAKY_TESTS) + 1, rng.usize(TESTS / 4..TESTS * 3 / 4));
    log(order.into_iter().enumerate().map(|(position, test)| {
        let fate = match fault {
            _ if test % 300 == 2 => Fate::HiddenOom,
            1..=4 if position >= onset && test % 30 == 0 => Fate::Oom,
            5 if test == 5 => Fate::Crash,
            6.. if test == flake => Fate::Fail("assert 260 < 100"),
            _ => Fate::Pass,
        };
        (names[test].as_str(), fate)
    }))
}
