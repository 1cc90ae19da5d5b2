//! The `counterfoil` command.

#[macro_use]
mod output;

mod choice;
mod commands;
mod connection;
mod constraints;
mod examples;
mod exit;
mod flags;
mod input;
mod keys;
mod mcp;
mod monitor;
mod paging;
mod progress;
mod receipts;
mod saved_receipts;
mod session_name;
#[cfg(feature = "server")]
mod settings;
mod shortlist;
mod table;
mod timeline;
mod verdict;
mod zone;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::exit::Exit;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The neutral ledger for deals between AI agents
#[derive(Parser)]
#[command(
    version,
    after_help = "Example:
  counterfoil demo

Exit codes: 0 done, 1 refused or damaged, 2 bad flags or files, 3 undecided: try again"
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

#[tokio::main]
async fn main() -> ExitCode {
    let matches = examples::handed_down(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let result = cli.command.run(Cli::command()).await;
    let exit = result.and_then(|exit| output::finish().map(|()| exit));
    ExitCode::from(exit.unwrap_or_else(|error| {
        output::error(&error);
        Exit::of(&error)
    }) as u8)
}
