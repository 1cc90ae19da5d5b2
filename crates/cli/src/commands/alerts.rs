use anyhow::Result;
use counterfoil_client::{Acknowledge, AlertId, AlertQuery, AlertStatus, AlertView, Command, Did};
use counterfoil_governance::AlertOrder;
use counterfoil_statement::{Severity, json};
use itertools::Itertools;

use crate::{
    exit::Exit,
    flags::{ReadArgs, SendArgs},
    output::Tone,
    session_name,
    table::{self, Table, or_dash},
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
    /// List those that have been acknowledged or settled, and not the open ones
    #[arg(long)]
    acknowledged: bool,
    /// List the most severe first
    #[arg(long)]
    worst: bool,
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
    /// Put on record that you have seen these alerts. That closes them for your side only
    Ack {
        /// As the list shows them
        #[arg(required = true, value_name = "ALERT")]
        alerts: Vec<AlertId>,
        /// What was found or done. Your organisation and the operator can read it
        #[arg(long)]
        note: Option<String>,
        #[command(flatten)]
        send: SendArgs,
    },
}

pub async fn run(args: Args) -> Result<Exit> {
    if let Some(Action::Ack { alerts, note, send }) = args.action {
        let (client, mut deposits) = (send.client()?, Vec::new());
        for alert in alerts {
            let alert_hash = client.alert(alert).await?.and_then(|it| it.hash);
            let note = note.clone();
            deposits.push(
                Command::Acknowledge(Acknowledge {
                    alert,
                    alert_hash,
                    note,
                })
                .into(),
            );
        }
        return send.all(&deposits).await;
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
        order: args.worst.then_some(AlertOrder::Worst),
        cursor: args.cursor,
        limit: (!args.all).then_some(args.limit),
    };
    args.read.print(&client.alerts(query).await?, |page| {
        if page.alerts.is_empty() {
            return note!("No {status} alerts.");
        }
        table::list(&page.alerts, fill);
        if let Some(cursor) = page.next {
            note!("There may be more: add --all, or --cursor {cursor}");
        }
    })
}

fn fill(row: &mut Table, alert: &AlertView) {
    let tone = if alert.severity >= Severity::High {
        Tone::Bad
    } else {
        Tone::Doubtful
    };
    row.column("ALERT", alert.id)
        .column("RAISED", timeline::time(alert.time_ms))
        .column("SEVERITY", tone.cell(alert.severity.as_str()))
        .column("SESSION", or_dash(alert.session.map(session_name::short)))
        .column("CODE", &alert.code)
        .remark(Tone::Faint.cell(format!("{}. {}", alert.title, alert.detail)));
    if let Some(it) = &alert.incident {
        row.remark(Tone::Faint.cell(format!("Incident {} of {}", it.id, it.agent)));
    }
    if let Some(it) = &alert.settled {
        let time = timeline::time(it.time_ms);
        row.remark(Tone::Faint.cell(format!("Settled at {time}. {}", it.detail)));
    }
    if let Some(kid) = alert.claim.as_ref().and_then(|claim| claim["kid"].as_str()) {
        row.remark(Tone::Faint.cell(format!("It claimed to be signed by {kid}")));
    }
    for seen in &alert.acknowledgements {
        let (time, signer) = (timeline::time(seen.time_ms), &seen.signer);
        let note = seen.note.iter().map(|note| format!(": {note}")).join("");
        row.remark(Tone::Faint.cell(format!("Acknowledged at {time} by {signer}{note}")));
    }
}

fn severity(name: &str) -> Result<Severity, String> {
    json::view(&name.to_ascii_lowercase().into())
}
