//! No output repeats a credential that a log holds.

use firstfault::history::Table;
use firstfault_report::{Job, Platform, Report};

use crate::support::Scratch;

#[test]
fn no_format_prints_a_credential_from_any_part_of_a_log() {
    let scratch = Scratch::new();
    let long = format!("RuntimeError: {} ghp_{}", "x".repeat(1470), "SeSaMe".repeat(6));
    let errors = ["RuntimeError: curl -u ci:SeSaMe --token SeSaMe https://SeSaMe@host.test", &long];
    for error in errors {
        let log = format!(
            "Current runner version: '2.330.0'\nRunner name: 'DB_PASS=SeSaMe'\n##[group]Run make\n##[endgroup]\n\
             {error}\n##[error]Process completed with exit code 1.\n"
        );
        scratch.write("job.log", log);
        for format in ["text", "json", "markdown", "html"] {
            let printed =
                scratch.run(&["analyze", "job.log", "--all", "--format", format]).succeeded().stdout;
            assert!(printed.contains("RuntimeError") && !printed.contains("SeSa"), "{printed}");
        }
        let job = &scratch.report(&["analyze", "job.log"]).jobs[0];
        assert_eq!(job.platform.runner.as_deref(), Some("DB_PASS=***"));
        assert!(job.cause.as_ref().unwrap().text.contains("***"));
    }
}

#[test]
fn a_table_masks_each_of_its_texts() {
    let secret = || Some("DB_PASS=sesame".to_owned());
    let job =
        Job { url: secret(), platform: Platform { gpu: secret(), ..Platform::default() }, ..Job::default() };
    let [jobs, ..] = Table::all(&Report { jobs: vec![job], ..Report::default() }).unwrap();
    let mut csv = Vec::new();
    jobs.write_csv(&mut csv).unwrap();
    assert_eq!(String::from_utf8(csv).unwrap().matches("DB_PASS=***").count(), 2);
}
