use anyhow::Result;
use counterfoil_client::{Acknowledge, AlertId, AlertPage, AlertQuery, AlertStatus, Command, Did};
use counterfoil_statement::{Severity, json};

use crate::{
    exit::Exit,
    flags::{ReadArgs, SendArgs},
    output::Tone,
    session_name,
    table::{Table, cell},
    timeline,
};

/// List the open alerts that you may read, newest first, or acknowledge them
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Examples:
  counterfoil alerts --severity high --data ledger
  counterfoil alerts ack 41-1 41-2 --note 'Bank B confirms its rollback' --data ledger"
)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// List those that have been acknowledged, and not the open ones
    #[arg(long)]
    acknowledged: bool,
    /// Only this severity and above: low, medium, high or critical
    #[arg(long, value_parser = severity)]
    severity: Option<Severity>,
    /// Only findings with this code, such as DOWNGRADE
    #[arg(long)]
    code: Option<String>,
    /// Only those of this session: its key, the start of its key, or its id
    #[arg(long)]
    session: Option<String>,
    /// Only those that concern this DID
    #[arg(long, value_name = "DID")]
    party: Option<Did>,
    /// How many to list
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Go on from the `next` of an earlier list
    #[arg(long)]
    cursor: Option<AlertId>,
    /// List every one
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// As the operator or an officer, put on record that you have seen these alerts
    Ack {
        /// As the list shows them
        #[arg(required = true, value_name = "ALERT")]
        alerts: Vec<AlertId>,
        /// What was found or done
        #[arg(long)]
        note: Option<String>,
        #[command(flatten)]
        send: SendArgs,
    },
}

pub async fn run(args: Args) -> Result<Exit> {
    if let Some(Action::Ack { alerts, note, send }) = args.action {
        let order = |alert| {
            Command::Acknowledge(Acknowledge {
                alert,
                note: note.clone(),
            })
            .into()
        };
        return send
            .all(&Vec::from_iter(alerts.into_iter().map(order)))
            .await;
    }
    let client = args.read.client()?;
    let session = match &args.session {
        Some(name) => Some(session_name::resolve(&client, name).await?.key),
        None => None,
    };
    let status = match args.acknowledged {
        true => AlertStatus::Acknowledged,
        false => AlertStatus::Open,
    };
    let query = AlertQuery {
        status: Some(status),
        severity: args.severity,
        code: args.code,
        session,
        party: args.party,
        cursor: args.cursor,
        limit: (!args.all).then_some(args.limit),
    };
    args.read.print(&client.alerts(query).await?, |page| {
        match page.alerts.is_empty() {
            true => note!("No {status} alerts."),
            false => print(page),
        }
    })
}

fn print(page: &AlertPage) {
    let mut table = Table::new(&["ALERT", "RAISED", "SEVERITY", "SESSION", "CODE"]);
    for alert in &page.alerts {
        let tone = if alert.severity >= Severity::High {
            Tone::Bad
        } else {
            Tone::Doubtful
        };
        table.row([
            cell(alert.id),
            cell(timeline::time(alert.time_ms)),
            tone.cell(alert.severity.as_str()),
            cell(alert.session.map_or("-".into(), session_name::short)),
            cell(&alert.code),
        ]);
        let claimed = alert.claim.as_ref().and_then(|claim| claim["kid"].as_str());
        let claimed = claimed.map(|kid| format!("It claimed to be signed by {kid}"));
        let seen = alert.acknowledgements.iter().map(|seen| {
            let note = seen
                .note
                .as_ref()
                .map_or(String::new(), |note| format!(": {note}"));
            format!(
                "Acknowledged at {} by {}{note}",
                timeline::time(seen.time_ms),
                seen.signer
            )
        });
        for remark in [alert.detail.clone()]
            .into_iter()
            .chain(claimed)
            .chain(seen)
        {
            table.row([cell(""), Tone::Faint.cell(remark)]);
        }
    }
    table.print();
    if let Some(cursor) = page.next {
        note!("There may be more: add --all, or --cursor {cursor}");
    }
}

fn severity(name: &str) -> Result<Severity, String> {
    json::view(&name.to_ascii_lowercase().into())
}
