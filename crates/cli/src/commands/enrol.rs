use std::path::PathBuf;

use anyhow::Result;
use counterfoil_client::{Command, Did, Enrol, Role};

use super::{
    authorise::{self, SpeaksFor},
    pin::read_document,
};
use crate::{exit::Exit, flags::SendArgs};

/// As the operator, admit a DID, or replace its enrolment
#[derive(clap::Args)]
#[command(
    alias = "enroll",
    after_help = "Examples:
  counterfoil enrol $(counterfoil keygen buyer.jwk) --organisation TechCorp --anchor --data ledger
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
    /// What people read in place of the DID. It is logged
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    speaks_for: SpeaksFor,
    /// Trust its word on other agents from the start. An anchor stays one until --no-anchor
    #[arg(long, conflicts_with = "no_anchor")]
    anchor: bool,
    /// Make it an anchor no more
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
    let document = document.transpose()?.map(|pin| pin.document);
    let (operator, mut kept) = (args.send.client()?, args.send.receipts.open()?);
    let officer_of = args
        .organisation
        .as_deref()
        .filter(|_| args.role == Some(Role::Officer));
    let agents = args.speaks_for.agents(&operator, officer_of).await?;
    let command = Command::Enrol(Enrol {
        organisation: args.organisation,
        role: args.role,
        name: args.name.clone(),
        anchor: (args.anchor || args.no_anchor).then_some(args.anchor),
        document,
        did: args.did.clone(),
    });
    let mut receipts = vec![operator.deposit(&command.into()).await?];
    let name = args.name.unwrap_or_default();
    let authorised = authorise::by_each(&agents, (&args.did, &name), &mut receipts).await;
    for (position, receipt) in receipts.into_iter().enumerate() {
        kept.settle(position, Ok(receipt));
    }
    let exit = kept.report()?;
    authorised.map(|()| exit)
}

fn role(name: &str) -> Result<Role, &'static str> {
    name.parse()
        .or(Err("expected agent, officer, auditor or arbiter"))
}
