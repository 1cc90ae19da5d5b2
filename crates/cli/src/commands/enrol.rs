use std::path::PathBuf;

use anyhow::Result;
use counterfoil_client::{Command, Did, Enrol, Role};

use super::pin::read_document;
use crate::{exit::Exit, flags::SendArgs};

/// As the operator, admit a DID, or replace its enrolment
#[derive(clap::Args)]
#[command(
    alias = "enroll",
    after_help = "Examples:
  counterfoil enrol $(counterfoil keygen buyer.jwk) --organisation TechCorp --data ledger
  counterfoil enrol did:web:seller.example --document seller.did.json --data ledger"
)]
pub struct Args {
    /// Whom to admit
    did: Did,
    /// Whose agent, officer or auditor it is
    #[arg(long, alias = "organization", value_name = "NAME")]
    organisation: Option<String>,
    /// agent, officer, auditor or arbiter [default: agent]
    #[arg(long, requires_ifs = [("officer", "organisation"), ("auditor", "organisation")], value_parser = role)]
    role: Option<Role>,
    /// Do not trust its word on other agents from the start
    #[arg(long)]
    no_anchor: bool,
    /// Its DID document, to pin
    #[arg(long, value_name = "FILE")]
    document: Option<PathBuf>,
    #[command(flatten)]
    send: SendArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let document = args.document.as_deref();
    let document = document.map(|path| read_document(path, Some(&args.did)));
    let command = Command::Enrol(Enrol {
        organisation: args.organisation,
        role: args.role,
        anchor: args.no_anchor.then_some(false),
        document: document.transpose()?.map(|pin| pin.document),
        did: args.did,
    });
    args.send.one(command).await
}

fn role(name: &str) -> Result<Role, &'static str> {
    name.parse()
        .or(Err("expected agent, officer, auditor or arbiter"))
}
