//! The report's JSON Schema, which is generated from its types.

use std::{env, fs};

use firstfault_report::Report;
use schemars::generate::SchemaSettings;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/report.schema.json");

#[test]
fn the_schema_is_current() {
    let schema =
        SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<Report>();
    let generated = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    if env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(PATH, &generated).unwrap();
    }
    let stored = fs::read_to_string(PATH).unwrap().replace("\r\n", "\n");
    assert!(stored == generated, "{PATH} is stale; run `UPDATE_SCHEMA=1 cargo test the_schema`");
}
