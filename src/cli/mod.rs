//! The command line. Each command is one module, which only wires the others together.

mod analyze;
mod ask;
mod blame;
mod dash;
mod demo;
mod export;
mod fetch;
mod hygiene;
mod manual;
mod mcp;
mod output;
mod probe;
mod prune;
mod publish;
mod quarantine;
mod report;
mod reproduce;
mod rerun;
mod source;
mod why;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::config::Config;

/// Finds what broke first in flaky CI, and diagnoses GPU out-of-memory cascades
#[derive(Debug, Parser)]
#[command(name = "firstfault", version, max_term_width = 110, after_help = EXAMPLES)]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "Examples:
  firstfault demo
  firstfault analyze job.log
  firstfault report OWNER/REPO --since 30d";

/// The options that every command takes.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
struct Globals {
    /// The folder that keeps fetched runs [default: firstfault in your data directory]
    #[arg(long, global = true, value_name = "DIR", env = "FIRSTFAULT_STORE")]
    store: Option<PathBuf>,
    /// GitHub's API [default: $GITHUB_API_URL, $GH_HOST's, the store's, or github.com's]
    #[arg(long, global = true, value_name = "URL")]
    api_url: Option<String>,
    /// The settings file [default: the nearest firstfault.toml, from the current folder up]
    #[arg(long, global = true, value_name = "FILE", env = "FIRSTFAULT_CONFIG")]
    config: Option<PathBuf>,
    /// The quarantine file, where a command has an option that names one.
    #[arg(skip)]
    quarantine: Option<PathBuf>,
}

impl Globals {
    fn config(&self) -> Result<Config> {
        Ok(Config { quarantined: self.quarantined(), ..Config::load(self.config.as_deref())? })
    }
}

#[derive(Debug, Subcommand)]
enum Command {
    Demo(demo::Args),
    Analyze(analyze::Args),
    Fetch(fetch::Args),
    Report(report::Args),
    Dash(dash::Args),
    Why(why::Args),
    Rerun(rerun::Args),
    Test(ask::test::Args),
    Grep(ask::grep::Args),
    Diff(ask::diff::Args),
    Brief(ask::brief::Args),
    Health(ask::health::Args),
    Mcp(mcp::Args),
    Reproduce(reproduce::Args),
    Quarantine(quarantine::Args),
    Export(export::Args),
    Publish(publish::Args),
    Prune(prune::Args),
    Probe(probe::Args),
    Hygiene(hygiene::Args),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

/// How a command that ran to its end turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    /// It ran, whatever it found.
    Done = 0,
    /// A gate found something.
    GateFailed = 1,
    /// An input could not be read, or the command was misused.
    BadInput = 2,
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let Cli { globals, command } = Cli::parse();
    let result = match command {
        Command::Demo(args) => args.run(&globals),
        Command::Analyze(args) => args.run(&globals),
        Command::Fetch(args) => args.run(&globals),
        Command::Report(args) => args.run(&globals),
        Command::Dash(args) => args.run(&globals),
        Command::Why(args) => args.run(&globals),
        Command::Rerun(args) => args.run(&globals),
        Command::Test(args) => args.run(&globals),
        Command::Grep(args) => args.run(&globals),
        Command::Diff(args) => args.run(&globals),
        Command::Brief(args) => args.run(&globals),
        Command::Health(args) => args.run(&globals),
        Command::Mcp(args) => args.run(&globals),
        Command::Reproduce(args) => args.run(&globals),
        Command::Quarantine(args) => args.run(&globals),
        Command::Export(args) => args.run(&globals),
        Command::Publish(args) => args.run(&globals),
        Command::Prune(args) => args.run(&globals),
        Command::Probe(args) => args.run(&globals),
        Command::Hygiene(args) => args.run(&globals),
        Command::Completions(args) => args.run(&globals),
        Command::Man(args) => args.run(&globals),
    };
    let exit = result.unwrap_or_else(|error| {
        output::error(format_args!("{error:#}"));
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}
