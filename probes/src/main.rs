//! `firstfault-probe`: the probes alone, small enough to copy to a GPU runner.

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::Parser;
use firstfault_probes::{Command, ConfirmOptions, Error, Launcher, ReproduceOptions, read_report};

/// The commands of `firstfault probe`, for a GPU runner
#[derive(Debug, Parser)]
#[command(name = "firstfault-probe", version, max_term_width = 110)]
#[command(after_help = "Examples:\n  firstfault-probe check\n  firstfault-probe confirm report.json")]
enum Cli {
    #[command(flatten)]
    Shared(Command),
    /// Test a report's verdict, and its rivals, on this GPU
    #[command(after_help = "Example:\n  firstfault-probe confirm report.json --format json -o result.json")]
    Confirm {
        /// A report's JSON, or - for stdin
        report: PathBuf,
        #[command(flatten)]
        options: ConfirmOptions,
    },
    /// Replay a report's failure in this checkout, and shrink it to the tests that cause it
    #[command(after_help = "Example:\n  firstfault-probe reproduce report.json -- pytest tests/")]
    Reproduce {
        /// A report's JSON, or - for stdin
        report: PathBuf,
        #[command(flatten)]
        options: ReproduceOptions,
    },
}

fn run(cli: Cli) -> Result<ExitCode, Error> {
    let launcher = Launcher::new(&[]);
    match cli {
        Cli::Shared(command) => command.run(&launcher)?,
        Cli::Confirm { report, options } => drop(options.confirm(&read_report(&report)?, &launcher)?),
        Cli::Reproduce { report, options } => {
            let report = read_report(&report)?;
            let result = options.reproduce(&report, options.replay_in(&report)?, &[], &launcher)?;
            return Ok(ExitCode::from(u8::from(options.fails_the_gate(&result))));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    run(Cli::parse()).unwrap_or_else(|error| {
        writeln!(io::stderr(), "error: {error}").ok();
        ExitCode::from(2)
    })
}
