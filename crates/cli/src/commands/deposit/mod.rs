mod files;
mod report;

use std::{collections::HashMap, path::PathBuf};

use anyhow::{Context as _, Result, bail};
use counterfoil_client::{
    Client, Did, Error, Forecast, Forecasted, SessionQuery, Voice,
    transcript::{Context, Message, Placed, Placement, Reason, Sender, Transcript},
};

use self::report::{Fate, Report};
use crate::{exit::Exit, flags::SendArgs, progress, receipts::Receipts};

/// Deposit A2CN transcripts, the acts of agreements and AP2 purchases, in any order and of any number of sessions
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil deposit transcripts/ --signer buyer.jwk --key ledger/log.vkey
  counterfoil deposit monday.jsonl record.json --dry-run
  counterfoil deposit transcripts/ --own-openings --own notice-17
  counterfoil deposit purchase.json --merchant did:web:shop.example

Only a message that you have signed counts as your word. The rest is filed, unless you name it.
It is safe to run again: what the ledger has accepted is not recorded twice.")]
pub struct Args {
    /// Files of JSON or JSON lines, or folders of them. `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// To whom you sent any session_init or invitation that has no answer naming them, or the merchant of your purchases
    #[arg(long, visible_alias = "merchant", value_name = "DID")]
    responder: Option<Did>,
    /// For a merchant: the agent that made the purchases [default: the key that closed each mandate]
    #[arg(long, value_name = "DID")]
    initiator: Option<Did>,
    /// This unsigned message is your own word: its message_id or its hash. Give it once for each
    #[arg(long, value_name = "MESSAGE", allow_hyphen_values = true)]
    own: Vec<String>,
    /// So is each session_init, session_ack and session_reject in your name
    #[arg(long)]
    own_openings: bool,
    /// Say what the ledger would rule, and record nothing
    #[arg(long, conflicts_with = "receipts")]
    dry_run: bool,
    #[command(flatten)]
    send: SendArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let client = args.send.client()?;
    let mut report = Report::new(args.dry_run);
    let mut transcript = files::read(&args.paths, &mut report)?;
    // Whatever keeps this from being read also stops the deposits, and is reported there.
    let document = client.own_document().await;
    transcript.set_document(match document {
        Err(error) if error.is_transient() && !args.dry_run => return Err(error.into()),
        document => document.unwrap_or_else(|_| client.signer().document()),
    });
    if let Some(agent) = &args.initiator {
        transcript.set_initiator(agent.clone());
    }
    let mut placement = place(&client, &transcript, &args, &mut report).await?;
    if args.own_openings {
        placement.say_openings();
    }
    for name in &args.own {
        placement
            .say(name)
            .with_context(|| format!("--own {name}"))?;
    }
    check_openings(&client, &mut placement).await?;
    file_second_acts(&client, &mut placement, &mut report).await;
    report.placed(&placement);
    let sent = match args.dry_run {
        true => rehearse(&client, &placement, &mut report).await,
        false => send(&client, &placement, &args.send.receipts, &mut report).await,
    };
    let exit = report.print(args.send.receipts.json);
    sent.map(|()| exit)
}

