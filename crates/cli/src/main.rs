//! The `counterfoil` command.

#[macro_use]
mod output;
#[macro_use]
mod exit;

mod commands;
mod connection;
mod constraints;
mod download;
mod flags;
mod home;
mod input;
mod keys;
mod last_checkpoint;
mod mcp;
mod paging;
mod progress;
mod receipt_folder;
mod receipts;
mod saved_receipts;
mod session_name;
#[cfg(feature = "server")]
mod settings;
mod shortlist;
mod stake;
mod table;
mod timeline;
mod verdict;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use itertools::Itertools;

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

/// A family of commands keeps its examples in one place, and each member shows its own of them.
fn hand_down_examples(program: clap::Command) -> clap::Command {
    program.mut_subcommands(|family| {
        let all = family.get_after_help().map(ToString::to_string);
        let (all, name) = (all.unwrap_or_default(), family.get_name().to_owned());
        family.mut_subcommands(|member| {
            let call = format!("counterfoil {name} {} ", member.get_name());
            let is_own = |line: &&str| format!("{line} ").contains(&call);
            let own = all.lines().filter(is_own).join("\n");
            match member.get_after_help() {
                None if !own.is_empty() => member.after_help(format!("Example:\n{own}")),
                _ => member,
            }
        })
    })
}

#[tokio::main]
async fn main() -> ExitCode {
    let matches = hand_down_examples(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let result = cli.command.run(Cli::command).await;
    let exit = result.and_then(|exit| output::finish().map(|()| exit));
    ExitCode::from(exit.unwrap_or_else(|error| {
        output::error(&error);
        Exit::of(&error)
    }) as u8)
}
