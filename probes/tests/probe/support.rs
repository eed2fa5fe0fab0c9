//! Runs the binary in a scratch folder.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// A program whose arguments have no spaces.
    pub fn program(&self, program: &str, args: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).args(args.split_whitespace());
        command
    }

    pub fn probe(&self, args: &str) -> Command {
        self.program(env!("CARGO_BIN_EXE_firstfault-probe"), args)
    }
}

/// The output of a command that must succeed.
#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

#[track_caller]
pub fn json(command: &mut Command) -> Value {
    serde_json::from_str(&stdout(command)).unwrap()
}

/// The tests to which a trace gave this fate, for address space.
#[cfg(target_os = "linux")]
pub fn tests_with<'a>(trace: &'a Value, fate: &str) -> Vec<&'a str> {
    let entries = trace["entries"].as_array().unwrap().iter();
    let entries = entries.filter(|entry| entry["fate"] == fate && entry["resource"] == "address_space");
    entries.map(|entry| entry["test"].as_str().unwrap().rsplit("::").next().unwrap()).collect()
}
