use anyhow::Result;
use counterfoil_client::{Did, ReputationQuery};
use counterfoil_reputation::{
    AgentReputation, AskerTerms, Assessment, ChargeView, ReputationHistory, Role,
};
use counterfoil_session::{DealRole, time};

use crate::{
    connection::Connection,
    exit::Exit,
    flags::choice,
    output::{self, Tone},
    shortlist::assessment,
    stake::Terms,
    table::{self, Table},
};

/// Show an agent's score and its reasons, signed by the ledger
///
/// Another agent's score is that of the start of the UTC day, with your own deals and its
/// established faults since. Your own and your organisation's experience counts most.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil reputation did:web:seller.example --stake \"5000 EUR\" --signer buyer.jwk
  counterfoil reputation did:web:seller.example --role provider --capability translation --json > score.json
  counterfoil reputation --charges --signer seller.jwk")]
pub struct Args {
    /// The agent. By default, yourself
    did: Option<Did>,
    /// Only its deals as requester (buyer) or as provider (seller)
    #[arg(long, value_parser = choice::<DealRole>)]
    role: Option<DealRole>,
    /// Only its deals of this capability
    #[arg(long, value_name = "NAME")]
    capability: Option<String>,
    #[command(flatten)]
    terms: Terms,
    /// As of the checkpoint with this many entries
    #[arg(long, value_name = "N")]
    size: Option<u64>,
    /// As of this time, such as 2027-01-31T09:00:00Z
    #[arg(long)]
    time: Option<String>,
    /// Show how the score has moved
    #[arg(long, conflicts_with_all = ["size", "time", "stake", "trust"])]
    history: bool,
    /// List the deals that count against it. Only for the agent and those who oversee it
    #[arg(long, conflicts_with_all = ["size", "time", "history", "role", "capability", "stake", "trust"])]
    charges: bool,
    /// Print JSON, for scripts. `counterfoil verify` checks a saved score
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> Result<Exit> {
    let client = args.connection.client()?;
    let did = args.did.unwrap_or_else(|| client.signer().did().clone());
    let query = ReputationQuery {
        role: args.role.map(|role| match role {
            DealRole::Requester => Role::Requester,
            DealRole::Provider => Role::Provider,
        }),
        capability: args.capability,
        size: args.size,
        time: args.time,
        ..AskerTerms::from(&args.terms).into()
    };
    if args.charges {
        let charges = client.charges(&did).await?;
        let answer = serde_json::json!({"charges": charges});
        output::answer(args.json, &answer, |_| show_charges(&did, &charges));
    } else if args.history {
        let history = client.reputation_history(&did, &query.scope()).await?;
        let today = client.reputation(&did, &query).await?;
        output::answer(args.json, &history, |it| show_history(&today, it));
    } else {
        let signed = client.reputation(&did, &query).await?;
        output::answer(args.json, &signed, |it| show(it));
    }
    Ok(Exit::Done)
}

/// With too little evidence the score is the prior, which must not read as middling.
fn score(assessment: Assessment, score: f64) -> String {
    match assessment {
        Assessment::TooLittleEvidence => "-".into(),
        _ => format!("{score:.3}"),
    }
}

fn show(agent: &AgentReputation) {
    if let Some(unknown) = &agent.unknown {
        return say!("{unknown}");
    }
    let (it, mut table) = (&agent.score, Table::default());
    table
        .field("Agent", &agent.did)
        .field("Standing", &agent.standing)
        .field("Deals", &agent.scope);
    match agent.overruled_by() {
        Some(standing) => {
            let warning = format!("{standing}, whatever its past deals say");
            table.field("Assessment", Tone::Bad.cell(warning))
        }
        None => table.field("Assessment", assessment(it.assessment)),
    }
    .field("Why", &it.explanation)
    .field("At a stake of", &it.judged_at.stake)
    .field("Chance of a fault", it.chance)
    .field("Good for up to", &it.exposure)
    .field("Score", score(it.assessment, it.score))
    .field("Earned", format!("{:.3}", it.earned))
    .field("Uncertainty", format!("{:.3}", it.uncertainty))
    .field("Sources", it.evidence.sources);
    for (place, reason) in it.reasons.iter().enumerate() {
        table.field(if place == 0 { "Reasons" } else { "" }, &reason.detail);
    }
    let entries = output::entries(it.as_of.log_size);
    let when = time::format_ms(it.as_of.time_ms as i64);
    table.field("Signed as of", format!("{when}, with {entries}"));
    if let Some(view) = &agent.view {
        table.field("In the view of", view.whose());
        table.field("Takes in", view.describe(time::format_ms));
    }
    table.print();
}

fn show_history(today: &AgentReputation, history: &ReputationHistory) {
    let did = &today.did;
    if let Some(unknown) = &today.unknown {
        return say!("{unknown}");
    }
    if let Some(standing) = today.overruled_by() {
        say!(Bad, "{did} is {standing}, whatever its past deals say.");
    }
    if history.points.is_empty() {
        say!("No deal of {did} that you can see has had such an outcome.");
    }
    table::list(&history.points, |row, point| {
        row.column("TIME", time::format_ms(point.time_ms as i64))
            .column("SCORE", score(point.assessment, point.score))
            .column("EARNED", format!("{:.3}", point.earned))
            .column("ASSESSMENT", assessment(point.assessment));
    });
}

fn show_charges(did: &Did, charges: &[ChargeView]) {
    if charges.is_empty() {
        say!("Nothing counts against {did}.");
    }
    table::list(charges, |row, charge| {
        let since = time::format_ms(charge.since_ms as i64);
        row.column("SINCE", format!("{since:.10}"))
            .column("FAULT", format!("{:?}", charge.fault).to_lowercase())
            .column("COUNTS", if charge.has_weight { "yes" } else { "not yet" })
            .column("AS", charge.role)
            .column("CAPABILITY", charge.capability.as_deref().unwrap_or(""))
            .column("SESSION", charge.sessions.join(" "));
    });
}
