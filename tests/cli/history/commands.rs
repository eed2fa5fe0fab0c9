//! The real binary on the demo and on a store.

use std::fs::{self, File};

use firstfault::store::{Origin, Store};
use firstfault_engine::Rules;
use firstfault_report::{Family, Nature, State, short_sha};
use polars::prelude::{ParquetReader, SerReader};

use super::{
    FAIL, ROWS, TEST, fails_if,
    simulate::{Ci, Fate, Push, log},
};
use crate::support::Scratch;

#[test]
fn the_demo_finds_its_five_planted_faults() {
    let report = Scratch::new().report(&["demo"]);
    assert!(report.notice.unwrap().contains("constructed"));
    let outline = |family: &Family| {
        let axis: Vec<_> = family.explained_by.iter().map(|term| term.value.as_str()).collect();
        let [first_bad, fixed_at] =
            [&family.first_bad, &family.fixed_at].map(|it| it.as_deref().map_or("", short_sha));
        format!("{} {} {axis:?} {first_bad}..{fixed_at}", family.nature, family.jobs.len())
    };
    assert_eq!(
        report.families.iter().map(outline).collect::<Vec<_>>(),
        [
            r#"flaky 61 ["va40"] fa476a6.."#,
            "flaky 14 [] ..",
            r#"background 119 ["host32"] .."#,
            "flaky 7 [] ..",
            "regression 34 [] 77a862e..8ab3714",
        ]
    );
    let ids: Vec<_> = report.families.iter().map(|family| &family.id).collect();
    let released = ["bd473c8d559f", "2914ca9c1d7a", "b82e4861dcea", "15c7c27a1c5e", "14cd2cabc07f"];
    assert_eq!(ids, released, "users keep these in their settings");
    let mut suspects: Vec<_> = report.families[0].suspects[..3].iter().map(|it| it.test.as_str()).collect();
    suspects.sort_unstable();
    assert_eq!(
        suspects,
        [
            "tests/test_array.py::test_view_lifetime",
            "tests/test_graph.py::test_kernel_defaults",
            "tests/test_launcher.py::test_view_resize"
        ]
    );
    let totals: Vec<_> = report
        .rows
        .iter()
        .map(|row| [row.jobs, row.failed, row.crashes, row.hidden_ooms, row.cascades])
        .collect();
    assert_eq!(totals[..3], [[48, 33, 2, 0, 26], [45, 25, 5, 3, 12], [45, 26, 6, 3, 13]]);
}

/// A scratch folder whose store has a simulated history.
fn stored(ci: &Ci) -> Scratch {
    let scratch = Scratch::new();
    let origin = Origin {
        id: 1,
        repository: ci.history.repository.clone(),
        api_url: "http://127.0.0.1:1".into(),
        ..Origin::default()
    };
    let (store, rules) = (Store::create(&scratch.path("store"), origin).unwrap(), Rules::builtin());
    ci.history.attempts.iter().for_each(|attempt| store.save_attempt(attempt).unwrap());
    for (&job, facts) in &ci.logs {
        store.save_log(job, b"A report that parsed this log again would find no test in it.\n").unwrap();
        store.save_facts(job, &rules, facts).unwrap();
    }
    scratch
}

fn broken(commits: std::ops::Range<usize>) -> Scratch {
    let mut ci = Ci::new(0, &ROWS);
    (0..8).for_each(|commit| ci.run(Push::main(commit, 1), |_, _| fails_if(commits.contains(&commit))));
    stored(&ci)
}

#[test]
fn a_log_that_was_parsed_is_not_parsed_again() {
    assert_eq!(broken(4..8).report(&["report"]).families[0].tests, [TEST]);
}

#[test]
fn fail_on_counts_only_families_that_are_neither_fixed_nor_accepted() {
    let status = |scratch: &Scratch, what| scratch.run(&["report", "--fail-on", what]).code.unwrap();
    let scratch = broken(4..8);
    assert_eq!(
        ["any", "flaky,regression", "flaky", "cascade,hidden-oom"].map(|what| status(&scratch, what)),
        [1, 1, 0, 0]
    );

    let family = scratch.report(&["report"]).families.remove(0);
    assert_eq!(family.nature, Nature::Regression);
    scratch.write(
        "firstfault.toml",
        format!("[family.{}]\nnote = 'waits for a release'\naccepted = true\n", &family.id[..6]),
    );
    assert_eq!(status(&scratch, "any"), 0);
    assert!(scratch.run(&["report"]).stdout.contains("waits for a release"));

    let scratch = broken(4..6);
    assert_eq!((scratch.report(&["report"]).families[0].state, status(&scratch, "any")), (State::Fixed, 0));
}

#[test]
fn a_family_s_id_in_the_settings_may_be_in_capitals_and_is_questioned_if_it_is_none() {
    let scratch = broken(4..8);
    let id = scratch.report(&["report"]).families.remove(0).id.to_uppercase();
    scratch.write("firstfault.toml", format!("[family.{id}]\naccepted = true\n[family.flake]\n"));
    let ran = scratch.run(&["report", "--fail-on", "any"]).succeeded();
    assert!(ran.stderr.lines().count() == 1 && ran.stderr.contains("[family.flake] is no family's id"));
}

