use anyhow::Result;
use counterfoil_client::RegistryQuery;

use super::show;
use crate::{constraints, exit::Exit, flags::ReadArgs};

#[derive(clap::Args)]
pub struct Args {
    /// Words, with any English ending, in its name, title, descriptions, capabilities or tags
    words: Vec<String>,
    /// A capability that it offers, or else a task in a few words
    #[arg(long)]
    capability: Option<String>,
    /// A tag that it has. May be repeated
    #[arg(long)]
    tag: Vec<String>,
    /// What one offer must meet: NAME=VALUE, NAME>=NUMBER or NAME<=NUMBER. May be repeated
    #[arg(long = "where", value_name = "CONSTRAINT")]
    constraints: Vec<String>,
    /// A protocol that it speaks
    #[arg(long)]
    protocol: Option<String>,
    /// Only agents with a heartbeat in this many seconds
    #[arg(long, value_name = "SECONDS")]
    seen_within: Option<u32>,
    /// The most agents to list
    #[arg(long, default_value_t = 50)]
    limit: usize,
    /// Go on from where an earlier search ended
    #[arg(long)]
    cursor: Option<u64>,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let query = RegistryQuery {
        capability: args.capability,
        tag: Some(args.tag.join(",")),
        text: Some(args.words.join(" ")),
        constraints: Some(constraints::read("--where", &args.constraints)?.to_string()),
        protocol: args.protocol,
        seen_within_seconds: args.seen_within,
        cursor: args.cursor,
        limit: Some(args.limit),
        ..RegistryQuery::default()
    };
    let page = args.read.client()?.search_registry(query).await?;
    args.read.print(&page, show::page)
}