async fn place(
    client: &Client,
    transcript: &Transcript,
    args: &Args,
    report: &mut Report,
) -> Result<Placement> {
    let depositor = client.signer().did();
    let context = Context {
        depositor,
        responder: args.responder.as_ref(),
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
    let sessions = match client.all_sessions(own).await {
        Err(error) if args.dry_run && error.is_transient() => {
            report.unchecked = Some(error.to_string());
            return Ok(placement);
        }
        sessions => sessions?.into_iter(),
    };
    let same_protocol = sessions.filter(|session| session.protocol == Transcript::PROTOCOL);
    let known = &Vec::from_iter(same_protocol.map(|session| session.parties));
    Ok(transcript.place(Context { known, ..context }))
}

/// A ledger that knows no voices cannot be sent the signer's opening as filed, and without it
/// would record the rest of the session as refused.
async fn check_openings(client: &Client, placement: &mut Placement) -> Result<()> {
    let is_filed =
        |it: &mut Message| it.is_opening() && it.sender == Sender::You && it.voice == Voice::Filed;
    if placement.messages().any(is_filed) && matches!(client.knows_voices().await, Ok(false)) {
        bail!(refusal!(
            "this ledger knows no voices, and would take each session_init and session_ack in your name as your word: \
            add --own-openings if they are, or wait until it is upgraded"
        ));
    }
    Ok(())
}

/// By the ledger if it can, and otherwise alone, with the reason why.
async fn forecast(
    client: &Client,
    sessions: &[&Placed],
) -> (Vec<Option<Forecasted>>, Option<Error>) {
    let deposits = Vec::from_iter(sessions.iter().flat_map(|it| it.deposits()));
    match client.rehearse(&deposits).await {
        Ok(forecasts) => (forecasts.into_iter().map(Some).collect(), None),
        // What keeps the signer's token out would keep out each of its statements.
        Err(Error::Problem(problem)) if matches!(problem.status, 401 | 403) => {
            (vec![Some(Err(problem)); deposits.len()], None)
        }
        Err(error) => (client.rehearse_alone(&deposits), Some(error)),
    }
}

/// Files an act that, as the signer's own, would be its second for one place. That is an honest
/// second try whose first has been deposited already, or one of which the files say too little.
async fn file_second_acts(client: &Client, placement: &mut Placement, report: &mut Report) {
    let doubtful = Vec::from_iter(
        placement
            .sessions
            .iter_mut()
            .filter(|it| it.may_have_rivals()),
    );
    let (forecasts, _) = forecast(client, &Vec::from_iter(doubtful.iter().map(|it| &**it))).await;
    for (message, forecast) in doubtful
        .into_iter()
        .flat_map(|it| &mut it.messages)
        .zip(forecasts)
    {
        if let Some(Ok(forecast)) = forecast
            && forecast.findings.iter().any(|it| it.code == "EQUIVOCATION")
        {
            message.voice = Voice::Filed;
            report.remark(
                &message.source,
                Fate::OnlyFiled,
                "another act of yours has its place, and saying both would be an equivocation",
            );
        }
    }
}

async fn rehearse(client: &Client, placement: &Placement, report: &mut Report) -> Result<()> {
    let (forecasts, alone) = forecast(client, &Vec::from_iter(&placement.sessions)).await;
    if alone.is_none() {
        // A real run would fail on its receipts if the ledger's key is not the one given.
        client.checkpoint().await?;
    }
    report.unchecked = alone
        .map(|error| error.to_string())
        .or(report.unchecked.take());
    let mut put_off = Ok(());
    for (position, forecast) in forecasts.into_iter().enumerate() {
        match forecast {
            Some(Err(problem)) if Error::from(problem.clone()).is_transient() => {
                put_off = Err(Error::from(problem))
            }
            forecast => report.settled(position, forecast),
        }
    }
    Ok(put_off?)
}

async fn send(
    client: &Client,
    placement: &Placement,
    receipts: &Receipts,
    report: &mut Report,
) -> Result<()> {
    let (deposits, mut kept) = (placement.deposits(), receipts.open()?);
    let bar = progress::bar("Depositing", deposits.len());
    // The sessions in which a receipt's state may not be the last: it is an old one, or the
    // other party had messages waiting there.
    let mut begun_before = HashMap::new();
    let sent = client.deposit_each(&deposits, |position, outcome| {
        bar.inc(1);
        kept.write(&outcome);
        if let Ok(receipt) = &outcome
            && let Some(key) = receipt.session
        {
            let is_old = begun_before
                .entry(key)
                .or_insert(receipt.entry().leaf.position > 0);
            *is_old |=
                receipt.is_repeat() || receipt.waiting || receipt.entry().ruling.taken_up.is_some();
        }
        report.settled(
            position,
            Some(outcome.map(|it| Forecast::of(it.entry(), it.is_repeat()))),
        );
    });
    let sent = sent.await;
    drop(bar);
    kept.close()?;
    sent?;
    for row in &mut report.sessions {
        if let Some(key) = row.key.filter(|key| begun_before[key]) {
            row.state = Some(client.session(key).await?.state.to_string());
        }
    }
    Ok(())
}
