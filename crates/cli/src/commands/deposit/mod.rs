mod files;
mod report;

use std::path::PathBuf;

use anyhow::Result;
use counterfoil_client::{
    Client, Did, SessionQuery,
    transcript::{Context, Placement, Reason, Transcript},
};

use self::report::Report;
use crate::{exit::Exit, flags::SendArgs, progress, receipts::Receipts};

/// Deposit A2CN transcripts and records, in any order and of any number of sessions
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil deposit transcripts/ --signer buyer.jwk --key ledger/log.vkey
  counterfoil deposit monday.jsonl record.json --receipts receipts.jsonl

It is safe to run again: what the ledger has accepted is not recorded twice.")]
pub struct Args {
    /// Files of JSON or JSON lines, or folders of them. `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// To whom you sent any session_init or invitation that has no answer naming them
    #[arg(long, value_name = "DID")]
    responder: Option<Did>,
    /// Only say where the messages would go
    #[arg(long, conflicts_with = "receipts")]
    dry_run: bool,
    #[command(flatten)]
    send: SendArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let client = args.send.client()?;
    let mut report = Report::default();
    let transcript = files::read(&args.paths, &mut report)?;
    let placement = place(&client, transcript, args.responder.as_ref()).await?;
    report.placed(&placement);
    let mut sent = Ok(());
    if !args.dry_run {
        sent = send(&client, &placement, &args.send.receipts, &mut report).await;
    }
    let exit = report.print(args.send.receipts.json);
    sent.map(|()| exit)
}

async fn place(
    client: &Client,
    transcript: Transcript,
    responder: Option<&Did>,
) -> Result<Placement> {
    let depositor = client.signer().did();
    let context = Context {
        depositor,
        responder,
        known: &[],
    };
    let placement = transcript.place(context);
    let mut reasons = placement.unplaced.iter().map(|unplaced| &unplaced.reason);
    if !reasons.any(|reason| matches!(reason, Reason::NoSession(_))) {
        return Ok(placement);
    }
    let own = SessionQuery {
        party: Some(depositor.clone()),
        ..SessionQuery::default()
    };
    let sessions = client.all_sessions(own).await?.into_iter();
    let same_protocol = sessions.filter(|session| session.protocol == Transcript::PROTOCOL);
    let known = &Vec::from_iter(same_protocol.map(|session| session.parties));
    Ok(transcript.place(Context { known, ..context }))
}

async fn send(
    client: &Client,
    placement: &Placement,
    receipts: &Receipts,
    report: &mut Report,
) -> Result<()> {
    let mut sources = Vec::new();
    for (row, placed) in placement.sessions.iter().enumerate() {
        sources.extend(placed.messages.iter().map(|(source, _)| (row, source)));
    }
    let mut file = receipts.open()?;
    let bar = progress::bar("Depositing", sources.len());
    let deposits = placement.deposits();
    let sent = client.deposit_each(&deposits, |position, outcome| {
        bar.inc(1);
        file.write(&outcome);
        let (row, source) = sources[position];
        report.settled(row, source, &outcome);
    });
    let sent = sent.await;
    file.close()?;
    sent?;
    // A repeat's receipt has the state as it was then.
    for row in &mut report.sessions {
        if let (Some(key), None) = (row.key, &row.state) {
            row.state = Some(client.session(key).await?.state.to_string());
        }
    }
    Ok(())
}
