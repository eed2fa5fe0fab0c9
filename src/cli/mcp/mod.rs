//! `firstfault mcp`.

mod invocation;
mod tools;

use anyhow::{Context, Result};
use rmcp::{ServiceExt, service::ServerInitializeError, transport};

use self::{invocation::Program, tools::Server};
use super::{exit::Exit, globals::Globals};

/// Serve the answers to a coding agent, as a read-only MCP server on stdio
///
/// The tools are report, health, test, grep, diff, brief and why. Each reply is Markdown of a bounded size. Nothing
/// is written to GitHub, and no file is read but the store and the settings.
#[derive(Debug, clap::Args)]
#[command(after_help = r#"Example, in an MCP client's settings:
  {"mcpServers": {"firstfault": {"command": "firstfault", "args": ["mcp"]}}}"#)]
pub(super) struct Args {}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        globals.config()?;
        let server = Server(Program::new(globals)?);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let result = runtime.block_on(async {
            match server.serve(transport::stdio()).await {
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                service => {
                    Ok(service.context("the client did not open as MCP asks")?.waiting().await.map(drop)?)
                }
            }
        });
        // Nobody is left to read an answer that is still being worked out.
        runtime.shutdown_background();
        result.map(|()| Exit::Done)
    }
}
