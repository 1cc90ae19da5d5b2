//! From capped votes to the published score and its reasons. Only +, -, * and / are
//! used, in a fixed order, so every platform gives the same bits.

use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

use crate::event::AsOf;
use crate::tally::{Evidence, Totals};

/// Names the formula and its constants in a signed score. Raise it when either changes.
const FORMULA: u32 = 1;
/// A fault weighs as much as this many good deals from the same voice.
const FAULT_WEIGHT: f64 = 6.0;
/// The share of disputed votes that is forgiven, so that a lone smear does little...
const DOUBT_SHARE: f64 = 0.75;
/// ...up to this many votes in all, so that denying everything saves little.
const DOUBT_LIMIT: f64 = 0.5;
/// Half of what an anchor's first report gives. Below it, nothing is concluded.
const ENOUGH_VOTES: f64 = 0.25;

/// What the evidence allows one to say. Ordered from best to worst.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Assessment {
    Favourable,
    /// `score` is then mostly the prior, and says little about the agent.
    #[strum(to_string = "too little evidence")]
    TooLittleEvidence,
    Unfavourable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ReasonCode {
    TooLittleEvidence,
    GoodDeals,
    OneSource,
    EstablishedFaults,
    DisputedAllegations,
    UnfoundedAllegations,
    Equivocation,
    ReportsIgnored,
}

/// Names no counterparty, deal, time or term.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ReputationReason)]
pub struct Reason {
    pub code: ReasonCode,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ReputationScore)]
pub struct Score {
    pub assessment: Assessment,
    /// From 0 to 1, for ranking risk. It is not a probability.
    pub score: f64,
    /// From 0 to 1, and 0 for a newcomer. Gate admission on this.
    pub earned: f64,
    /// From 1, when nothing is known, towards 0.
    pub uncertainty: f64,
    /// G of the formula: faded and capped votes in favour.
    pub weight_for: f64,
    /// B of the formula: faded and capped votes against, times the weight of a fault.
    pub weight_against: f64,
    pub evidence: Evidence,
    pub reasons: Vec<Reason>,
    pub formula: u32,
    pub as_of: AsOf,
}

impl Score {
    pub(crate) fn of(totals: &Totals, as_of: AsOf) -> Self {
        let (good, disputed) = (totals.good(), totals.disputed());
        let faults = totals.established() + disputed;
        let bad = FAULT_WEIGHT * (faults - (DOUBT_SHARE * disputed).min(DOUBT_LIMIT));
        let whole = good + bad + 1.0;
        let assessment = if good + faults < ENOUGH_VOTES && bad < ENOUGH_VOTES {
            Assessment::TooLittleEvidence
        } else if good > bad {
            Assessment::Favourable
        } else {
            Assessment::Unfavourable
        };
        Self {
            assessment,
            score: (good + 0.5) / whole,
            earned: good / whole,
            uncertainty: 1.0 / whole,
            weight_for: good,
            weight_against: bad,
            evidence: totals.evidence,
            reasons: reasons(&totals.evidence, assessment),
            formula: FORMULA,
            as_of,
        }
    }

    /// The share of the weight that is against: with `earned` and `uncertainty`, it makes 1.
    pub fn risk(&self) -> f64 {
        self.weight_against * self.uncertainty
    }
}

fn reasons(evidence: &Evidence, assessment: Assessment) -> Vec<Reason> {
    use ReasonCode as Code;
    let mut reasons = Vec::new();
    let mut add = |code, detail| reasons.push(Reason { code, detail });
    if assessment == Assessment::TooLittleEvidence {
        let detail =
            "There is too little recent evidence from trusted parties to judge this agent.";
        add(Code::TooLittleEvidence, detail.into());
    }
    if evidence.sources == 1 {
        let detail = "All reports trace back to one anchor or organisation.";
        add(Code::OneSource, detail.into());
    }
    let counted = [
        (
            evidence.equivocations,
            Code::Equivocation,
            "Deals in which it signed two conflicting acts",
        ),
        (
            evidence.conceded + evidence.unanswered + evidence.upheld,
            Code::EstablishedFaults,
            "Allegations conceded, left unanswered or upheld, which count in full",
        ),
        (
            evidence.open + evidence.contested,
            Code::DisputedAllegations,
            "Allegations open or contested, which count for less",
        ),
        (
            evidence.unfounded,
            Code::UnfoundedAllegations,
            "Allegations of its own that an arbiter dismissed",
        ),
        (evidence.good, Code::GoodDeals, "Deals that went well"),
        (
            evidence.ignored,
            Code::ReportsIgnored,
            "Reports ignored, as no independent anchor stands behind them",
        ),
    ];

    for (count, code, text) in counted {
        if count > 0 {
            add(code, format!("{text}: {count}."));
        }
    }
    reasons
}
