use anyhow::Result;
use counterfoil_client::{Did, SessionPage, SessionQuery, SessionState};
use counterfoil_rules::known_state;
use jiff::{Timestamp, civil::Date, tz::TimeZone};

use crate::{exit::Exit, flags::ReadArgs, session_name, table, timeline};

/// List the sessions that you may read, newest first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil sessions --signer buyer.jwk --key ledger/log.vkey
  counterfoil sessions --state completed --since 2026-03-01 --all --json --data ledger")]
pub struct Args {
    /// Only those in which this DID is a party
    #[arg(long, value_name = "DID")]
    party: Option<Did>,
    /// Only those with this id, such as one negotiation's sessions with several providers
    #[arg(long)]
    id: Option<String>,
    /// Only those in this state, such as negotiating or completed
    #[arg(long, value_parser = state)]
    state: Option<SessionState>,
    /// Only those with an open dispute
    #[arg(long)]
    disputed: bool,
    /// Only those opened at or after this RFC 3339 time, or the start of this day in UTC
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<String>,
    /// Only those opened before this time, or the start of this day
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<String>,
    /// How many to list, up to 1000 [default: 50]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Go on from the `next` of an earlier list
    #[arg(long)]
    cursor: Option<String>,
    /// List every one
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let client = args.read.client()?;
    let query = SessionQuery {
        party: args.party,
        id: args.id,
        state: args.state,
        disputed: args.disputed,
        since: args.since,
        until: args.until,
        cursor: args.cursor,
        limit: args.limit,
    };
    let page = if args.all {
        SessionPage {
            sessions: client.all_sessions(query).await?,
            next: None,
        }
    } else {
        client.sessions(&query).await?
    };
    args.read.print(&page, print)
}

fn print(page: &SessionPage) {
    if page.sessions.is_empty() {
        note!("No sessions.");
    }
    table::list(&page.sessions, |row, session| {
        let [initiator, responder] = session_name::parties(&session.parties);
        let price = match &session.description.price {
            Some(it) if it.agreed => it.price.text.clone(),
            Some(it) => format!("{}: {}", it.label, it.price.text),
            None => String::new(),
        };
        row.column("SESSION", session_name::short(session.key))
            .column("OPENED", timeline::time(session.opened_ms))
            .column("PROTOCOL", session.protocol)
            .column("ID", &session.parties.id)
            .column("INITIATOR", initiator)
            .column("RESPONDER", responder)
            .column("STATE", timeline::state(session))
            .column("PRICE", price);
    });
    if let Some(cursor) = &page.next {
        note!("There are more: add --all, or --cursor {cursor}");
    }
}

fn state(name: &str) -> Result<SessionState, String> {
    known_state(&name.to_ascii_uppercase().replace(['-', ' '], "_"))
}

fn time(text: &str) -> Result<String, &'static str> {
    let day = || Date::strptime("%F", text)?.to_zoned_datetime(TimeZone::UTC);
    let time = text.parse().or_else(|_| day().map(|day| day.timestamp()));
    time.map(|time: Timestamp| time.to_string()).or(Err(
        "expected a day such as 2026-03-24, or a time with its zone such as 2026-03-24T10:00:00Z",
    ))
}
