use std::path::PathBuf;

use anyhow::Result;

use crate::{exit::Exit, output, progress};

/// Derive a stopped ledger's sessions, records and indexes again from its log
#[derive(clap::Args)]
#[command(after_help = "Example:
  counterfoil rebuild --data ledger")]
pub struct Args {
    /// The ledger's folder
    #[arg(long, env = "COUNTERFOIL_DATA", value_name = "DIR")]
    data: PathBuf,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let head = progress::watch("Rebuilding", |progress| {
        counterfoil_ledger::rebuild(&args.data, progress)
    })?;
    output::answer(args.json, &head, |head| {
        let entries = output::entries(head.size);
        say!("Rebuilt from {entries}, root {}", head.root);
    });
    Ok(Exit::Done)
}
