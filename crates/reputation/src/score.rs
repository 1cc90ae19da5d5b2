//! From capped votes to the published figures. Only +, -, *, / and square roots are used, in a
//! fixed order, so every platform gives the same bits.

use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

use crate::event::AsOf;
use crate::stake::{JudgedAt, Price};
use crate::tally::{Evidence, LASTING, RECENT, Votes};

/// Names the formula and its constants in a signed score. Raise it when either changes.
const FORMULA: u32 = 2;
/// A fault weighs as much as this many good deals from the same voice.
pub(crate) const FAULT_WEIGHT: f64 = 6.0;
/// The share of disputed votes that is forgiven, so that a lone smear does little...
pub(crate) const DOUBT_SHARE: f64 = 0.75;
/// ...up to this many votes in all, so that denying everything saves little.
const DOUBT_LIMIT: f64 = 0.5;
/// Half of what an anchor's first report gives. Below it nothing is concluded, and it is all the
/// weight that a prior has.
const ENOUGH_VOTES: f64 = 0.25;
/// The square of the normal quantile for an interval of 90%.
const Z_SQUARED: f64 = 1.645 * 1.645;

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

// A released client refuses the whole score for a code that it does not know.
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

/// That the next deal ends in a fault of the agent. Each figure is from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Chance {
    pub estimate: f64,
    /// The ends of an interval of 90%. It counts votes, so many deals with few parties leave it wide.
    pub low: f64,
    pub high: f64,
    /// The rate on this ledger, which is the estimate for an agent with no record.
    pub usual: f64,
}

impl Chance {
    /// The interval is Wilson's.
    fn of(good: f64, faults: f64, usual: f64) -> Self {
        let votes = good + faults + ENOUGH_VOTES;
        let estimate = (faults + ENOUGH_VOTES * usual) / votes;
        let middle = votes * estimate + Z_SQUARED / 2.0;
        let spread = (Z_SQUARED * (votes * estimate * (1.0 - estimate) + Z_SQUARED / 4.0)).sqrt();
        let [low, high] = [-spread, spread].map(|it| (middle + it) / (votes + Z_SQUARED));
        Self {
            estimate,
            low: low.clamp(0.0, estimate),
            high: high.clamp(estimate, 1.0),
            usual,
        }
    }
}

/// A saved score of formula 1 lacks the members that have a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ReputationScore)]
pub struct Score {
    pub assessment: Assessment,
    /// Why the assessment is what it is, for a person.
    #[serde(default)]
    #[schema(required)]
    pub explanation: String,
    #[serde(default)]
    #[schema(required)]
    pub chance: Chance,
    /// The most that its record supports having at stake with it at one time.
    #[serde(default)]
    #[schema(required)]
    pub exposure: Price,
    #[serde(default)]
    #[schema(required)]
    pub judged_at: JudgedAt,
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

/// The good votes, and the faults after the benefit of the doubt.
fn good_and_faults([good, established, disputed]: [f64; 3]) -> (f64, f64) {
    let doubted = (DOUBT_SHARE * disputed).min(DOUBT_LIMIT);
    (good, established + disputed - doubted)
}

/// G and B of the formula.
pub(crate) fn weights(votes: [f64; 3]) -> (f64, f64) {
    let (good, faults) = good_and_faults(votes);
    (good, FAULT_WEIGHT * faults)
}

pub(crate) fn assessment(votes: Votes<f64>) -> Assessment {
    let (good, bad) = weights(votes[LASTING]);
    if votes[LASTING].iter().sum::<f64>() < ENOUGH_VOTES && bad < ENOUGH_VOTES {
        Assessment::TooLittleEvidence
    } else if good > bad {
        Assessment::Favourable
    } else {
        Assessment::Unfavourable
    }
}

impl Score {
    /// All but its words and its amounts.
    pub(crate) fn of(votes: Votes<f64>, evidence: Evidence, usual: f64, as_of: AsOf) -> Self {
        let (good, bad) = weights(votes[LASTING]);
        let (lately_good, lately_bad) = good_and_faults(votes[RECENT]);
        let whole = good + bad + 1.0;
        Self {
            assessment: assessment(votes),
            explanation: String::new(),
            chance: Chance::of(lately_good, lately_bad, usual),
            exposure: Price::default(),
            judged_at: JudgedAt::default(),
            score: (lately_good + ENOUGH_VOTES)
                / (lately_good + FAULT_WEIGHT * lately_bad + 2.0 * ENOUGH_VOTES),
            earned: good / whole,
            uncertainty: 1.0 / whole,
            weight_for: good,
            weight_against: bad,
            evidence,
            reasons: Vec::new(),
            formula: FORMULA,
            as_of,
        }
    }

    /// The share of the weight that is against: with `earned` and `uncertainty`, it makes 1.
    pub fn risk(&self) -> f64 {
        self.weight_against * self.uncertainty
    }
}
