//! The JSON Schemas, which are generated from the types.

use std::{env, fs};

use firstfault_report::{Report, answer};
use schemars::{JsonSchema, generate::SchemaSettings};

/// What `test`, `grep`, `diff`, `brief`, `health` or `quarantine` prints with `--format json`.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, clippy::large_enum_variant, reason = "only its schema is used")]
enum AnyAnswer {
    Test(answer::TestRecords),
    Search(answer::Search),
    Diff(answer::Diff),
    Brief(answer::Brief),
    Health(answer::Health),
    QuarantineProposals(answer::QuarantineProposals),
    QuarantineCheck(answer::QuarantineCheck),
}

fn check<T: JsonSchema>(file: &str) {
    let path = format!("{}/data/{file}", env!("CARGO_MANIFEST_DIR"));
    let schema = SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>();
    let generated = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    if env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    let stored = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    assert!(stored == generated, "{path} is stale; run `UPDATE_SCHEMA=1 cargo test the_schema`");
}

#[test]
fn the_schema_is_current() {
    check::<Report>("report.schema.json");
    check::<AnyAnswer>("answers.schema.json");
}
