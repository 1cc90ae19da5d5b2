use std::path::PathBuf;

use anyhow::Result;
use counterfoil_ledger::{back_up, giving_way};
use serde_json::json;

use crate::{exit::Exit, output, progress};

/// Back up a ledger, running or stopped, with its keys. Only what is new is copied
#[derive(clap::Args)]
#[command(after_help = "Example:
  counterfoil backup --data ledger --to /mnt/backups/ledger")]
pub struct Args {
    /// The ledger's folder
    #[arg(long, env = "COUNTERFOIL_DATA", value_name = "DIR")]
    data: PathBuf,
    /// A new or empty folder, or an earlier backup to bring up to date
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let made = progress::watch("Backing up", |progress| {
        giving_way(|| back_up(&args.data, &args.to, progress))
    })?;
    let (size, root, added, damage) = (made.head.size, made.head.root, made.added, made.damage);
    if args.json {
        output::json(&json!({"size": size, "root": root, "added": added, "damage": damage}));
    } else {
        damage.iter().for_each(|it| say!(Bad, "{it}"));
        let entries = output::entries(size);
        say!("Backed up {entries}, {added} of them new, root {root}");
    }
    Ok(Exit::done_if(damage.is_empty()))
}
