use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::{exit::Exit, output};

/// Give your word that a copied or moved folder is the newest, and that its original will never run again
#[derive(clap::Args)]
#[command(
    after_help = "If anything was written after the copy was made, the log's key would sign \
two histories. If you are unsure, run `counterfoil succeed` instead.

Example: counterfoil adopt --data ledger"
)]
pub struct Args {
    /// The ledger's folder
    #[arg(long, env = "COUNTERFOIL_DATA", value_name = "DIR")]
    data: PathBuf,
    /// Where the ledger's outside record is [default: where the folder says, or beside it]
    #[arg(long, env = "COUNTERFOIL_OUTSIDE", value_name = "DIR")]
    outside: Option<PathBuf>,
    /// Adopt a restored backup although its outside record is gone
    #[arg(long)]
    outside_is_lost: bool,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let adopted =
        counterfoil_ledger::adopt(&args.data, args.outside.as_deref(), args.outside_is_lost)?;
    let (head, record, doubt) = (
        adopted.head,
        adopted.record.display().to_string(),
        adopted.doubt,
    );
    let answer = json!({"size": head.size, "root": head.root, "outside": record, "doubt": doubt});
    output::answer(args.json, &answer, |_| {
        let (entries, root) = (output::entries(head.size), head.root);
        match doubt {
            Some(doubt) => say!("Adopted with {entries}, root {root}, on your word: {doubt}"),
            None => say!("It is already current, with {entries}, root {root}"),
        }
        say!("Its outside record is in {record}");
    });
    Ok(Exit::Done)
}
