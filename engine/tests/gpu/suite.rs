//! Writes the log of a pytest session from a list of results.

use std::{fmt::Write, sync::LazyLock};

use firstfault_engine::{
    Rules,
    classify::{Baseline, Context, diagnose},
    log::{self, Facts},
};
use firstfault_report::Job;

pub static RULES: LazyLock<Rules> = LazyLock::new(Rules::builtin);

pub const OOM: &str = "CUDAError: CUDA_ERROR_OUT_OF_MEMORY: unable to allocate enough memory";

#[derive(Clone, Default)]
pub struct Suite {
    progress: String,
    tracebacks: String,
    summary: String,
}

impl Suite {
    /// Output that is not pytest's.
    pub fn prints(mut self, text: &str) -> Self {
        writeln!(self.progress, "{text}").unwrap();
        self
    }

    pub fn passes(self, test: &str) -> Self {
        self.prints(&format!("t.py::{test} PASSED [ 50%]"))
    }

    pub fn xfails(mut self, test: &str, reason: &str) -> Self {
        writeln!(self.summary, "XFAIL t.py::{test} - {reason}").unwrap();
        self.prints(&format!("t.py::{test} XFAIL ({reason:.9}...) [ 50%]"))
    }

    pub fn fails(self, test: &str, error: &str) -> Self {
        self.fails_in(test, "helper", error)
    }

    pub fn fails_in(mut self, test: &str, function: &str, error: &str) -> Self {
        let error = error.replace('\n', "\nE   ");
        writeln!(self.tracebacks, "____ {test} ____\nlib.py:7: in {function}\n    ???\nE   {error}").unwrap();
        self.prints(&format!("t.py::{test} FAILED [ 50%]"))
    }

    /// Each of these tests fails with the same error.
    pub fn all_fail(self, tests: &str, error: &str) -> Self {
        tests.split(' ').fold(self, |suite, test| suite.fails(test, error))
    }

    pub fn ends(&self) -> String {
        let Self { progress, tracebacks, summary } = self;
        let passed = progress.matches(" PASSED").count();
        let ending = if tracebacks.is_empty() {
            "Cleaning up orphan processes"
        } else {
            "##[error]Process completed with exit code 1."
        };
        format!(
            "{HEADER}{progress}==== FAILURES ====\n{tracebacks}==== short test summary info ====\n{summary}==== {passed} passed in 1.00s ====\n{ending}\n"
        )
    }

    pub fn crashes(&self) -> String {
        format!(
            "{HEADER}{}t.py::last Fatal Python error: Segmentation fault\n##[error]Process completed with exit code 139.\n",
            self.progress
        )
    }
}

const HEADER: &str = "==== test session starts ====\n";

pub fn facts(log: &str) -> Facts {
    log::read(log.as_bytes(), &RULES).unwrap()
}

pub fn alone(log: &str) -> Job {
    diagnose(&facts(log), Context::default())
}

/// The diagnosis of a log whose row has these green and these failed logs too.
pub fn among(log: &str, green: &[&str], failed: &[&str]) -> Job {
    let mut baseline = Baseline::default();
    green.iter().for_each(|log| baseline.learn_healthy(&facts(log)));
    failed.iter().for_each(|log| baseline.learn_sibling(&facts(log)));
    diagnose(&facts(log), Context { baseline: Some(&baseline), ..Context::default() })
}
