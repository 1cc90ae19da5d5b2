use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::{exit::Exit, keys, output, table::Table};

/// Found a new ledger in an empty folder
#[derive(clap::Args)]
#[command(after_help = "Example:
  counterfoil init --data ledger --origin ledger.example.com")]
pub struct Args {
    /// The folder for the log and its keys
    #[arg(long, env = "COUNTERFOIL_DATA", value_name = "DIR")]
    data: PathBuf,
    /// The log's name, such as its URL without the scheme
    #[arg(long, value_name = "NAME")]
    origin: String,
    /// Where to keep the newest head and the erasures, best on another disk [default: beside the folder]
    #[arg(long, env = "COUNTERFOIL_OUTSIDE", value_name = "DIR")]
    outside: Option<PathBuf>,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let founded = counterfoil_ledger::init_with(&args.data, &args.origin, args.outside.as_deref())?;
    let (log_key, operator) = (founded.log_key.to_string(), founded.operator.did());
    let record = founded.record.display().to_string();
    if args.json {
        output::json(
            &json!({"origin": args.origin, "log_key": log_key, "operator": operator, "outside": record}),
        );
        return Ok(Exit::Done);
    }
    let kept = |name, advice| format!("in {}: {advice}", args.data.join(name).display());
    Table::default()
        .field("Origin", &args.origin)
        .field("Ledger's key", log_key)
        .field("", kept(keys::LOG_KEY_FILE, "give it to every party"))
        .field("Operator", operator)
        .field("", kept(keys::OPERATOR_FILE, "keep it secret"))
        .field("Outside record", record)
        .field("", "it tells a restored copy from the newest: keep it on another volume (--outside DIR), and out of every backup and snapshot")
        .print();
    note!("Next: counterfoil serve --data {}", args.data.display());
    Ok(Exit::Done)
}
