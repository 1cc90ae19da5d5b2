use anyhow::Result;
use serde_json::json;

use crate::{exit::Exit, flags::ReadArgs, output, session_name, timeline};

/// Show a session: who said what and when, and what was agreed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil show 3f9a1c20b7de --signer buyer.jwk --key ledger/log.vkey
  counterfoil show renewal-7 --record --data ledger > record.json")]
pub struct Args {
    /// Its key, the start of its key, or its id
    session: String,
    /// Print only the protocol's own record of the deal, as JSON
    #[arg(long)]
    record: bool,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let client = args.read.client()?;
    let session = session_name::resolve(&client, &args.session).await?;
    if args.record {
        let state = session.state;
        let record = client.record(session.key).await?;
        let record = record.ok_or_else(|| refusal!("the session is {state}, and has no record"))?;
        for did in &record.unheard {
            note!("{did} is unheard: it has deposited nothing in this session.");
        }
        output::indented_json(&record.record);
        return Ok(Exit::Done);
    }
    // A session that was found in a list lacks its agreed terms.
    let session = if args.session.trim().parse().ok() == Some(session.key) {
        session
    } else {
        client.session(session.key).await?
    };
    if args.read.json {
        let record = client.record(session.key).await?.map(|it| it.record);
        let mut before = "";
        output::piece("{\"entries\":[");
        client
            .each_entry(session.key, |entry| {
                output::piece(&format!(
                    "{}{}",
                    std::mem::replace(&mut before, ","),
                    json!(entry)
                ))
            })
            .await?;
        say!(
            "],\"record\":{},\"session\":{}}}",
            json!(record),
            json!(session)
        );
        return Ok(Exit::Done);
    }
    let mut entries = Vec::new();
    client
        .each_entry(session.key, |entry| entries.push(timeline::outline(entry)))
        .await?;
    timeline::print_session(&session);
    say!();
    let roles = session.description.roles.each_ref();
    let [initiator, responder] = roles.map(|it| it.to_lowercase());
    timeline::print_entries(&session, &entries, [&initiator, &responder]);
    say!();
    timeline::print_deal(&session);
    Ok(Exit::Done)
}
