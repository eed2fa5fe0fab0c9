//! The command line. Each command is one module, which only wires the others together.

mod analyze;
mod ask;
mod dash;
mod demo;
mod exit;
mod export;
mod fetch;
mod gate;
mod globals;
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

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::{exit::Exit, globals::Globals};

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
        Command::Completions(args) => args.run(Cli::command()),
        Command::Man(args) => args.run(Cli::command()),
    };
    let exit = result.unwrap_or_else(|error| {
        output::error(format_args!("{error:#}"));
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}
