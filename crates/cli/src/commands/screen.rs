use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use counterfoil_client::{Did, ScreeningRequest};
use counterfoil_reputation::AskerTerms;
use counterfoil_statement::json::view;
use serde_json::{Map, Value, json};

use crate::{
    connection::Connection, constraints, exit::Exit, input, output, shortlist, stake::Terms,
};

/// Rank the agents that could do a task, and say why any is excluded
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil screen \"hotel booking\" --stake \"800 EUR\"
  counterfoil screen translation --where to=fr --prefer legal=true --security basic
  counterfoil screen --candidate did:web:a.example --candidate did:web:b.example --min-earned 0.3
  counterfoil screen --request screening.json --json")]
pub struct Args {
    /// The task, by its name or in a few words. Its providers in the registry are screened, unless you
    /// name candidates
    capability: Option<String>,
    #[command(flatten)]
    terms: Terms,
    /// An agent to screen. May be repeated
    #[arg(long, value_name = "DID")]
    candidate: Vec<Did>,
    /// What an offer must meet: NAME=VALUE, NAME>=NUMBER or NAME<=NUMBER. May be repeated
    #[arg(long = "where", value_name = "CONSTRAINT")]
    constraints: Vec<String>,
    /// The same, but it only ranks
    #[arg(long, value_name = "CONSTRAINT")]
    prefer: Vec<String>,
    /// The least security level
    #[arg(long, value_name = "LEVEL", ignore_case = true, default_value = "none",
        value_parser = ["none", "minimal", "basic", "high", "highest"])]
    security: String,
    /// A credential that it must hold. May be repeated
    #[arg(long, value_name = "NAME")]
    credential: Vec<String>,
    /// Count only the credentials that the operator has attested
    #[arg(long, requires = "credential")]
    verified_only: bool,
    /// The least `earned`, from 0 to 1. Above 0, it bars newcomers
    #[arg(long, value_name = "N")]
    min_earned: Option<f64>,
    /// The least `score`, from 0 to 1
    #[arg(long, value_name = "N")]
    min_score: Option<f64>,
    /// The greatest share of its evidence that may be against it
    #[arg(long, value_name = "N")]
    max_risk: Option<f64>,
    /// The greatest chance that the deal goes wrong, from 0 to 1
    #[arg(long, value_name = "N")]
    max_chance: Option<f64>,
    /// The highest price
    #[arg(long, value_name = "AMOUNT", requires = "currency")]
    max_cost: Option<f64>,
    /// The currency of that price, such as EUR
    #[arg(long, requires = "max_cost")]
    currency: Option<String>,
    /// The longest time for the task
    #[arg(long, value_name = "N")]
    max_seconds: Option<u64>,
    /// How much compatibility, security, reputation, cost_benefit or risk counts. May be repeated
    #[arg(long, value_name = "PHASE=N")]
    weight: Vec<String>,
    /// The length of the shortlist
    #[arg(long, default_value_t = 10)]
    limit: usize,
    /// The whole request as JSON, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = [
        "capability", "candidate", "constraints", "prefer", "security", "credential", "min_earned",
        "min_score", "max_risk", "max_cost", "max_seconds", "weight", "limit", "max_chance", "stake", "trust",
    ])]
    request: Option<PathBuf>,
    /// Print the signed answer as JSON, which `counterfoil verify` checks
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> Result<Exit> {
    let request = match &args.request {
        Some(path) => {
            view(&input::json(path)?).map_err(|it| anyhow!("{}: {it}", path.display()))?
        }
        None => args.typed()?,
    };
    request.check()?;
    let answer = args.connection.client()?.screen(&request).await?;
    output::answer(args.json, &answer, |it| {
        shortlist::print(it);
        for unknown in &it.unknown {
            say!(Doubtful, "{unknown}");
        }
        if let Some(view) = &it.view {
            let takes_in = view.describe(counterfoil_session::time::format_ms);
            say!(Faint, "It takes in {takes_in}.");
        }
    });
    Ok(Exit::Done)
}

impl Args {
    fn typed(&self) -> Result<ScreeningRequest> {
        let weight = |text: &String| {
            let (phase, number) = text.split_once('=')?;
            let number: f64 = number.trim().parse().ok()?;
            Some((phase.trim().to_lowercase().replace('-', "_"), json!(number)))
        };
        let weights = self.weight.iter().map(|text| {
            weight(text).with_context(|| format!("--weight {text}: write PHASE=NUMBER"))
        });
        let request = json!({
            "capability": self.capability,
            "candidates": (!self.candidate.is_empty()).then_some(&self.candidate),
            "constraints": constraints::read("--where", &self.constraints)?,
            "preferences": constraints::read("--prefer", &self.prefer)?,
            "security": {
                "min_level": self.security.to_lowercase(),
                "credentials": self.credential,
                "verified_only": self.verified_only,
            },
            "max_cost": self.max_cost.map(|it| json!({"amount": it, "currency": self.currency})),
            "weights": weights.collect::<Result<Map<String, Value>>>()?,
        });
        // These do not pass through JSON, where NaN would become null and drop the requirement.
        let AskerTerms { stake, trusts } = (&self.terms).into();
        Ok(ScreeningRequest {
            stake,
            trusts,
            max_chance: self.max_chance,
            min_earned: self.min_earned,
            min_score: self.min_score,
            max_risk: self.max_risk,
            max_seconds: self.max_seconds,
            limit: self.limit,
            ..view(&request).map_err(anyhow::Error::msg)?
        })
    }
}
