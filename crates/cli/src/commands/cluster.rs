use std::path::PathBuf;

use anyhow::{Context, Result};
use counterfoil_ledger::Options;

use crate::{exit::Exit, output, settings};

/// Make the nodes of a ledger that is replicated on Apache Kafka
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil cluster found --data ledger --config counterfoil.toml
  counterfoil cluster join --data ledger --config counterfoil.toml --keys keys")]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Put a stopped ledger into new topics, and make its folder the first node for good
    Found(Place),
    /// Make another node, in a new or empty folder, from the topics
    Join {
        #[command(flatten)]
        place: Place,
        /// A folder with the first node's log.seed, ledger.jwk and log.vkey
        #[arg(long, value_name = "DIR")]
        keys: PathBuf,
    },
}

#[derive(clap::Args)]
struct Place {
    /// The node's data folder
    #[arg(long, env = "COUNTERFOIL_DATA", value_name = "DIR")]
    data: PathBuf,
    /// Settings in TOML, with a [cluster] section
    #[arg(long, env = "COUNTERFOIL_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

pub async fn run(args: Args, program: fn() -> clap::Command) -> Result<Exit> {
    let (Step::Found(place) | Step::Join { place, .. }) = &args.step;
    let config = settings::read(place.config.as_deref(), &program())?;
    let section = config
        .cluster
        .context("the settings (--config FILE) have no [cluster] section")?;
    let head = match &args.step {
        Step::Found(_) => {
            let options = Options {
                outside: config.outside,
                ..Options::default()
            };
            counterfoil_kafka::found(&place.data, &section, options).await?
        }
        Step::Join { keys, .. } => counterfoil_kafka::join(&place.data, keys, &section).await?,
    };
    let (folder, name, root) = (place.data.display(), &section.name, head.root);
    let entries = output::entries(head.size);
    say!("{folder} is a node of {name}, with {entries}, root {root}");
    Ok(Exit::Done)
}