#[test]
fn a_prefix_of_several_families_ids_is_questioned() {
    let mut config = firstfault::config::Config::default();
    config.triage.extend(["b", "b8", "c"].map(|prefix| (prefix.to_owned(), Default::default())));
    let families = ["b82e", "bd47"].map(|id| Family { id: id.into(), ..Family::default() });
    let doubts: Vec<_> = config.doubts(&families).collect();
    assert_eq!(doubts, ["[family.b] applies to 2 families; give more of the id"]);
}

#[test]
fn a_report_is_narrowed_by_branch_workflow_row_and_family_and_still_judged_on_all_jobs() {
    let scratch = broken(4..8);
    let whole = scratch.report(&["report"]);
    let narrowed = |filter: &[&str]| scratch.report(&[&["report"], filter].concat());
    assert_eq!(narrowed(&["--branch", "main", "--workflow", "0"]), whole);

    let one_row = narrowed(&["--row", &ROWS[1].to_uppercase()]);
    let (family, all) = (&one_row.families[0], &whole.families[0]);
    assert_eq!((one_row.rows.len(), family.members.len(), family.rate), (1, 4, all.rate));
    assert!(
        family
            .members
            .iter()
            .all(|&job| one_row.jobs[job].name == ROWS[1] && one_row.jobs[job].cause.is_some())
    );
    assert_eq!(narrowed(&["--family", &all.id[..4]]).jobs.len(), all.members.len());

    let ran = scratch.run(&["report", "--branch", "release"]).succeeded();
    assert!(ran.stderr.contains("no stored job fits --branch"), "{}", ran.stderr);
    scratch.run(&["export", "--family", "zz"]).refused(&["zz"]);
}

#[test]
fn one_damaged_log_is_reported_and_the_rest_are_analysed() {
    let scratch = broken(4..8);
    let files = walkdir::WalkDir::new(scratch.path("store")).into_iter().map(Result::unwrap);
    for file in files.filter(|file| file.file_name().to_string_lossy().starts_with("48.")) {
        fs::write(file.path(), "damaged").unwrap();
    }
    let report = scratch.report(&["report"]);
    assert!(report.coverage.partial && report.coverage.gaps[0].starts_with("1 log could not be read"));
    assert_eq!((report.families[0].nature, report.families[0].jobs.len()), (Nature::Regression, 23));
}

#[test]
fn an_empty_store_says_how_to_fill_it() {
    Scratch::new().run(&["report"]).refused(&["is empty", "firstfault fetch"]);
}

#[test]
fn a_suspect_is_linked_to_its_leak_in_the_source() {
    let mut ci = Ci::new(0, &ROWS[..1]);
    let tests = [
        ("test_a.py::test_leak", Fate::Pass),
        ("t.py::a", Fate::Oom),
        ("t.py::b", Fate::Oom),
        ("t.py::c", Fate::Oom),
    ];
    ci.run(Push::main(0, 1), |_, _| log(tests));
    let scratch = stored(&ci);
    scratch.write("src/test_a.py", "def test_leak():\n    options = DeviceMemoryResourceOptions()\n");
    let report = scratch.report(&["report", "--source", "src"]);
    let finding = &report.families[0].suspects[0].findings[0];
    assert_eq!((&*finding.file, finding.line), ("test_a.py", 2));
    scratch.run(&["report", "--source", "nowhere"]).refused(&["nowhere"]);
}

#[test]
fn exports_keep_formulas_as_text_and_mask_credentials() {
    let mut ci = Ci::new(0, &ROWS[..1]);
    let leak = Fate::Fail("OSError: refused \"a,b\" for ghp_0123456789abcdefghijklmnopqrstuvwxyz");
    ci.run(Push::main(0, 1), |_, _| log([("=cmd", FAIL), (TEST, leak)]));
    let scratch = stored(&ci);

    scratch.run(&["export", "--format", "csv", "--output", "out"]).succeeded();
    let mut events = csv::Reader::from_path(scratch.path("out/events.csv")).unwrap();
    let column = events.headers().unwrap().iter().position(|name| name == "test").unwrap();
    assert_eq!(
        events.records().map(|record| record.unwrap()[column].to_owned()).collect::<Vec<_>>(),
        ["'=cmd", TEST]
    );
    for table in ["jobs", "events", "families"] {
        assert!(!fs::read_to_string(scratch.path(format!("out/{table}.csv"))).unwrap().contains("ghp_0123"));
    }

    scratch.run(&["export", "--output", "out"]).succeeded();
    let read = |table| {
        ParquetReader::new(File::open(scratch.path(format!("out/{table}.parquet"))).unwrap())
            .finish()
            .unwrap()
    };
    assert_eq!(["jobs", "events", "families", "family_jobs"].map(|table| read(table).height()), [1, 2, 2, 2]);
    assert_eq!(read("events").column("test").unwrap().str().unwrap().get(0), Some("=cmd"));

    scratch.write("file", "");
    scratch.run(&["export", "--output", "file"]).refused(&["cannot write", "file"]);
}
