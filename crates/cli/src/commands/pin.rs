use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use counterfoil_client::{Command, Did, Pin};
use counterfoil_statement::DidDocument;

use crate::{exit::Exit, flags::SendArgs, input};

/// As the operator, vouch for a DID's keys without admitting it
#[derive(clap::Args)]
#[command(after_help = "Example:
  counterfoil pin seller.did.json --data ledger")]
pub struct Args {
    /// The DID document
    file: PathBuf,
    #[command(flatten)]
    send: SendArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let command = Command::Pin(read_document(&args.file, None)?);
    args.send.one(command).await
}

/// Checked here as well as by the ledger, which would keep a private key that it was sent by mistake.
pub fn read_document(path: &Path, of: Option<&Did>) -> Result<Pin> {
    let (name, document) = (path.display(), input::json(path)?);
    ensure!(
        document.get("d").is_none(),
        "{name} is a private key, not a DID document"
    );
    let read = || {
        let stated = document["id"].as_str().context("it has no \"id\"")?;
        let did = of.cloned().map_or_else(|| stated.parse(), Ok)?;
        DidDocument::read(&did, &document)?;
        anyhow::Ok(did)
    };
    let did = read().with_context(|| format!("cannot pin {name}"))?;
    let document = document.into();
    Ok(Pin { did, document })
}
