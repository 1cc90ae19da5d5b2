//! The flags that the registry's reading commands share.

use crate::connection::Connection;

#[derive(clap::Args)]
pub struct ReadArgs {
    /// Print JSON, for scripts
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub connection: Connection,
}
