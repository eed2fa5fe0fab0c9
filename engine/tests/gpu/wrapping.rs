//! A launcher's prefix, and other processes' lines in between, leave a diagnosis as it was.

use std::{fs, sync::LazyLock};

use firstfault_report::Job;
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use crate::suite::alone;

const EXIT: &str = "##[error]Process completed with exit code 1.\n";

/// `#` stands for the process's number, and `@` for a time.
const PREFIXES: [&str; 17] = [
    "tests-#  | ",
    "#: ",
    "[1,#]<stdout>:",
    "[default#]:",
    "[pod/ci-#/tests] ",
    "(run pid=4#) ",
    "[CI/test-#]   | ",
    "Jan 02 @ host# suite[7]: ",
    "[@] :\t [Step #/3] ",
    "2026-01-02 @,123 - runner# - INFO - ",
    "I0102 @.123456 7 run.py:44] [w#] ",
    "node#: ",
    "lib#:test: ",
    "lib#> ",
    "gpu#\t",
    "    vm#: ",
    "@ web.# | ",
];

/// Real output of each runner, by its file's name.
static SAMPLES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let folders = ["pytest/logs", "runners"].map(|it| format!("{}/tests/{it}", env!("CARGO_MANIFEST_DIR")));
    let mut paths: Vec<_> =
        folders.iter().flat_map(|it| fs::read_dir(it).unwrap()).map(|it| it.unwrap().path()).collect();
    paths.sort();
    let read = |path: &std::path::PathBuf| {
        let text = fs::read_to_string(path).unwrap();
        (path.file_name().unwrap().display().to_string(), text.split("##[error]").next().unwrap().to_owned())
    };
    paths.iter().filter(|path| path.extension().is_some_and(|it| it == "log")).map(read).collect()
});

fn wrap<'a>(output: &'a str, prefix: &'a str, process: u8) -> impl Iterator<Item = String> + 'a {
    output.lines().enumerate().map(move |(at, line)| {
        let time = format!("03:{:02}:{:02}", at / 60 % 60, at % 60);
        format!("{}{line}\n", prefix.replace('#', &process.to_string()).replace('@', &time))
    })
}

/// All of a diagnosis that does not depend on line numbers or on the process's name.
fn gist(job: &Job) -> String {
    let events = job.events.iter().map(|it| {
        format!(
            "\n{:?} {} {} {} {:?}",
            it.test,
            it.status,
            it.kind,
            it.role,
            it.message.as_ref().map(|it| &it.text)
        )
    });
    let cause = job.cause.as_ref().map(|cause| (&cause.text, &cause.test));
    format!("{:?} {cause:?}{}", job.category, events.collect::<String>())
}

#[test]
fn every_sample_reads_the_same_behind_every_prefix() {
    for (name, output) in SAMPLES.iter() {
        let plain = gist(&alone(&format!("{output}{EXIT}")));
        for prefix in PREFIXES {
            let wrapped = gist(&alone(&(wrap(output, prefix, 1).collect::<String>() + EXIT)));
            assert_eq!(wrapped, plain, "{name} behind {prefix:?}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_healthy_process_in_between_changes_nothing(
        sample in select(SAMPLES.clone()),
        prefix in select(&PREFIXES[..]),
        turns in prop::collection::vec(0..3_usize, 200),
    ) {
        let passes = "t.py::test_fine PASSED [ 50%]\n".repeat(40);
        let healthy = format!("==== test session starts ====\n{passes}==== 40 passed in 1.00s ====\n");
        let mut others = wrap(&healthy, prefix, 2);
        let mut log = String::new();
        for (line, &turn) in wrap(&sample.1, prefix, 1).zip(turns.iter().cycle()) {
            log.extend(others.by_ref().take(turn).chain([line]));
        }
        log.extend(others);
        let job = alone(&(log + EXIT));
        prop_assert_eq!(gist(&job), gist(&alone(&format!("{}{EXIT}", sample.1))), "{}", sample.0);
        prop_assert!(job.events.iter().all(|event| event.process.is_some()));
    }
}
