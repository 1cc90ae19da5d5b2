use std::path::PathBuf;

use anyhow::{Context, Result};
use counterfoil_kafka::ClusterConfig;
use counterfoil_ledger::{Options, replica};

use crate::{exit::Exit, output, settings};

/// Make the nodes of a ledger that is replicated on Apache Kafka, and rotate its key
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil cluster found --data ledger --config counterfoil.toml
  counterfoil cluster join --data ledger --config counterfoil.toml --keys keys
  counterfoil cluster new-key --data ledger
  counterfoil cluster rotate-key --data ledger --config counterfoil.toml")]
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
        /// A folder with another node's log.seed, ledger.jwk and log.vkey
        #[arg(long, value_name = "DIR")]
        keys: PathBuf,
    },
    /// Make the log's next key, as the file log.seed.next, for you to copy to every node
    NewKey {
        /// A node's data folder. The node may be running
        #[arg(long, env = "COUNTERFOIL_DATA", value_name = "DIR")]
        data: PathBuf,
    },
    /// Put that key in force, from one stopped node. The others go on serving
    RotateKey(Place),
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

impl Place {
    fn settings(&self, program: &clap::Command) -> Result<(ClusterConfig, Options)> {
        let config = settings::read(self.config.as_deref(), program)?;
        let missing = "the settings (--config FILE) have no [cluster] section";
        let options = Options {
            outside: config.outside,
            ..Options::default()
        };
        Ok((config.cluster.context(missing)?, options))
    }
}

pub async fn run(args: Args, program: fn() -> clap::Command) -> Result<Exit> {
    let place = match &args.step {
        Step::NewKey { data } => {
            say!("{}", replica::stage_key(data)?);
            let file = data.join("log.seed.next");
            note!("Copy {} into every other node's folder.", file.display());
            note!("Then stop one node, and run `counterfoil cluster rotate-key` on it.");
            return Ok(Exit::Done);
        }
        Step::Found(place) | Step::Join { place, .. } | Step::RotateKey(place) => place,
    };
    let (section, options) = place.settings(&program())?;
    let head = match &args.step {
        Step::Found(_) => counterfoil_kafka::found(&place.data, &section, options).await?,
        Step::Join { keys, .. } => counterfoil_kafka::join(&place.data, keys, &section).await?,
        _ => {
            let key = counterfoil_kafka::rotate_key(&place.data, &section).await?;
            say!("{key}");
            note!("Give this key to the witnesses, and make a new backup.");
            return Ok(Exit::Done);
        }
    };
    let (folder, name, root) = (place.data.display(), &section.name, head.root);
    let entries = output::entries(head.size);
    say!("{folder} is a node of {name}, with {entries}, root {root}");
    Ok(Exit::Done)
}
