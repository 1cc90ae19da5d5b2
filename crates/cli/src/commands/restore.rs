use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::{exit::Exit, output};

/// Make a ledger's folder from a backup, and say whether it can go on as it is
#[derive(clap::Args)]
#[command(after_help = "Example:
  counterfoil restore --from /mnt/backups/ledger --data ledger")]
pub struct Args {
    /// The folder that `backup` made
    #[arg(long, value_name = "DIR")]
    from: PathBuf,
    /// A new or empty folder for the ledger
    #[arg(long, env = "COUNTERFOIL_DATA", value_name = "DIR")]
    data: PathBuf,
    /// Where the ledger's outside record is [default: where the backup says, or beside the folder]
    #[arg(long, env = "COUNTERFOIL_OUTSIDE", value_name = "DIR")]
    outside: Option<PathBuf>,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let restored = counterfoil_ledger::restore(&args.from, &args.data, args.outside.as_deref())?;
    let (head, obstacle, damage) = (restored.head, restored.obstacle, restored.damage);
    if args.json {
        output::json(&json!({
            "size": head.size, "root": head.root, "current": obstacle.is_none(), "obstacle": obstacle, "damage": damage,
        }));
    } else {
        damage.iter().for_each(|it| say!(Bad, "{it}"));
        say!(
            "Restored {}, root {}",
            output::entries(head.size),
            head.root
        );
        match obstacle {
            None => say!(Good, "It is current, and can be served"),
            Some(why) => say!(Doubtful, "It cannot be served yet: {why}"),
        }
    }
    Ok(Exit::done_if(damage.is_empty()))
}
