use anyhow::{Result, bail};
use counterfoil_client::Role;
use counterfoil_governance::INVITATION_DAYS;
use counterfoil_session::{Seat, time::DAY_MS};
use serde_json::json;

use super::authorise::{self, SpeaksFor};
use crate::{
    exit::Exit,
    flags::{Insist, ReadArgs},
    output,
    receipt_folder::ReceiptFolder,
    table::Table,
    timeline,
};

/// As the operator, make a one-time link by which a person signs in to the console
#[derive(clap::Args)]
#[command(
    after_help = "The link starts with --url, so give the address that the person's browser will use.

Examples:
  counterfoil invite officer --organisation TechCorp --name 'Legal desk' --speaks-for buyer.jwk --data ledger
  counterfoil invite arbiter --name 'Chamber of Commerce' --url https://ledger.example.com --data ledger"
)]
pub struct Args {
    /// officer, auditor or arbiter. An arbiter sees nothing until both parties of a dispute accept it
    #[arg(value_parser = role)]
    role: Role,
    /// Whose officer or auditor it is
    #[arg(long, alias = "organization", value_name = "NAME")]
    organisation: Option<String>,
    /// What others see in place of the person's DID. It is logged
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    speaks_for: SpeaksFor,
    /// How long the link can be used
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(i64).range(1..=INVITATION_DAYS))]
    days: i64,
    #[command(flatten)]
    insist: Insist,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    folder: ReceiptFolder,
}

/// So that the longest invitation is still taken by a ledger whose clock is behind ours.
const SKEW_MS: i64 = counterfoil_statement::limits::CLOCK_SKEW_SECONDS * 1000;

pub async fn run(args: Args) -> Result<Exit> {
    let role = args.role;
    match (role, &args.organisation) {
        (Role::Arbiter, Some(_)) => bail!("an arbiter belongs to no organisation"),
        (Role::Officer | Role::Auditor, None) => bail!("an {role} needs --organisation NAME"),
        _ => {}
    }
    let operator = args.read.client()?;
    let officer_of = args
        .organisation
        .as_deref()
        .filter(|_| role == Role::Officer);
    let agents = args.speaks_for.agents(&operator, officer_of).await?;
    let seat = Seat {
        role,
        organisation: args.organisation,
        name: args.name.clone(),
    };
    let expires_ms = jiff::Timestamp::now().as_second() * 1000 + args.days * DAY_MS - SKEW_MS;
    let link = operator
        .invite_by(seat, expires_ms, |it| args.insist.on(it))
        .await?;
    let (entry, expires) = (link.receipt.index, timeline::time(expires_ms));
    let name = args.name.unwrap_or_default();
    let mut receipts = vec![link.receipt];
    let authorised = authorise::by_each(&agents, (&link.invitation, &name), &mut receipts).await;
    if let Some(mut keeper) = args.folder.keeper() {
        receipts.iter().for_each(|it| keeper.keep(it));
        keeper.close();
    }
    // A link that is never shown is of use to nobody, and expires.
    authorised?;
    if let Some(cause) = receipts
        .iter()
        .filter(|it| !it.accepted())
        .find_map(|it| it.findings.first())
    {
        bail!(refusal!("{}: {}", cause.code, cause.detail));
    }
    if args.read.json {
        output::json(
            &json!({"link": link.url, "invitation": link.invitation, "expires": expires, "entry": entry}),
        );
        return Ok(Exit::Done);
    }
    let cancel = format!("counterfoil agent revoke {}", link.invitation);
    Table::default()
        .field("Link", &link.url)
        .field("Expires", expires)
        .field("Entry", entry)
        .field("To cancel", cancel)
        .print();
    note!(
        "The link is shown only now. Whoever uses it first becomes the {role}, so send it privately."
    );
    Ok(Exit::Done)
}

fn role(name: &str) -> Result<Role, &'static str> {
    let role = name.to_ascii_lowercase().parse().ok();
    role.filter(|role| *role != Role::Agent)
        .ok_or("expected officer, auditor or arbiter; an agent is enrolled by its DID")
}
