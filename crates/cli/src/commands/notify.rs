use anyhow::{Result, bail};

use crate::exit::Exit;

/// Say where to be told
#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args) -> Result<Exit> {
    bail!("this command is not built yet")
}
