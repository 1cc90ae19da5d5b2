use std::path::PathBuf;

use anyhow::Result;

use crate::{exit::Exit, flags::SendArgs, saved_receipts};

/// Deposit again what your receipts show that an ended log has lost
#[derive(clap::Args)]
#[command(after_help = "Example:
  counterfoil redeposit receipts.jsonl --receipts receipts.jsonl")]
pub struct Args {
    /// Your kept receipts: a file, or a folder of them
    #[arg(value_name = "RECEIPTS")]
    kept: PathBuf,
    #[command(flatten)]
    send: SendArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (kept, client) = (saved_receipts::read(&args.kept)?, args.send.client()?);
    let bare = kept.iter().filter(|it| it.statement.is_none()).count();
    if bare > 0 {
        note!(
            "Passed over, for lack of their statement: {bare} of {} receipts.",
            kept.len()
        );
    }
    let lost = client.lost(&kept).await?;
    if lost.is_empty() {
        note!("The log has lost nothing that these receipts show you to have deposited.");
        return Ok(Exit::Done);
    }
    args.send.all(&lost).await
}
