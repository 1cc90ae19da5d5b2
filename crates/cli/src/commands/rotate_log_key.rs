use std::path::PathBuf;

use anyhow::{Result, bail};
use counterfoil_ledger::{Error, Ledger};
use serde_json::json;

use crate::{exit::Exit, output};

/// Give a stopped ledger a new key for its checkpoints. Old receipts stay good
#[derive(clap::Args)]
#[command(after_help = "Example:
  counterfoil rotate-log-key --data ledger")]
pub struct Args {
    /// The ledger's folder
    #[arg(long, env = "COUNTERFOIL_DATA", value_name = "DIR")]
    data: PathBuf,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let ledger = match Ledger::open(&args.data) {
        Err(Error::Node) => {
            bail!("this folder is a node: start with `counterfoil cluster new-key`")
        }
        ledger => ledger?,
    };
    let old = ledger.view().config().log_key.clone();
    let key = ledger.rotate_log_key().await?;
    let answer = json!({"log_key": key.to_string()});
    output::answer(args.json, &answer, |_| say!("{key}"));
    note!("Earlier receipts and bundles verify under the old key, {old}");
    note!("Give this key to the witnesses, and make a new backup: older ones hold the old key.");
    Ok(Exit::Done)
}
