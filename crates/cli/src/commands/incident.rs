use anyhow::{Result, anyhow};
use counterfoil_client::Command;
use counterfoil_governance::{Class, Incident, IncidentNote, IncidentReport, Progress};
use counterfoil_session::time;
use itertools::Itertools;

use super::system::{AgentArgs, ListArgs};
use crate::{
    exit::Exit,
    flags::{Zone, choice},
    output::Tone,
    table,
};

/// State a serious incident, whose deadline then raises alerts, or its report
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil incident state INC-17 --class other --aware '3 March 2026 09:15' --zone Europe/Berlin --signer buyer.jwk
  counterfoil incident note INC-17 'The agent was stopped at 09:40.' --signer buyer.jwk
  counterfoil incident report INC-17 --recipient 'Market surveillance authority' --signer buyer.jwk
  counterfoil incident list --signer officer.jwk")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// State an incident, or correct it by stating it again whole
    State {
        /// Your own reference
        id: String,
        /// widespread or critical-infrastructure (2 days), death (10) or other (15)
        #[arg(long, value_parser = choice::<Class>)]
        class: Class,
        /// When your organisation became aware of it. A day counts from its start
        #[arg(long, value_name = "DATE")]
        aware: String,
        /// When a causal link to the system was found reasonably likely, or for a death first suspected. The report is then due at once
        #[arg(long, value_name = "DATE")]
        linked: Option<String>,
        /// A session that it concerns: its key, the start of its key, or its id
        #[arg(long)]
        session: Vec<String>,
        #[command(flatten)]
        zone: Zone,
        #[command(flatten)]
        of: AgentArgs,
    },
    /// Add a note. An export without terms leaves its text out
    Note {
        /// The incident's reference
        id: String,
        /// What happened, or what was done
        text: String,
        #[command(flatten)]
        of: AgentArgs,
    },
    /// Record that you have reported it, which closes it. The ledger sends no report
    Report {
        /// The incident's reference
        id: String,
        /// The authority, or for a deployer the provider
        #[arg(long)]
        recipient: String,
        /// When it was sent
        #[arg(long, value_name = "DATE", default_value = "now")]
        at: String,
        /// A complete report will follow, and the incident stays open until then
        #[arg(long)]
        partial: bool,
        #[command(flatten)]
        zone: Zone,
        #[command(flatten)]
        of: AgentArgs,
    },
    /// List the incidents, by their deadlines
    List(ListArgs),
}

pub async fn run(args: Args) -> Result<Exit> {
    let instant =
        |zone: &Zone, text: &str| zone.calendar()?.start(text).map_err(|cause| anyhow!(cause));
    match args.action {
        Action::State {
            id,
            class,
            aware,
            linked,
            session,
            zone,
            of,
        } => {
            let mut incident = Incident {
                agent: of.agent()?,
                id: id.trim().into(),
                class,
                aware_at: instant(&zone, &aware)?,
                linked_at: linked.map(|text| instant(&zone, &text)).transpose()?,
                sessions: Vec::new(),
            };
            for name in session {
                incident.sessions.push(of.send.session(&name).await?.key);
            }
            let zone = zone.calendar()?.name;
            note!("Aware at {} ({zone}).", incident.aware_at);
            of.send.one(Command::Incident(incident)).await
        }
        Action::Note { id, text, of } => {
            let (agent, id) = (of.agent()?, id.trim().into());
            let note = IncidentNote { agent, id, text };
            of.send.one(Command::IncidentNote(note)).await
        }
        Action::Report {
            id,
            recipient,
            at,
            partial,
            zone,
            of,
        } => {
            let command = Command::IncidentReport(IncidentReport {
                agent: of.agent()?,
                id: id.trim().into(),
                reported_at: instant(&zone, &at)?,
                recipient: recipient.trim().into(),
                partial,
            });
            of.send.one(command).await
        }
        Action::List(listing) => list(&listing).await,
    }
}

async fn list(listing: &ListArgs) -> Result<Exit> {
    let mut systems = listing.systems().await?;
    systems.retain(|system| !system.incidents.is_empty());
    listing.read.print(&systems, |systems| {
        if systems.is_empty() {
            say!("No incident has been stated.");
        }
        let all = systems
            .iter()
            .flat_map(|of| of.incidents.iter().map(move |it| (of, &it.incident)));
        let by_deadline = all.sorted_by_key(|(_, it)| it.deadline_ms);
        table::list(by_deadline, |row, (of, it)| {
            let now_ms = jiff::Timestamp::now().as_millisecond();
            let tone = match it.progress(now_ms) {
                Progress::Done => Tone::Good,
                Progress::Urgent => Tone::Bad,
                Progress::Pending | Progress::DoneLate => Tone::Doubtful,
            };
            row.column("INCIDENT", &it.id)
                .column("CLASS", it.class)
                .column("DEADLINE", time::format_ms(it.deadline_ms))
                .column("STATUS", tone.cell(it.status(now_ms)))
                .column("AGENT", &of.agent);
        });
    })
}
