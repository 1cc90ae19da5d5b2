//! A proposal of a file, as the first in its session or in place of another.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use counterfoil_agreement::PROTOCOL;
use counterfoil_client::{Client, Did, SessionQuery, SessionRef};
use counterfoil_session::Money;
use itertools::Itertools;
use serde_json::{Value, json};

use super::standing::{Standing, hash_of, print_terms};
use crate::{
    exit::Exit,
    flags::{SendArgs, Zone, amount},
};

#[derive(clap::Args)]
pub struct Args {
    /// The document, of any kind
    file: PathBuf,
    /// The other party, who needs no enrolment
    #[arg(long, value_name = "DID")]
    to: Did,
    /// The session's id [default: the file's name]
    #[arg(long)]
    id: Option<String>,
    /// You are the seller [default: the buyer, or as in the proposal that this replaces]
    #[arg(long)]
    selling: bool,
    /// [default: the file's name]
    #[arg(long)]
    title: Option<String>,
    /// Such as an order's number
    #[arg(long)]
    reference: Option<String>,
    /// Such as "1250.50 CHF"
    #[arg(long, value_parser = amount)]
    amount: Option<Money>,
    /// What the seller's score is filed under
    #[arg(long)]
    capability: Option<String>,
    /// Who may rule in a dispute
    #[arg(long, value_name = "DID")]
    arbiter: Option<Did>,
    /// The last day, or the time, of delivery
    #[arg(long, value_name = "DATE")]
    due: Option<String>,
    /// The last day, or the time, to accept it
    #[arg(long, value_name = "DATE")]
    expires: Option<String>,
    #[command(flatten)]
    zone: Zone,
    #[command(flatten)]
    send: SendArgs,
}

/// The session of this id that the two already have, whichever of them opened it.
async fn existing(client: &Client, id: &str, with: &Did) -> Result<Option<Standing>> {
    let (party, id) = (Some(client.signer().did().clone()), Some(id.into()));
    let mut sessions = client
        .all_sessions(SessionQuery {
            party,
            id,
            ..SessionQuery::default()
        })
        .await?
        .into_iter();
    match sessions.find(|it| it.protocol == PROTOCOL && it.parties.parties().contains(with)) {
        Some(session) => Standing::of(client, session).await.map(Some),
        None => Ok(None),
    }
}

pub async fn run(args: Args) -> Result<Exit> {
    let (client, name) = (
        args.send.client()?,
        args.file.file_name().unwrap_or_default().to_string_lossy(),
    );
    let (you, id) = (client.signer().did(), args.id.as_deref().unwrap_or(&name));
    ensure!(
        args.to != *you,
        "--to names you; give the other party's DID"
    );
    let mut payload = json!({
        "type": "propose",
        "document_sha256": hash_of(&args.file)?,
        "title": args.title.as_deref().unwrap_or(&name),
        "reference": args.reference,
        "buyer": args.selling.then_some(&args.to),
        "amount": args.amount,
        "capability": args.capability,
        "arbiter": args.arbiter,
        "due": args.zone.end_of(args.due.as_deref())?,
        "expires": args.zone.end_of(args.expires.as_deref())?,
        "ledger": client.key().origin(),
    });
    let sign = |session: &SessionRef, payload: Value| {
        client
            .act(session, payload)
            .map_err(|it| anyhow!(it.detail))
    };
    let Some(found) = existing(&client, id, &args.to).await? else {
        let session = SessionRef {
            id: id.into(),
            initiator: you.clone(),
            responder: Some(args.to.clone()),
        };
        return args.send.one(&sign(&session, payload)?).await;
    };
    let live = found.all_open().next().or(found.agreed());
    let Some(earlier) = live.or(found.last_proposal()) else {
        return args.send.one(&sign(&found.session.parties, payload)?).await;
    };
    if !args.selling {
        payload["buyer"] = earlier.terms()["buyer"].take();
    }
    payload["replaces"] = json!(earlier.payload.follows());
    if live.is_some()
        && found.is_own(earlier)
        && sign(&found.session.parties, payload.clone())?.terms() == earlier.terms()
    {
        return args.send.one(earlier).await;
    }
    // A file's name alone could be that of an earlier deal with the same party.
    ensure!(
        args.id.is_some(),
        "you already have a session {id} with them: give --id {id} to replace its proposal, or another id for a new deal"
    );
    payload["replaces"] = json!(earlier.hash);
    note!("This replaces, whole, the proposal with these terms:");
    print_terms(earlier);
    args.send.one(&sign(&found.session.parties, payload)?).await
}
