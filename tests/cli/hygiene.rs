//! `firstfault hygiene`. The rules' own cases are in the hygiene crate.

use serde_json::{Value, json};

use crate::support::Scratch;

const UNCAPPED: &str = "import pytest\noptions = DeviceMemoryResourceOptions()\n";
const UNMARKED: &str = "def test_a():\n    PinnedMemoryResource({'max_size': 1}).close()\n";

#[test]
fn findings_name_their_line_and_fail_the_gate() {
    let scratch = Scratch::new();
    scratch.write("tests/test_a.py", UNCAPPED);
    scratch.write("tests/test_b.py", "def test_b(): pass\n");
    for foreign in [".tox/a.py", "env/lib/a.py", "notes.txt"] {
        scratch.write(foreign, UNCAPPED);
    }
    scratch.write("env/pyvenv.cfg", "");

    let ran = scratch.run(&["hygiene", ".", "tests/test_a.py"]);
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(1), "1 finding in 2 files\n"));
    assert!(ran.stdout.starts_with("tests/test_a.py:2: DeviceMemoryResourceOptions has no max_size"));
    assert_eq!(scratch.run(&["hygiene", "tests/test_b.py"]).succeeded().stdout, "");
}

#[test]
fn a_file_that_does_not_parse_is_reported_and_the_rest_are_checked() {
    let scratch = Scratch::new();
    scratch.write("a.py", "x = 1\ndef broken(:\n");
    scratch.write("b.py", UNCAPPED);

    let ran = scratch.run(&["hygiene", ".", "--format", "json"]);
    assert_eq!(ran.code, Some(2));
    assert!(ran.stderr.starts_with("error: a.py:2: does not parse"), "{}", ran.stderr);
    let listing: Value = serde_json::from_str(&ran.stdout).unwrap();
    let facts = ["/schema", "/files", "/findings/0/rule", "/findings/0/line", "/errors/0/file"]
        .map(|at| listing.pointer(at));
    assert_eq!(json!(facts), json!([1, 1, "uncapped-pool", 2, "a.py"]));
}

#[test]
fn a_missing_path_is_refused() {
    Scratch::new().run(&["hygiene", "tets"]).refused(&["tets", "cannot be read"]);
}

#[test]
fn annotations_escape_the_files_name() {
    let scratch = Scratch::new();
    scratch.write("a,b%.py", UNCAPPED);
    let ran = scratch.run(&["hygiene", ".", "--format", "github"]);
    assert!(
        ran.stdout.starts_with("::error file=a%2Cb%25.py,line=2,title=uncapped-pool::Device"),
        "{}",
        ran.stdout
    );
}

#[test]
fn the_marker_is_asked_for_only_where_a_project_uses_it() {
    let scratch = Scratch::new();
    for project in ["plain", "registered", "applied"] {
        scratch.write(format!("{project}/tests/test_a.py"), UNMARKED);
        scratch.write(format!("{project}/pyproject.toml"), "");
    }
    scratch.write("registered/pytest.ini", "[pytest]\nmarkers =\n    owns_pool: collects garbage\n");
    scratch.write("applied/tests/test_b.py", "pytestmark = pytest.mark.owns_pool\n");

    let stdout = scratch.run(&["hygiene", "."]).stdout;
    let places: Vec<_> = stdout.lines().filter_map(|line| line.split(": ").next()).collect();
    assert_eq!(places, ["applied/tests/test_a.py:1", "registered/tests/test_a.py:1"]);
    assert_eq!(scratch.run(&["hygiene", "registered/tests/test_a.py"]).code, Some(1));
}
