//! The demo: a real server, and scenes played against it over HTTP. A scene is a file, and a line in `play`.

mod dispute;
mod month;
mod order;
mod receipt;
mod renewal;
mod shopping;
mod showroom;
mod stage;
mod translation;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use counterfoil_api::{Config, Server};
use counterfoil_client::{Algorithm, Client, Receipt, Signer};
use counterfoil_evidence::Trust;
use counterfoil_ledger::Ledger;

use self::stage::{BUYER, ORIGIN, SELLER, Stage, scene};
use crate::{exit::Exit, input, keys, table::Table};

/// Start a ledger, play negotiations and a dispute against it, and verify the evidence
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil demo
  counterfoil demo --keep demo-ledger
  counterfoil demo --serve")]
pub struct Args {
    /// Keep the ledger and the agents' keys in this new folder, to explore afterwards
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Fill the ledger with a month of deals, print links to its console, and serve until Ctrl-C
    #[arg(long)]
    serve: bool,
    /// The port of --serve, on 127.0.0.1; 0 takes any free port
    #[arg(long, requires = "serve", default_value_t = 8470)]
    port: u16,
}

/// Returns what an arbiter would check the bundle with.
async fn play(stage: &Stage) -> Result<Trust> {
    introduce(stage).await?;
    let acceptance = renewal::play(stage).await?;
    receipt::play(stage, &acceptance)?;
    order::play(stage).await?;
    shopping::play(stage).await?;
    translation::play(stage).await?;
    let receipts = dispute::play(stage, acceptance).await?;
    Ok(Trust {
        receipts: receipts.iter().map(|it| Receipt::clone(it)).collect(),
        ..Trust::under(stage.buyer.key().clone())
    })
}

pub async fn run(args: Args) -> Result<Exit> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let folder = args.keep.clone();
    let folder = folder.unwrap_or_else(|| scratch.path().join("ledger"));
    if args.serve {
        return showroom::serve(&folder, args.port).await;
    }
    let founded = counterfoil_ledger::init(&folder, ORIGIN)?;
    let config = Config {
        listen: ([127, 0, 0, 1], 0).into(),
        metrics_listen: None,
        ..Config::default()
    };
    let server = Server::start(Ledger::open(&folder)?, config).await?;
    let url = format!("http://{}", server.address());
    let operator = Client::new(&url, founded.log_key, founded.operator)?;
    let stage = Stage {
        buyer: operator.acting_as(Signer::generate(Algorithm::EdDsa)),
        seller: operator.acting_as(Signer::generate(Algorithm::Es256)),
        operator,
        folder: folder.clone(),
    };
    let played = play(&stage).await;
    // Its idle connections would hold up the server's stop.
    drop(stage);
    server.stop().await;
    let trust = played?;
    dispute::check(&input::bytes(&folder.join(dispute::BUNDLE))?, &trust)?;
    take_leave(args.keep.as_deref());
    Ok(Exit::Done)
}

async fn introduce(stage: &Stage) -> Result<()> {
    say!(
        Strong,
        "Counterfoil: the neutral ledger for deals between AI agents"
    );
    scene(
        "A new ledger",
        "Its operator enrols two agents. Each holds its own key.",
    );
    let mut table = Table::default();
    table
        .field("Serving", stage.operator.url())
        .field("Ledger's key", stage.operator.key());
    let cast = [
        (&stage.buyer, BUYER, "buyer"),
        (&stage.seller, SELLER, "seller"),
    ];
    for (agent, organisation, part) in cast {
        let signer = agent.signer();
        stage.enrol(signer, Some(organisation)).await?;
        let file = stage.folder.join(format!("{part}.jwk"));
        keys::write_new(keys::private(), &file, &signer.private_jwk())?;
        let algorithm = signer.public_key().algorithm();
        let key = format!("{} ({algorithm})", signer.did());
        table.field(&format!("{organisation}, {part}"), key);
    }
    table.print();
    Ok(())
}

fn take_leave(kept: Option<&Path>) {
    let Some(folder) = kept.map(Path::display) else {
        let lead = "This ledger is now deleted. To keep one, with its bundle and report:";
        scene("Next", lead);
        return say!("  counterfoil demo --keep demo-ledger");
    };
    let lead = format!("This ledger is kept in {folder}. To explore it:");
    scene("Next", &lead);
    let bundle = dispute::BUNDLE;
    say!("  counterfoil verify {folder}/{bundle} --key {folder}/log.vkey");
    say!("  unzip {folder}/{bundle} report.html");
    say!("  counterfoil serve --data {folder} &");
    say!("  counterfoil sessions --data {folder}");
    say!("  counterfoil show {} --data {folder}", renewal::SESSION_ID);
}
