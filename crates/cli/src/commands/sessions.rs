use anyhow::{Result, anyhow};
use counterfoil_client::{Did, SessionPage, SessionQuery, SessionState};
use counterfoil_custody::{DisputeFilter, SessionTotal};
use counterfoil_rules::known_state;
use itertools::Itertools;
use jiff::{Timestamp, civil::Date, tz::TimeZone};

use crate::{
    exit::Exit,
    flags::{ReadArgs, Zone, choice},
    session_name, table, timeline,
};

const LARGEST_PAGE: usize = 1_000;

/// List, search and count the sessions that you may read, newest first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil sessions --signer buyer.jwk --key ledger/log.vkey
  counterfoil sessions müller 0042 --period 'Q1 2026' --zone Europe/Berlin
  counterfoil sessions --state completed --since 2026-03-01 --all --json --data ledger")]
pub struct Args {
    /// Any part of an id, a title, a reference, or a party's DID or name, in any case or accents
    words: Vec<String>,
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
    /// Only those that have or had a dispute: open, ended or any
    #[arg(long, value_name = "WHICH", value_parser = choice::<DisputeFilter>, conflicts_with = "disputed")]
    dispute: Option<DisputeFilter>,
    /// Also those that went on as another session. --id, --state, --dispute and --json always list them
    #[arg(long)]
    superseded: bool,
    /// Only those with an entry on this day or later, as `export` counts them
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    /// The last day of that period, which is included
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
    /// A whole day, month, quarter or year
    #[arg(long, value_name = "DATE", conflicts_with_all = ["from", "to"])]
    period: Option<String>,
    #[command(flatten)]
    zone: Zone,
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
    let [from, to] = [&args.from, &args.to].map(|end| end.as_deref().or(args.period.as_deref()));
    let mut rules = Vec::new();
    let (from, to) = match from.or(to) {
        None => (None, None),
        Some(_) => {
            let calendar = args.zone.calendar()?;
            let period = calendar.period(from, to).map_err(|cause| anyhow!(cause))?;
            let (span, zone) = (span(&period.from, &period.until), calendar.name);
            rules.push(format!(
                "Each has an entry that arrived {span} ({zone}), as in an export."
            ));
            (period.from, period.until)
        }
    };
    if args.since.is_some() || args.until.is_some() {
        let span = span(&args.since, &args.until);
        rules.push(format!(
            "Each was opened {span}. To count as an export does, use --from and --to."
        ));
    }
    let is_narrow =
        args.id.is_some() || args.state.is_some() || args.disputed || args.dispute.is_some();
    // A script gets what the API gives, which is every session.
    let lists_superseded = args.superseded || is_narrow || args.read.json;
    let query = SessionQuery {
        text: (!args.words.is_empty()).then(|| args.words.join(" ")),
        party: args.party,
        id: args.id,
        state: args.state,
        disputed: args.disputed,
        dispute: args.dispute,
        superseded: Some(lists_superseded),
        from,
        to,
        zone: None,
        since: args.since,
        until: args.until,
        // From a cursor, it would count only those that follow.
        total: args.cursor.is_none(),
        cursor: args.cursor,
        limit: args.limit.or(args.all.then_some(LARGEST_PAGE)),
    };
    let mut page = client.find_sessions(query.clone()).await?;
    if let Some(cursor) = page.next.take_if(|_| args.all) {
        let (cursor, total) = (Some(cursor), false);
        let rest = client.all_sessions(SessionQuery {
            cursor,
            total,
            ..query
        });
        page.sessions.extend(rest.await?);
    }
    args.read.print(&page, |page| {
        print(page);
        let total = page.total.iter().map(|it| counted(it, lists_superseded));
        total.chain(rules).for_each(|line| note!("{line}"));
    })
}

fn span(from: &Option<String>, until: &Option<String>) -> String {
    let ends = [("at or after", from), ("before", until)].into_iter();
    ends.filter_map(|(word, time)| Some(format!("{word} {}", time.as_ref()?)))
        .join(" and ")
}

fn counted(total: &SessionTotal, lists_superseded: bool) -> String {
    let mut line = format!("Total: {}", total.sessions);
    if total.shared > 0 {
        line += &format!(
            ", of which {} shared with you and in no export of yours",
            total.shared
        );
    }
    if total.superseded > 0 {
        line += &format!(", and {} superseded", total.superseded);
        line += if lists_superseded {
            ""
        } else {
            " (--superseded lists those)"
        };
    }
    line + "."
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
