use anyhow::Result;
use counterfoil_client::Command;
use counterfoil_governance::Tick;

use crate::{exit::Exit, flags::SendArgs};

/// As the operator, confirm that the ledger's clock is right, after it was off
#[derive(clap::Args)]
#[command(
    after_help = "Check `date` first, or run this on another machine: the log's time never goes back.

Example:
  counterfoil confirm-clock --data ledger"
)]
pub struct Args {
    #[command(flatten)]
    send: SendArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    args.send.one(Command::ConfirmClock(Tick {})).await
}
