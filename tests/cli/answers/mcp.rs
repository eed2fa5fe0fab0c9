use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{ERROR, assert_has, fetched, history};
use crate::{
    github::WEB,
    support::{BINARY, Ran, Scratch},
};

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/answers/mcp_client.py");

#[test]
#[ignore = "needs the Python package mcp"]
fn the_official_client_lists_and_calls_every_tool_needs_mcp() {
    let (scratch, github) = fetched(history(), &[]);
    scratch.write("private.log", "error: not for a client\n");
    let cases = [
        ("report", json!({}), Ok("row_stack")),
        ("test", json!({"pattern": "test_sum"}), Ok("3 of 16 jobs")),
        ("health", json!({"since": "30d"}), Ok("first attempts passed")),
        (
            "grep",
            json!({"pattern": "ROW_stack'", "ignore_case": true, "literal": true}),
            Ok("3 lines in 3 of"),
        ),
        ("grep", json!({"pattern": "--rule"}), Ok("No line matches")),
        ("grep", json!({"pattern": ".", "context": 200, "max_bytes": 1500}), Ok("Cut to fit 1500 bytes")),
        ("diff", json!({"target": "61001"}), Ok("`2.4.1` to `2.5.0`")),
        ("brief", json!({"target": format!("{WEB}/actions/runs/7")}), Ok(ERROR)),
        ("why", json!({"link": format!("{WEB}/actions/runs/6")}), Ok("test (windows)")),
        ("brief", json!({"target": "ffffff"}), Err("no stored job or family")),
        ("brief", json!({"target": "private.log"}), Err("must be a job's id")),
        ("grep", json!({"pattern": "("}), Err("not a regular expression")),
    ];
    let calls = json!(cases.iter().map(|(tool, arguments, _)| (tool, arguments)).collect::<Vec<_>>());
    // The protocol's newest revision, and those that open with `initialize`.
    for mode in ["auto", "legacy"] {
        let mut client = github.aim(scratch.program("python3"));
        let ran = Ran::from(client.args([CLIENT, BINARY, mode, &calls.to_string()])).succeeded();
        let (tools, replies): (BTreeMap<String, bool>, Vec<(bool, String)>) =
            serde_json::from_str(&ran.stdout).unwrap();
        let called: BTreeSet<_> = cases.iter().map(|(tool, ..)| ((*tool).to_owned(), true)).collect();
        assert_eq!((BTreeSet::from_iter(tools), replies.len()), (called, cases.len()));
        for ((tool, arguments, expected), (is_error, text)) in cases.iter().zip(replies) {
            assert_eq!(is_error, expected.is_err(), "{tool}: {text}");
            assert_has(&text, &[expected.unwrap_or_else(|words| words)]);
            assert!(text.len() as u64 <= arguments["max_bytes"].as_u64().unwrap_or(8000), "{text}");
        }
    }
    assert!(github.world().requests.iter().all(|request| request.method == "GET"));
}

#[test]
fn the_server_ends_quietly_with_its_input() {
    assert_eq!(Scratch::new().run(&["mcp"]).succeeded().stdout, "");
}
