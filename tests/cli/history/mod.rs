//! `report`, `demo` and `export`, and the analysis behind them on simulated histories.

mod commands;
mod families;
mod gate;
mod messy;
mod planted;
mod release;
mod rows;
mod simulate;
mod statistics;

use firstfault::config::Config;
use firstfault_engine::Rules;
use firstfault_report::{Family, Outcome, Report};
use rustc_hash::FxHashMap;

use self::simulate::{Ci, Fate};

const ROWS: [&str; 6] = [
    "test (small, serial, wide)",
    "test (small, serial, narrow)",
    "test (small, threaded, narrow)",
    "test (large, serial, wide)",
    "test (large, threaded, wide)",
    "test (large, threaded, narrow)",
];

const TEST: &str = "tests/test_a.py::test_b";
const FAIL: Fate = Fate::Fail("assert 1 == 2");

/// The log of a suite in which only [`TEST`] can go wrong.
fn one_test(fate: Fate) -> firstfault_engine::log::Facts {
    simulate::log([("tests/test_a.py::test_a", Fate::Pass), (TEST, fate)])
}

fn fails_if(fails: bool) -> firstfault_engine::log::Facts {
    one_test(if fails { FAIL } else { Fate::Pass })
}

/// The log of a job that failed in these steps, each a command and its output, as the reader finds it.
fn failed_steps(steps: &[(&str, &str)]) -> firstfault_engine::log::Facts {
    static RULES: std::sync::LazyLock<Rules> = std::sync::LazyLock::new(Rules::builtin);
    let step = |(command, output): &(&str, &str)| {
        format!(
            "##[group]Run {command}\n{command}\nshell: bash\n##[endgroup]\n{output}\n##[error]Process completed with exit code 1.\n"
        )
    };
    let log = steps.iter().map(step).collect::<String>() + "Cleaning up orphan processes\n";
    firstfault_engine::log::read(log.as_bytes(), &RULES).unwrap()
}

impl Ci {
    fn report(&self) -> Report {
        static CONFIG: std::sync::LazyLock<Config> = std::sync::LazyLock::new(Config::default);
        firstfault::history::report(self.history.clone(), &self.logs, &CONFIG).unwrap()
    }

    #[track_caller]
    fn family(&self) -> Family {
        let mut families = self.report().families;
        assert_eq!(families.len(), 1, "{families:#?}");
        families.remove(0)
    }

    /// The attempt that was simulated last.
    fn newest(&mut self) -> &mut firstfault::store::Attempt {
        self.history.attempts.last_mut().unwrap()
    }

    /// Keeps only each row's newest three green logs, as a fetch does.
    fn sampled(mut self) -> Self {
        let mut greens = FxHashMap::default();
        for job in self.history.attempts.iter().rev().flat_map(|attempt| &attempt.jobs) {
            let seen = greens.entry(&job.name).or_insert(0);
            *seen += usize::from(job.outcome == Outcome::Passed);
            if job.outcome == Outcome::Passed && *seen > 3 {
                self.logs.remove(&job.id);
            }
        }
        self
    }
}

/// What each seed gives. `FIRSTFAULT_SEEDS` multiplies their number, to measure a rate more closely.
fn over_seeds<T>(seeds: u64, trial: impl Fn(u64) -> T) -> Vec<T> {
    let factor = std::env::var("FIRSTFAULT_SEEDS").map_or(1, |factor| factor.parse().unwrap());
    (0..seeds * factor).map(trial).collect()
}

/// The percentage of seeds for which something holds, which `--nocapture` shows.
fn percent(what: &str, results: impl IntoIterator<Item = bool>) -> f64 {
    let (hits, of) = results.into_iter().fold((0, 0), |(hits, of), hit| (hits + u32::from(hit), of + 1));
    println!("{what}: {hits} of {of}");
    100.0 * f64::from(hits) / f64::from(of)
}
