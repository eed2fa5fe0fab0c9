//! The `firstfault` command.

fn main() -> std::process::ExitCode {
    firstfault::cli::main()
}
