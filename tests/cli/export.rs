//! What can go wrong in writing tables.

use firstfault::history::Table;
use firstfault_report::{Job, Report};

#[test]
fn csv_has_no_control_character() {
    let jobs = ["a\x1b[2J\r\n\u{9b}b", "=a\x07"].map(|name| Job { name: name.into(), ..Job::default() });
    let [jobs, ..] = Table::all(&Report { jobs: jobs.into(), ..Report::default() }).unwrap();
    let mut csv = Vec::new();
    jobs.write_csv(&mut csv).unwrap();
    let names = csv::Reader::from_reader(csv.as_slice()).into_records().map(|it| it.unwrap()[1].to_owned());
    assert_eq!(names.collect::<Vec<_>>(), ["a␛[2J  �b", "'=a␇"]);
}

#[cfg(unix)]
#[test]
fn an_export_that_finds_no_room_says_so() {
    use crate::support::{BINARY, Ran, Scratch};

    for format in ["parquet", "csv"] {
        let scratch = Scratch::new();
        crate::github::Github::serving(crate::fetch::history(40)).fetch(&scratch, &[]);
        let mut cramped = scratch.program("/bin/sh");
        cramped.args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "-", BINARY]);
        Ran::from(cramped.args(["export", "--format", format])).refused(&["jobs.", "File too large"]);
    }
}
