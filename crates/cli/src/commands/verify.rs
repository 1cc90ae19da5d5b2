use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use counterfoil_client::{Did, Remote};
use counterfoil_evidence::{Tiles, Trust};
use counterfoil_tlog::{Tile, TimestampRoots};
use tokio::runtime::Handle;

use crate::{
    connection::Ca,
    download,
    exit::Exit,
    input, keys, saved_receipts,
    verdict::{self, ReportTo},
};

/// A tile is some 30 KiB, so a host that takes longer is down.
const TILE_TIMEOUT: Duration = Duration::from_secs(30);

/// Verify a bundle, an export, a receipt, a signed score, a deal's record or an AP2 purchase, with no server
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil verify evidence.zip --key log.vkey
  counterfoil verify evidence.zip --policy witnesses.txt --receipts mine.jsonl --tiles https://ledger.example
  counterfoil verify record.json --document seller-did.json
  counterfoil verify purchase.json --merchant did:web:shop.example --document shop-did.json

Exit codes: 0 verified, 1 refused, 2 bad flags or files, 3 undecided")]
pub struct Args {
    /// The bundle, the export, the receipt, the score, the screening or the record
    file: PathBuf,
    /// The ledger's key, or a file that holds it [env: COUNTERFOIL_KEY]
    #[arg(long, value_name = "VKEY")]
    key: Vec<PathBuf>,
    /// A C2SP policy: the ledger's key, and the witnesses that must have cosigned
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Your own copy of a DID document, in place of the ledger's word for those keys
    #[arg(long, value_name = "FILE", num_args = 1..)]
    document: Vec<PathBuf>,
    /// The merchant, for the artefacts of an AP2 purchase, which do not name its key
    #[arg(long, visible_alias = "merchant", value_name = "DID")]
    responder: Option<Did>,
    /// A party's receipts, to show that none is left out: files of JSON, or folders of them
    #[arg(long, value_name = "PATH", num_args = 1..)]
    receipts: Vec<PathBuf>,
    /// The ledger's address, or a folder with its checkpoint and tiles, to show that no chain is forked
    #[arg(long, value_name = "URL|DIR")]
    tiles: Option<String>,
    #[command(flatten)]
    ca: Ca,
    /// The PEM certificates under which you trust a time-stamp
    #[arg(long, value_name = "FILE")]
    timestamp_roots: Option<PathBuf>,
    /// Write the report that the entries of a bundle or an export yield to this new file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let policy = keys::policy(args.policy.as_deref(), &args.key)?;
    let receipts = args.receipts.iter().map(|path| saved_receipts::read(path));
    let roots =
        |path: &PathBuf| Ok::<_, anyhow::Error>(TimestampRoots::from_pem(&input::text(path)?)?);
    let documents = args.document.iter().map(|path| input::json(path));
    let tiles = args.tiles.as_deref().map(|place| tiles(place, &args.ca));
    let trust = Trust {
        documents: documents.collect::<Result<_>>()?,
        receipts: receipts.collect::<Result<Vec<_>>>()?.concat(),
        tiles: tiles.transpose()?,
        timestamp_roots: args.timestamp_roots.as_ref().map(roots).transpose()?,
        policy,
        responder: args.responder,
    };
    let report = args.report.as_deref();
    let report = report.map_or(ReportTo::Beside(&args.file), ReportTo::Path);
    let verified = download::verify(input::seekable(&args.file)?, trust).await?;
    verdict::print(verified, report, args.json)
}

struct Folder(PathBuf);

impl Folder {
    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        input::bytes(&self.0.join(path)).map_err(|error| format!("{error:#}"))
    }
}

impl Tiles for Folder {
    fn checkpoint(&self) -> Result<String, String> {
        String::from_utf8(self.read("checkpoint")?).map_err(|error| error.to_string())
    }

    fn tile(&self, tile: Tile) -> Result<Vec<u8>, String> {
        self.read(&format!("tile/{tile}"))
    }
}

struct Served(Remote, Handle);

impl Tiles for Served {
    fn checkpoint(&self) -> Result<String, String> {
        let note = self.1.block_on(self.0.note("checkpoint"));
        note.map_err(|error| error.to_string())
    }

    fn tile(&self, tile: Tile) -> Result<Vec<u8>, String> {
        let bytes = self.1.block_on(self.0.tile(tile));
        bytes.map_err(|error| error.to_string())
    }
}

fn tiles(place: &str, ca: &Ca) -> Result<Box<dyn Tiles + Send>> {
    if Path::new(place).is_dir() {
        return Ok(Box::new(Folder(place.into())));
    }
    let remote = Remote::with_roots(place, TILE_TIMEOUT, &ca.roots()?);
    let remote = remote.context("--tiles is neither a folder nor a URL")?;
    Ok(Box::new(Served(remote, Handle::current())))
}
