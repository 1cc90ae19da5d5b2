use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use counterfoil_client::Command;
use counterfoil_governance::SetPolicy;
use serde_json::json;

use crate::{
    exit::Exit,
    flags::{OrderArgs, ReadArgs},
    input, output,
};

/// Show the policy, or change it as the operator
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil policy show --data ledger > policy.toml
  counterfoil policy apply policy.toml --data ledger")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the policy in force, as a file that `apply` takes
    Show(ReadArgs),
    /// Replace each member that a TOML file names, and leave the others
    Apply {
        /// The policy, or - for standard input
        file: PathBuf,
        #[command(flatten)]
        send: OrderArgs,
    },
}

pub async fn run(args: Args) -> Result<Exit> {
    match args.action {
        Action::Show(read) => {
            let shown = read.client()?.policy().await?;
            if read.json {
                output::json(&shown);
            } else {
                say!("# The policy since entry {}", shown.entry);
                output::lines(&toml::to_string(&shown.policy)?);
            }
            Ok(Exit::Done)
        }
        Action::Apply { file, send } => {
            let (change, name) = (input::toml::<SetPolicy>(&file)?, file.display());
            ensure!(
                json!(change) != json!({}),
                "{name} names no member of the policy"
            );
            counterfoil_rules::check_policy(&change)
                .map_err(|finding| anyhow!("{name}: {}", finding.detail))?;
            send.one(Command::SetPolicy(change.into())).await
        }
    }
}
