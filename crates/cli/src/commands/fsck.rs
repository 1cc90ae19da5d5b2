use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::{exit::Exit, output, progress};

/// Rehash all that a stopped ledger stores, and check each stream's chain and the checkpoint
#[derive(clap::Args)]
#[command(after_help = "Example:
  counterfoil fsck --data ledger")]
pub struct Args {
    /// The ledger's folder
    #[arg(long, env = "COUNTERFOIL_DATA", value_name = "DIR")]
    data: PathBuf,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let report = progress::watch("Checking", |progress| {
        counterfoil_ledger::fsck(&args.data, progress)
    })?;
    let (size, root) = (report.head.size, report.head.root);
    let (streams, damage) = (report.streams, report.damage);
    if args.json {
        output::json(&json!({"size": size, "root": root, "streams": streams, "damage": damage}));
    } else {
        damage.iter().for_each(|it| say!(Bad, "{it}"));
        let verdict = if damage.is_empty() {
            "Sound"
        } else {
            "Damaged"
        };
        let entries = output::entries(size);
        let streams = output::count(streams, "stream", "streams");
        say!("{verdict}: {entries} in {streams}, root {root}");
    }
    Ok(Exit::done_if(damage.is_empty()))
}
