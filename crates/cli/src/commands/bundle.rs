use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use counterfoil_client::{Client, SessionKey};
use counterfoil_evidence::{Failure, Trust, Verification};

use crate::{
    download::{self, Unfinished},
    exit::Exit,
    flags::ReadArgs,
    session_name, verdict,
};

/// Save a session's evidence bundle, a zip with a report for people, and verify it
#[derive(clap::Args)]
#[command(after_help = "Example:
  counterfoil bundle renewal-7 --out evidence.zip --signer buyer.jwk --key log.vkey")]
pub struct Args {
    /// Its key, the start of its key, or its id
    session: String,
    /// A new file [default: evidence-<deal>-<session>-<time>.zip]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let client = args.read.client()?;
    let key = session_name::resolve(&client, &args.session).await?.key;
    let (path, verified) = save_as(&client, key, args.out.as_deref()).await?;
    let name = path.display();
    note!("Saved {name}. Open report.html in it to read it.");
    verdict::print(verified, verdict::ReportTo::Beside(&path), args.read.json)
}

pub async fn save(
    client: &Client,
    key: SessionKey,
    path: &Path,
) -> Result<Result<Verification, Failure>> {
    Ok(save_as(client, key, Some(path)).await?.1)
}

/// A bundle that fails is saved all the same: it is evidence against the ledger that signed it.
async fn save_as(
    client: &Client,
    key: SessionKey,
    path: Option<&Path>,
) -> Result<(PathBuf, Result<Verification, Failure>)> {
    let (file, download) = (Unfinished::new(path)?, client.download_bundle(key).await?);
    let named = || download::default_path(&download, "evidence", true);
    let path = path.map_or_else(named, Path::to_owned);
    let (file, name) = (file.finish(download, &path).await?, path.display());

    let trust = Trust::under(client.key().clone());
    match download::verify(file, trust).await? {
        Ok(said) if said.kind != "bundle" || said.session != Some(key) => {
            bail!(refusal!(
                "the ledger sent {name}, which is not this session's bundle"
            ))
        }
        verified => Ok((path, verified)),
    }
}
