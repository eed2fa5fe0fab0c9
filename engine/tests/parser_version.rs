//! A store trusts its cached facts for as long as the rules' fingerprint stays the same, so what the reader
//! finds must not change without it.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

use std::{collections::BTreeMap, env, fs, path::Path};

use firstfault_engine::{Rules, input};
use xxhash_rust::xxh3::xxh3_64;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");
const FINGERPRINT: &str = "fingerprint";

/// A hash of the facts of each sample, and the fingerprint under which they were found.
fn digests() -> BTreeMap<String, String> {
    let rules = Rules::builtin();
    let digest = |log: &[u8]| {
        let facts = input::read_stream(log, &rules).remove(0).facts.unwrap();
        format!("{:016x}", xxh3_64(&serde_json::to_vec(&facts).unwrap()))
    };
    let mut digests = BTreeMap::from([(FINGERPRINT.to_owned(), format!("{:016x}", rules.fingerprint()))]);
    for folder in ["general", "pytest/logs", "runners", "../../examples/logs"] {
        for path in fs::read_dir(Path::new(TESTS).join(folder)).unwrap().map(|entry| entry.unwrap().path()) {
            if path.extension().is_some_and(|it| ["log", "xml", "gz"].iter().any(|known| it == *known)) {
                let name = format!("{folder}/{}", path.file_name().unwrap().display());
                digests.insert(name, digest(&fs::read(&path).unwrap()));
            }
        }
    }
    let cases = fs::read_to_string(Path::new(TESTS).join("general/tools.txt")).unwrap();
    for (title, case) in cases.split("\n@@@ ").skip(1).filter_map(|case| case.split_once('\n')) {
        digests.insert(format!("general/{title}"), digest(case.trim_end().replace(">>>", "").as_bytes()));
    }
    digests
}

#[test]
fn what_the_reader_finds_changes_only_with_the_parser_version() {
    let path = Path::new(TESTS).join("parser_version.json");
    let recorded: BTreeMap<String, String> = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let found = digests();
    if recorded.get(FINGERPRINT) == found.get(FINGERPRINT) {
        let is_changed = |name: &&String| recorded.get(*name).is_some_and(|digest| *digest != found[*name]);
        let changed: Vec<_> = found.keys().filter(is_changed).collect();
        assert!(changed.is_empty(), "raise PARSER_VERSION: these are now read differently: {changed:#?}");
    }
    if env::var_os("UPDATE_EXPECTED").is_some() {
        return fs::write(path, serde_json::to_string_pretty(&found).unwrap() + "\n").unwrap();
    }
    assert!(recorded == found, "the record is stale; run `UPDATE_EXPECTED=1 cargo test parser_version`");
}
