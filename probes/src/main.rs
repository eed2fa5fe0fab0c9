//! `firstfault-probe`: the probes alone, small enough to copy to a GPU runner.

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use firstfault_probes::{Command, ConfirmOptions, Error, Launcher, read_report};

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
}

fn run(cli: Cli) -> Result<(), Error> {
    let launcher = Launcher::new(&[]);
    match cli {
        Cli::Shared(command) => command.run(&launcher),
        Cli::Confirm { report, options } => options.confirm(&read_report(&report)?, &launcher).map(|_| ()),
    }
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
